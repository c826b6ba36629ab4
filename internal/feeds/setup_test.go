package feeds

import (
	"encoding/xml"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/origin/poll"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/state"
)

func TestMain(m *testing.M) {
	sdtest.RunAtOnce(8)
	m.Run()
}

const (
	prefix       = "http://example.org/map"
	core, older  = "http://www.sdshare.org/2012/core/", "http://www.egovpt.org/sdshare/"
	bearerSecret = "Bearer open-sesame"
)

// site serves "things" and "polled" to anyone, and "secret" for a token. Tests write the log of things.
type site struct {
	t       *testing.T
	handler http.Handler
	conn    *bridge.Conn
	writer  *bridge.Writer
	root    string // the overview
	url     string // of things, with a final slash
}

func serve(t *testing.T) *site { return serveFrom(t, sdtest.StartNATS(t)) }

func serveFrom(t *testing.T, nats *sdtest.NATS) *site {
	open := &config.Access{Anonymous: true}
	cfg := &config.Config{Collections: map[string]config.Collection{
		"things": {Serve: open}, "polled": {Serve: open, Poll: &poll.Settings{}}, "secret": {Serve: &config.Access{Token: "open-sesame"}}, "hidden": {},
		"lost": {Serve: &config.Access{Token: "another"}},
	}}
	s := &site{t: t}
	var store *state.Store
	s.conn, store = sdtest.Connect(t, bridge.Options{URL: nats.URL})
	// Both have been received, and no poller has come to the first yet.
	for name, incomplete := range map[string]string{"polled": "", "lost": "the log was recreated"} {
		s.open(name)
		s.must(store.SaveCursor(t.Context(), name, &state.Cursor{Source: state.Received, Position: s.writer.End(), Incomplete: incomplete}))
	}
	s.handler = Handler(s.conn, store, func() *config.Config { return cfg }, t.TempDir(), slog.New(slog.DiscardHandler))
	server := httptest.NewServer(s.handler)
	t.Cleanup(server.Close)
	s.root, s.url = server.URL+"/sdshare", server.URL+"/sdshare/things/"
	s.open("things")
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) open(collection string) {
	log, err := s.conn.Log(s.t.Context(), collection)
	s.must(err)
	s.writer, err = log.Writer(s.t.Context())
	s.must(err)
}

func (s *site) fragment(resource, mediaType, body string) *bridge.Fragment {
	s.t.Helper()
	f, err := sdshare.Document{Identifiers: named(resource), MediaType: mediaType, Prefix: prefix, Body: []byte(body)}.Fragment()
	s.must(err)
	return f
}

func named(resource string) []bridge.Identifier {
	return []bridge.Identifier{{Kind: bridge.SubjectIdentifier, IRI: resource}}
}

func (s *site) append(fragments ...*bridge.Fragment) {
	s.t.Helper()
	_, err := s.writer.Append(s.t.Context(), fragments)
	s.must(err)
}

// fill gives the resources from one number up to another a value.
func (s *site) fill(from, to int, value string) {
	var all []*bridge.Fragment
	for n := from; n < to; n++ {
		all = append(all, s.fragment(sdtest.Resource(n), sdtest.RDFXML, string(sdtest.Fragment(sdtest.Resource(n), value))))
	}
	s.append(all...)
}

func (s *site) addressOf(f *bridge.Fragment) string { return s.url + "fragments/" + f.Key().String() }

type answer struct {
	status int
	header http.Header
	body   string
	cut    error
}

// get takes headers as pairs of name and value.
func (s *site) get(address string, headers ...string) answer {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, address, nil)
	s.must(err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	s.must(err)
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(body), err}
}

func (s *site) want(status int, address string, headers ...string) answer {
	s.t.Helper()
	a := s.get(address, headers...)
	if a.status != status || a.cut != nil {
		s.t.Fatalf("%s %q gives %d (%v), want %d: %.500s", address, headers, a.status, a.cut, status, a.body)
	}
	return a
}

// item is a feed or an entry, read without sdgate's own code.
type item struct {
	ID       string    `xml:"id"`
	Title    string    `xml:"title"`
	Updated  time.Time `xml:"updated"`
	Prefix   string    `xml:"http://www.egovpt.org/sdshare ServerSrcLocatorPrefix"`
	TopicSI  string    `xml:"http://www.egovpt.org/sdshare TopicSI"`
	Resource string    `xml:"http://www.sdshare.org/2012/core/ resource"`
	Entries  []item    `xml:"entry"`
	Links    []struct {
		Rel  string `xml:"rel,attr"`
		Type string `xml:"type,attr"`
		Href string `xml:"href,attr"`
	} `xml:"link"`
}

// link returns the first with a relation, or "".
func (i item) link(rel string) string {
	for _, l := range i.Links {
		if l.Rel == rel {
			return l.Href
		}
	}
	return ""
}

// feed returns one with its links resolved.
func (s *site) feed(address string, headers ...string) (feed item) {
	s.t.Helper()
	s.must(xml.Unmarshal([]byte(s.want(http.StatusOK, address, headers...).body), &feed))
	base, err := url.Parse(address)
	s.must(err)
	for _, i := range append(feed.Entries, feed) {
		for n, l := range i.Links {
			target, err := base.Parse(l.Href)
			s.must(err)
			i.Links[n].Href = target.String()
		}
	}
	return feed
}

func wantCounts(t *testing.T, text string, counts map[string]int) {
	t.Helper()
	for part, want := range counts {
		if got := strings.Count(text, part); got != want {
			t.Errorf("%d of %s, want %d, in %.2000s", got, part, want, text)
		}
	}
}

// topic returns one in XTM 2.0 with a name, and the same local id whatever it is.
func (s *site) topic(resource string) *bridge.Fragment {
	return s.fragment(resource, sdshare.XTMType, fmt.Sprintf(`<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.0">`+
		`<topic id="t"><subjectIdentifier href="%s"/><name><value>v</value></name></topic></topicMap>`, resource))
}

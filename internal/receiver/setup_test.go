package receiver

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/origin/poll"
	"github.com/sdgate/sdgate/internal/sdtest"
)

const (
	token  = "open-sesame"
	prefix = "http://example.org/map"
	rdfNS  = `xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"`
)

// replica is a receiver of "things", which takes a token, and of "open", on a real NATS.
type replica struct {
	*Receiver
	t      *testing.T
	url    string
	logged logged
}

type settings struct {
	nats        *sdtest.NATS // else it is embedded
	limit       int64
	readTimeout time.Duration
}

func start(t *testing.T, s settings) *replica {
	opts := bridge.Options{Dir: t.TempDir(), MaxPayload: 1 << 20}
	if s.nats != nil {
		opts = bridge.Options{URL: s.nats.URL}
	}
	conn, store := sdtest.Connect(t, opts)
	r := &replica{t: t}
	r.Receiver = New(config.Env{MaxPushBytes: cmp.Or(s.limit, 4<<20), MaxXMLDepth: 20}, conn, store, slog.New(slog.NewTextHandler(&r.logged, nil)))
	t.Cleanup(r.Close)
	r.Configure(map[string]config.Collection{
		"things": {Receive: &config.Access{Token: token}},
		"open":   {Receive: &config.Access{Anonymous: true}},
		"polled": {Poll: &poll.Settings{}},
	})
	mux := http.NewServeMux()
	mux.Handle("POST /push/{collection}", r)
	server := httptest.NewUnstartedServer(mux)
	server.Config.ReadTimeout = s.readTimeout
	server.Start()
	t.Cleanup(server.Close)
	r.url = server.URL + "/push/"
	return r
}

type answer struct {
	status int
	header http.Header
	body   string
}

// post takes headers as pairs of name and value.
func (r *replica) post(collection string, body io.Reader, headers ...string) answer {
	req, _ := http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.url+collection, body) // the URL is sound
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer func() { _ = resp.Body.Close() }()
	text, _ := io.ReadAll(resp.Body) // the tests compare it
	return answer{resp.StatusCode, resp.Header, string(text)}
}

func (r *replica) push(document string, headers ...string) answer {
	return r.post("things", strings.NewReader(document), append(headers, "Authorization", "Bearer "+token)...)
}

func (r *replica) mustPush(entries ...string) {
	r.t.Helper()
	r.push(feed(entries...)).want(r.t, http.StatusOK, "")
}

// want requires a status, and a body of at most one line with a text in it.
func (a answer) want(t *testing.T, status int, text string) {
	t.Helper()
	if a.status != status || !strings.Contains(a.body, text) || strings.Count(a.body, "\n") > 1 {
		t.Errorf("got %d %.300q, want %d and one line with %q", a.status, a.body, status, text)
	}
	if retry := a.header.Get("Retry-After"); (retry != "") != (a.status == http.StatusServiceUnavailable) {
		t.Errorf("a %d has Retry-After %q", a.status, retry)
	}
}

func (r *replica) log() (*bridge.Log, bridge.Position) {
	r.t.Helper()
	log, err := r.conn.Log(r.t.Context(), "things")
	if err != nil {
		r.t.Fatal(err)
	}
	end, err := log.End(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}
	return log, end
}

func (r *replica) stored() []*bridge.Fragment {
	r.t.Helper()
	log, _ := r.log()
	return sdtest.Logged(r.t, log)
}

func (r *replica) wantState(want map[string]string) {
	r.t.Helper()
	got := map[string]string{}
	for _, f := range r.stored() {
		if value, deleted := sdtest.Value(f.MediaType, f.Body); !deleted {
			got[f.Identifiers[0].IRI] = value
		}
	}
	if diff := sdtest.Diff(want, got); diff != "" {
		r.t.Errorf("the log differs:\n%s", diff)
	}
}

func feed(entries ...string) string { return feedWith("", entries...) }

func feedWith(attributes string, entries ...string) string {
	return `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:sd="http://www.egovpt.org/sdshare" ` + attributes + `>` +
		`<sd:ServerSrcLocatorPrefix>` + prefix + `</sd:ServerSrcLocatorPrefix>` + strings.Join(entries, "") + `</feed>`
}

func entry(resource, inside string) string {
	return fmt.Sprintf(`<entry><id>change of %s</id><sd:TopicSI>%[1]s</sd:TopicSI>%s</entry>`, resource, inside)
}

func content(mediaType, inside string) string {
	return `<content type="` + mediaType + `">` + inside + `</content>`
}

func put(resource, value string) string {
	return entry(resource, content(sdtest.RDFXML, string(sdtest.Fragment(resource, value))))
}

func topicMap(inside string) string {
	return content("application/x-tm+xml", `<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.1">`+inside+`</topicMap>`)
}

func compressed(document string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, document) // a Buffer does not fail
	_ = w.Close()
	return out.String()
}

// logged may be read while it is written.
type logged struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logged) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logged) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

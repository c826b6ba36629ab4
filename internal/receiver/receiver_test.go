package receiver

import (
	"encoding/base64"
	"html"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/origin/poll"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestEveryFormOfEntryIsStoredToStandAlone(t *testing.T) {
	t.Parallel()
	r := start(t, settings{})
	const (
		a, triple = "http://example.org/a", `<http://example.org/a> <urn:p> "blå" .`
		named     = `<topic><subjectIdentifier href="a"/><name><value>A</value></name></topic>`
	)
	rdf := string(sdtest.Fragment(a, "blå"))
	inherits := entry(a, `<content xml:base="../"><rdf:RDF><rdf:Description rdf:about="a" rdf:value="v"/></rdf:RDF></content>`)
	dated := func(date string) string {
		return feed(strings.Replace(put(a, "dated"), "<id>", "<updated>"+date+"</updated><id>", 1))
	}
	for _, c := range []struct {
		name, document string
		headers        []string
		mediaType      string
		parts          []string // of the body; none for a deletion
	}{
		{"XML", feed(put(a, "blå")), nil, sdtest.RDFXML, []string{">blå<"}},
		{"text", feed(entry(a, content("text", html.EscapeString(triple)))), nil, "text/plain", []string{triple}},
		{"no type", feed(entry(a, "<content>"+rdf+"</content>")), nil, sdtest.RDFXML, []string{">blå<"}},
		{"Base64", feed(entry(a, content("image/png", "\n AAEC\n /w==\n"))), nil, "image/png", []string{"\x00\x01\x02\xff"}},
		{"escaped XML", feed(entry(a, content(sdtest.RDFXML, html.EscapeString(`<?xml version="1.0" encoding="ISO-8859-1"?>`+rdf)))), nil, sdtest.RDFXML, []string{">blå<"}},
		{"gzip", compressed(feed(put(a, "packed"))), []string{"Content-Encoding", "GZIP"}, sdtest.RDFXML, []string{">packed<"}},
		{"charset", strings.ReplaceAll(feed(put(a, "grå")), "å", "\xe5"), []string{"Content-Type", "application/atom+xml; charset=iso-8859-1"}, sdtest.RDFXML, []string{">grå<"}},
		{"SDShare 1.0", strings.NewReplacer("http://www.egovpt.org/sdshare", "http://www.sdshare.org/2012/core/", "TopicSI", "resource").Replace(feed(put(a, "new"))), nil, sdtest.RDFXML, []string{">new<"}},
		{"inherited", feedWith(rdfNS+` xml:base="http://example.org/deep/" xml:lang="nb"`, inherits), nil, sdtest.RDFXML, []string{rdfNS, `xml:base="http://example.org/"`, `xml:lang="nb"`}},
		{"topic under a base", feedWith(`xml:base="http://example.org/b"`, entry(a, topicMap(named))), nil, sdshare.XTMVersionType("2.1"), []string{`href="` + a + `"`}},
		{"empty map", feed(entry(a, topicMap(""))), nil, sdshare.XTMVersionType("2.1"), nil},
		{"the last date", dated("9999-12-31T23:59:59-05:00"), nil, sdtest.RDFXML, []string{">dated<"}},
		{"empty RDF", feed(entry(a, content(sdtest.RDFXML, "<rdf:RDF "+rdfNS+"/>"))), nil, sdtest.RDFXML, nil},
		{"no date", dated("yesterday"), nil, sdtest.RDFXML, []string{">dated<"}},
		{"marked deletion", feed(entry(a, `<deleted xmlns="urn:sdgate:extension"/>`+content("image/svg+xml", ""))), nil, "image/svg+xml", nil},
	} {
		if got := r.push(c.document, c.headers...); got.status != http.StatusOK {
			t.Errorf("%s: %+v", c.name, got)
			continue
		}
		f := r.stored()[0]
		if f.MediaType != c.mediaType || f.Prefix != prefix || f.Identifiers[0].IRI != a || f.Deleted != (c.parts == nil) {
			t.Errorf("%s: stored %+v", c.name, f)
		}
		for _, part := range c.parts {
			if !strings.Contains(string(f.Body), part) {
				t.Errorf("%s: %q lacks %q", c.name, f.Body, part)
			}
		}
	}
}

func TestAnEntryThatCannotBeAppliedIsNamedAndNothingIsStored(t *testing.T) {
	t.Parallel()
	r, source := start(t, settings{}), sdtest.NewSource(t, sdtest.SourceOptions{})
	r.mustPush(put("urn:bad", "kept"))
	for reason, bad := range map[string]string{
		"no TopicSI":          `<entry><id> change of urn:bad </id>` + content("text/plain", "") + `</entry>`,
		"has no content":      entry("urn:bad", `<link rel="alternate" href="`+source.URL+`"/>`),
		"has src":             entry("urn:bad", `<content type="text/plain" src="`+source.URL+`"/>`),
		"more than one":       entry("urn:bad", content("text/plain", "")+content("text/plain", "")),
		"empty and has no":    entry("urn:bad", "<content> </content>"),
		"not one element":     entry("urn:bad", content(sdtest.RDFXML, "oops<rdf:RDF "+rdfNS+"/>")),
		"holds XML":           entry("urn:bad", content("text/plain", "<b/>")),
		"in Base64":           entry("urn:bad", content("image/png", "*")),
		"as application/json": entry("urn:bad", content("application/json", base64.StdEncoding.EncodeToString([]byte("{")))),
		"as text/plain":       entry("urn:bad", content("text/plain", "blå\nfeil")),
		"as application/rdf":  entry("urn:bad", content(sdtest.RDFXML, "")),
		"not rdf:RDF":         entry("urn:bad", content(sdtest.RDFXML, "<error/>")),
		"no topic in it":      entry("urn:bad", topicMap(`<topic id="other"/>`)),
		"over 100 times":      entry("urn:bad", strings.Replace(topicMap(strings.Repeat(`<topic><itemIdentity href="a"/></topic>`, 500)), "<content", `<content xml:base="urn:`+strings.Repeat("x", 50_000)+`/"`, 1)),
	} {
		got := r.push(feed(put("urn:before", "v"), bad, put("urn:after", "v")))
		if got.status != http.StatusInternalServerError || got.body != "change of urn:bad" || !strings.HasPrefix(got.header.Get("Content-Type"), "text/plain") {
			t.Errorf("%s: got %+v", reason, got)
		}
		last := r.Status("things").LastRefusal
		for _, told := range []string{got.header.Get(sdshare.ReasonHeader), r.logged.String(), last.Reason} {
			if !strings.Contains(told, reason) {
				t.Errorf("%.300q lacks %q", told, reason)
			}
		}
	}
	r.wantState(map[string]string{"urn:bad": "kept"})
	if source.Requests() != 0 {
		t.Error("a link was fetched")
	}
}

func TestWhatIsNotAFeedIsRefusedWhole(t *testing.T) {
	t.Parallel()
	r, good := start(t, settings{}), feed(put("urn:a", "v"))
	for _, document := range []string{"", "{}", "<html/>", "<feed/>", put("urn:a", "v"), strings.TrimSuffix(good, "</feed>"), good + good} {
		r.push(document).want(t, http.StatusBadRequest, "not an Atom feed")
	}
	packed := compressed(good)
	r.push(packed[:len(packed)-2], "Content-Encoding", "gzip").want(t, http.StatusBadRequest, "EOF")
	r.push(good, "Content-Encoding", "gzip").want(t, http.StatusBadRequest, "not gzip")
	r.push(good, "Content-Encoding", "br").want(t, http.StatusUnsupportedMediaType, "only gzip")
	r.push(feed(put("urn:a", "v"), "<entry/>")).want(t, http.StatusBadRequest, "entry 2, which has no id")
	r.mustPush()
	r.wantState(nil)
}

func TestOnlyReceivedCollectionsTakePushes(t *testing.T) {
	t.Parallel()
	r := start(t, settings{})
	r.post("open", strings.NewReader(feed())).want(t, http.StatusOK, "")
	r.Configure(map[string]config.Collection{"things": {Receive: &config.Access{Token: token}}, "polled": {Poll: &poll.Settings{}}})
	for _, name := range []string{"open", "polled", "unknown"} {
		r.post(name, strings.NewReader(feed())).want(t, http.StatusNotFound, name)
	}
	r.mustPush(put("urn:a", "v"))
}

func TestTheTokenIsCheckedBeforeTheBodyIsRead(t *testing.T) {
	t.Parallel()
	r := start(t, settings{})
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	for _, right := range []string{"Bearer " + token, "bearer  " + token, basic("anyone:" + token), basic(":" + token)} {
		r.post("things", strings.NewReader(feed()), "Authorization", right).want(t, http.StatusOK, "")
	}
	for _, wrong := range []string{"", "Bearer", token, "Bearer " + token + "x", "Bearer " + token[:4], basic(token + ":")} {
		endless, sender := io.Pipe()
		got := r.post("things", endless, "Authorization", wrong, "Expect", "100-continue")
		got.want(t, http.StatusUnauthorized, "token")
		if len(got.header.Values("WWW-Authenticate")) != 2 {
			t.Errorf("no challenge in %v", got.header)
		}
		_ = sender.Close()
	}
	if s := r.Status("things"); s.Accepted != 4 || s.Refused != 6 || strings.Contains(r.logged.String(), token) || strings.Count(r.logged.String(), "\n") != 1 {
		t.Errorf("the status is %+v, and the log has:\n%s", s, &r.logged)
	}
	if (&config.Access{}).Allows(&http.Request{}) {
		t.Error("access with no token is open")
	}
}

func TestARepeatedPushChangesNothing(t *testing.T) {
	t.Parallel()
	r := start(t, settings{})
	entries := []string{put("urn:a", "1"), put("urn:b", "1"), put("urn:a", "2")}
	r.mustPush(entries...)
	r.mustPush(entries...)
	r.wantState(map[string]string{"urn:a": "2", "urn:b": "1"})
	if _, end := r.log(); end.Sequence != 2 || r.Status("things").Logged != 2 {
		t.Errorf("the log ends at %d, want 2", end.Sequence)
	}
}

func TestAnEntryThatHasBeenInTheLogIsAcknowledgedAndDropped(t *testing.T) {
	t.Parallel()
	r := start(t, settings{})
	r.mustPush(put("urn:a", "old"))
	echo := string(slices.Concat(sdshare.PushEntry(r.stored()[0])...))
	r.push(feedWith(`xmlns:sdshare="http://www.egovpt.org/sdshare" xmlns:core="http://www.sdshare.org/2012/core/" xmlns:sdgate="urn:sdgate:extension"`,
		put("urn:a", "new"), echo)).want(t, http.StatusOK, "")
	r.wantState(map[string]string{"urn:a": "new"})
}

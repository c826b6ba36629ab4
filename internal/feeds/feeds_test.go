package feeds

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestLinksLeadToTheDataInBothDialectsBehindAProxy(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.fill(0, pageSize+1, "v")
	backend, err := url.Parse(strings.TrimSuffix(s.root, "/sdshare"))
	s.must(err)
	mux := http.NewServeMux()
	mux.Handle("/api/v2/", http.StripPrefix("/api/v2", httputil.NewSingleHostReverseProxy(backend)))
	proxy := httptest.NewServer(mux)
	defer proxy.Close()

	ids := map[string]bool{}
	for _, root := range []string{proxy.URL + "/api/v2/sdshare", proxy.URL + "/api/v2/sdshare/"} {
		follow := func(i item, rels ...string) string {
			t.Helper()
			for _, rel := range rels {
				if !strings.HasPrefix(i.link(rel), root) || i.link(rel) != i.link(rels[0]) {
					t.Fatalf("%s in %+v", rel, i)
				}
			}
			return i.link(rels[0])
		}
		overview := s.feed(root)
		ids[overview.Entries[1].ID] = true
		collection := s.feed(follow(overview.Entries[1], core+"collectionfeed", older+"collectionfeed", "alternate"))
		first := s.feed(follow(collection.Entries[0], core+"fragmentsfeed", older+"fragmentsfeed", "alternate"))
		snapshots := s.feed(follow(collection.Entries[1], core+"snapshotsfeed", older+"snapshotsfeed", "alternate"))
		second := s.feed(follow(first, "next"))
		for _, feed := range []item{overview, collection, first, second, snapshots} {
			if again := s.feed(follow(feed, "self")); again.ID != feed.ID || len(again.Entries) != len(feed.Entries) {
				t.Errorf("the self link of %s leads to %s", feed.ID, again.ID)
			}
		}

		last := second.Entries[0]
		if last.Resource != sdtest.Resource(pageSize) || last.TopicSI != last.Resource || second.Prefix != prefix || snapshots.Prefix != prefix {
			t.Errorf("the second page is %+v", second)
		}
		for _, data := range []string{follow(last, core+"fragment", "alternate"), follow(snapshots.Entries[0], core+"snapshot", "alternate")} {
			wantCounts(t, s.want(http.StatusOK, data).body, map[string]int{`"` + last.Resource + `"`: 1})
		}
	}
	if len(ids) != 1 {
		t.Errorf("a collection's id depends on the address: %v", ids)
	}
}

func TestCallersSeeOnlyWhatTheyMayRead(t *testing.T) {
	t.Parallel()
	s := serve(t)
	for offered, want := range map[string][]string{"": {"polled", "things"}, "Bearer wrong": {"polled", "things"}, bearerSecret: {"polled", "secret", "things"}} {
		var got []string
		for _, e := range s.feed(s.root, "Authorization", offered).Entries {
			got = append(got, e.Title)
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %q the overview lists %q", offered, got)
		}
	}
	s.open("secret")
	f := s.topic("urn:a")
	s.append(f)
	for _, path := range []string{"", "/", "/fragments", "/fragments/" + f.Key().String(), "/snapshots", "/snapshot"} {
		s.want(http.StatusOK, s.root+"/secret"+path, "Authorization", bearerSecret)
		s.want(http.StatusUnauthorized, s.root+"/secret"+path, "If-None-Match", "*")
		s.want(http.StatusNotFound, s.root+"/hidden"+path, "Authorization", bearerSecret)
	}
	s.want(http.StatusNotFound, s.addressOf(f))
	s.want(http.StatusNotFound, s.url+"fragments/loaded")
}

func TestEverythingHasAnETagGzipAndASandbox(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.fill(0, 1, "first")
	fragment := s.feed(s.url + "fragments").Entries[0].link("alternate")
	tags := map[string]string{}
	for _, address := range []string{s.root, s.url, s.url + "fragments", fragment, s.url + "snapshot"} {
		header := s.want(http.StatusOK, address).header
		if !strings.HasPrefix(header.Get("Content-Security-Policy"), "sandbox;") || header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has %v", address, header)
		}
		tags[address] = header.Get("ETag")
		s.want(http.StatusNotModified, address, "If-None-Match", `"other", `+tags[address])
		s.want(http.StatusNotAcceptable, address, "Accept", "image/png")
	}

	s.fill(0, 1, strings.Repeat("second", 1000))
	s.fill(1, 10, "v")
	for address, tag := range tags {
		got := s.want(http.StatusOK, address, "If-None-Match", tag, "Accept-Encoding", "gzip", "Authorization", bearerSecret)
		if !strings.HasPrefix(got.body, "\x1f\x8b") || got.header.Get("Content-Encoding") != "gzip" {
			t.Errorf("%s is not compressed", address)
		}
	}
}

func TestAcceptIsWeighed(t *testing.T) {
	xtm2 := sdshare.XTMVersionType("2.0")
	for accept, want := range map[string]string{
		"":       xtm2,
		"text/*": "text/plain",
		"text/html, image/gif, *; q=.2, */*; q=.2": xtm2,
		"APPLICATION/X-TM+XML":                     xtm2,
		"application/x-tm+xml;version=2.0":         xtm2,
		"application/x-tm+xml;version=1.0":         "",
		"application/*;q=0.5, text/plain;q=0.6":    "text/plain",
		"*/*, application/x-tm+xml;q=0":            "text/plain",
		"*/*;q=0":                                  "",
	} {
		r := &http.Request{Header: http.Header{"Accept": {accept}}}
		if got := negotiate(httptest.NewRecorder(), r, xtm2, "text/plain"); got != want {
			t.Errorf("%q gets %q, want %q", accept, got, want)
		}
	}
}

func TestWithoutNATSNothingLooksEmpty(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t)
	s := serveFrom(t, nats)
	f := s.topic("urn:a")
	s.append(f)
	nats.Stop()
	sdtest.Eventually(t, "the outage to be noticed", func() bool { return !s.conn.JetStream().Conn().IsConnected() })
	for _, address := range []string{s.url, s.url + "fragments", s.addressOf(f), s.url + "snapshots", s.url + "snapshot"} {
		if got := s.want(http.StatusServiceUnavailable, address); got.header.Get("Retry-After") == "" || !strings.Contains(got.body, "NATS is unreachable") {
			t.Errorf("%s gives %+v", address, got)
		}
	}
}

package feeds

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestSinceIsInclusiveAndGoesByTheLogsTime(t *testing.T) {
	t.Parallel()
	s := serve(t)
	empty := s.feed(s.url + "fragments")
	s.fill(0, 2, "v")
	late := s.topic("urn:late")
	late.Updated = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	s.append(late)
	logged, all := s.writer.End().Logged, s.feed(s.url+"fragments")
	if len(empty.Entries) != 0 || len(all.Entries) != 3 || !all.Entries[2].Updated.Equal(logged.Truncate(time.Second)) {
		t.Fatalf("logged at %s: %+v", logged, all)
	}

	exact := logged.Format(time.RFC3339Nano)
	for since, want := range map[string]int{
		empty.Updated.Format(time.RFC3339):          3,
		all.Entries[0].Updated.Format(time.RFC3339): 3,
		exact:                               1,
		strings.ToLower(exact):              1,
		strings.Replace(exact, "T", "+", 1): 1,
		logged.In(time.FixedZone("", 7200)).Format(time.RFC3339Nano): 1,
		logged.Add(1).Format(time.RFC3339Nano):                       0,
	} {
		if got := s.feed(s.url + "fragments?since=" + since); len(got.Entries) != want || got.Prefix != prefix {
			t.Errorf("since %s there are %d entries under %q, want %d", since, len(got.Entries), got.Prefix, want)
		}
	}
	for _, query := range []string{"since=yesterday", "since=2024-05-17", "since=2024-05-17T12:00:00", "since=%zz", "after=7"} {
		s.want(http.StatusBadRequest, s.url+"fragments?"+query)
	}
}

func TestPagingSkipsNothingWhileTheLogChanges(t *testing.T) {
	t.Parallel()
	const resources = 2*pageSize + 200
	s := serve(t)
	s.fill(0, resources, "first")
	listed, pages, previous := map[string]int{}, 0, time.Time{}
	for next := s.url + "fragments?since=2020-01-01T00:00:00Z"; next != ""; pages++ {
		page := s.feed(next)
		for _, e := range page.Entries {
			listed[e.Resource]++
			if e.Updated.Before(previous) {
				t.Fatalf("%s goes back to %s", e.Resource, e.Updated)
			}
			previous = e.Updated
		}
		next = page.link("next")
		if pages == 0 {
			// This takes away the page's last entry, and some before and after it.
			s.fill(pageSize-100, pageSize+100, "second")
		}
	}
	for n := range resources {
		want := 1
		if n >= pageSize-100 && n < pageSize {
			want = 2
		}
		if got := listed[sdtest.Resource(n)]; got != want {
			t.Fatalf("resource %d is listed %d times in %d pages, want %d", n, got, pages, want)
		}
	}
}

func TestAWalkStartsOverInARecreatedLog(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.fill(0, pageSize+1, "first")
	next := s.feed(s.url + "fragments").link("next")
	s.must(s.conn.JetStream().DeleteStream(t.Context(), "sdgate-log-things"))
	s.open("things")
	s.fill(0, pageSize+1, "second")
	if got := s.feed(next).Entries[0].Resource; got != sdtest.Resource(0) {
		t.Errorf("the walk goes on at %s", got)
	}
}

func TestEachEntryIsListedUnderItsOwnPrefix(t *testing.T) {
	t.Parallel()
	s := serve(t)
	other := s.topic("urn:b")
	other.Prefix = "urn:other"
	s.append(s.topic("urn:a"), other)
	first := s.feed(s.url + "fragments")
	second := s.feed(first.link("next"))
	if len(first.Entries) != 1 || first.Prefix != prefix || len(second.Entries) != 1 || second.Prefix != other.Prefix || second.link("next") != "" {
		t.Errorf("the pages are %+v and %+v", first, second)
	}
}

func TestADeletedResourceIsListedAndEmpty(t *testing.T) {
	t.Parallel()
	s := serve(t)
	for mediaType, want := range map[string]struct {
		status int
		body   string
	}{
		sdtest.RDFXML:                 {http.StatusOK, `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns=""></rdf:RDF>`},
		sdshare.XTMVersionType("2.0"): {http.StatusOK, `<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.0"></topicMap>`},
		"text/plain":                  {http.StatusOK, ""},
		"image/png":                   {http.StatusOK, ""},
		"image/svg+xml":               {http.StatusNoContent, ""},
	} {
		s.append(s.topic("urn:a"), sdshare.Deletion(named("urn:a"), mediaType, prefix))
		got := s.want(want.status, s.feed(s.url + "fragments").Entries[0].link("alternate"), "Accept", mediaType)
		if got.body != want.body || !strings.HasPrefix(got.header.Get("Content-Type"), mediaType) {
			t.Errorf("%s is served as %+v", mediaType, got)
		}
	}
}

// watched calls a function before each write of a response.
type watched struct {
	*httptest.ResponseRecorder
	before func()
}

func (w watched) Write(p []byte) (int, error) {
	w.before()
	return w.ResponseRecorder.Write(p)
}

func (s *site) getWatched(address string, before func()) string {
	w := watched{httptest.NewRecorder(), before}
	s.handler.ServeHTTP(w, httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, address, nil))
	return w.Body.String()
}

// stall starts clients that read nothing until the test ends.
func (s *site) stall(clients int, address string) {
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	for range clients {
		stalled := make(chan struct{})
		running.Go(func() {
			s.getWatched(address, sync.OnceFunc(func() {
				close(stalled)
				<-s.t.Context().Done()
			}))
		})
		<-stalled
	}
}

func TestSlowClientsHoldUpNoPage(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.fill(0, 1, "v")
	s.stall(maxPages, s.url+"fragments")
	s.stall(maxSnapshots, s.url+"snapshot")
	s.want(http.StatusServiceUnavailable, s.url+"snapshot")

	answered := make(chan string, 1)
	go func() { answered <- s.getWatched(s.url+"fragments", func() {}) }()
	sdtest.Eventually(t, "a page", func() bool { return len(answered) == 1 })
	wantCounts(t, <-answered, map[string]int{"<entry>": 1})
}

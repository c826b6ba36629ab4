package feeds

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAGraphSnapshotKeepsBlankNodesApart(t *testing.T) {
	t.Parallel()
	s := serve(t)
	for resource, mediaType := range map[string]string{"urn:a": "text/plain", "urn:b": "text/turtle", "urn:gone": "text/plain"} {
		s.append(s.fragment(resource, mediaType, "<"+resource+"> <http://example.org/p> _:x .\n_:x <http://example.org/p> \"blå\" .\n"))
	}
	s.fill(0, 1, "v")
	// A deletion that says nothing of the collection's type.
	s.append(sdshare.Deletion(named("urn:gone"), "application/json", prefix))

	wantApart := func(t *testing.T, triples string) {
		labels := map[string]int{}
		for _, label := range regexp.MustCompile(`_:\w+`).FindAllString(triples, -1) {
			labels[label]++
		}
		wantCounts(t, triples, map[string]int{"\n": 5, "urn:gone": 0})
		if len(labels) != 2 {
			t.Errorf("the blank nodes are %v", labels)
		}
	}
	wantApart(t, s.want(http.StatusOK, s.url+"snapshot", "Accept", "application/n-triples").body)
	for _, syntax := range []string{"rdfxml", "ntriples"} {
		t.Run("rapper reads "+syntax, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), corpus.Tool(t, "rapper"), "-q", "-i", syntax, "-", prefix)
			cmd.Stdin = strings.NewReader(s.get(s.url + "snapshot?syntax=" + syntax).body)
			out, err := cmd.CombinedOutput()
			wantApart(t, string(out))
			if err != nil || !bytes.Contains(out, []byte(`"bl\u00E5"`)) {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
}

func TestASnapshotHasEachResourceOnceWhileTheLogChanges(t *testing.T) {
	t.Parallel()
	const resources = 3000 // more than a reader fetches ahead
	s := serve(t)
	s.fill(0, resources, strings.Repeat("first", 100))
	date := s.feed(s.url + "snapshots").Entries[0].Updated
	got := s.getWatched(s.url+"snapshot?syntax=ntriples", sync.OnceFunc(func() {
		s.fill(0, 10, "second")
		s.fill(resources-10, resources, "second")
	}))
	seen := map[string]bool{}
	for line := range strings.Lines(got) {
		seen[strings.Fields(line)[0]] = true
	}
	wantCounts(t, got, map[string]int{"\n": resources, "second": 10})
	if len(seen) != resources {
		t.Errorf("%d resources, want %d", len(seen), resources)
	}

	// What it lacks is listed since its date.
	changes := map[string]bool{}
	for next := s.url + "fragments?since=" + date.Format(time.RFC3339); next != ""; {
		page := s.feed(next)
		for _, e := range page.Entries {
			changes[e.Resource] = true
		}
		next = page.link("next")
	}
	if !changes[sdtest.Resource(0)] || date.After(s.writer.End().Logged) {
		t.Errorf("the snapshot is dated %s, after a change that it lacks", date)
	}
}

func TestAFailedSnapshotIsNeverTakenForWhole(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.fill(0, 1000, strings.Repeat("v", 100))
	s.append(s.fragment("urn:odd", "text/csv", "a,b"))
	s.fill(1000, 1001, "v")
	for _, encoding := range []string{"identity", ""} {
		got := s.get(s.url+"snapshot?syntax=ntriples", "Accept-Encoding", encoding)
		if got.status != http.StatusOK || got.cut == nil || !strings.HasSuffix(got.body, "broken off\n") {
			t.Errorf("a %d of %d bytes ends with %v", got.status, len(got.body), got.cut)
		}
	}

	s.fill(0, 1000, "now the failure comes first")
	wantCounts(t, s.want(http.StatusInternalServerError, s.url+"snapshot").body, map[string]int{"urn:odd": 1, "text/csv": 1})
}

func TestSomeCollectionsHaveNoSnapshot(t *testing.T) {
	t.Parallel()
	s := serve(t)
	for range 2 { // empty, and then of another type
		if feed := s.feed(s.url + "snapshots"); len(feed.Entries) != 0 {
			t.Errorf("a snapshot is listed: %+v", feed)
		}
		s.want(http.StatusNotFound, s.url+"snapshot")
		s.append(s.fragment("urn:a", "application/json", "{}"))
	}

	s.open("polled")
	s.fill(0, 1, "v")
	s.want(http.StatusAccepted, s.root+"/polled/snapshot")
	s.must(s.writer.MarkLoaded(t.Context()))
	s.want(http.StatusOK, s.root+"/polled/snapshot")
	s.want(http.StatusNotFound, s.root+"/polled/snapshot?syntax=xtm")
}

func TestATopicMapIsUpgradedOnlyIfItsFragmentsDiffer(t *testing.T) {
	t.Parallel()
	const pattern = `<topicMap xmlns="http://www.topicmaps.org/xtm/" %s><topic id="%s"><subjectIdentifier href="urn:b"/><name><value>B</value></name></topic></topicMap>`
	s := serve(t)
	s.append(s.topic("urn:a"))
	for _, c := range []struct {
		root, id, prefix, version string
		counts                    map[string]int
	}{
		{`version="2.0"`, "u", prefix, "2.0", map[string]int{`<topic id="t">`: 1, `<topic id="u">`: 1}},
		{`version="2.0"`, "t", "urn:other", "2.1", map[string]int{prefix + "#t": 1, "urn:other#t": 1}},
		{`version="2.0" xml:base="urn:base"`, "t", prefix, "2.1", map[string]int{prefix + "#t": 1, "urn:base#t": 1}},
		{`version="2.1"`, "u", prefix, "2.1", map[string]int{prefix + "#t": 1, prefix + "#u": 1, " id=": 0}},
	} {
		f, err := sdshare.Document{Identifiers: named("urn:b"), MediaType: sdshare.XTMType, Prefix: c.prefix, Body: fmt.Appendf(nil, pattern, c.root, c.id)}.Fragment()
		s.must(err)
		// What is deleted has no say.
		s.append(f, s.topic("urn:gone"), sdshare.Deletion(named("urn:gone"), sdshare.XTMVersionType("1.0"), "urn:gone"))

		mediaType := sdshare.XTMVersionType(c.version)
		got := s.want(http.StatusOK, s.url+"snapshot", "Accept", mediaType)
		c.counts["</topic>"], c.counts["<name>"], c.counts[`version="`+c.version] = 2, 2, 1
		wantCounts(t, got.body, c.counts)
		if !strings.HasPrefix(got.header.Get("Content-Type"), mediaType) {
			t.Errorf("XTM %s is served as %s", c.version, got.header.Get("Content-Type"))
		}
		s.want(http.StatusNotAcceptable, s.url+"snapshot", "Accept", sdshare.XTMVersionType("1.0"))
	}

	s.append(sdshare.Deletion(named("urn:a"), sdshare.XTMType, prefix), sdshare.Deletion(named("urn:b"), sdshare.XTMType, prefix))
	wantCounts(t, s.want(http.StatusOK, s.url+"snapshot").body, map[string]int{"<topicMap ": 1, "<topic ": 0})
}

func TestALogThatIsBeingRefilledHasNoSnapshot(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.open("lost")
	s.fill(0, 1, "v")
	req := httptest.NewRequest(http.MethodGet, "/sdshare/lost/snapshot", nil)
	req.SetBasicAuth("", "another")
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, req)
	if w.Code != http.StatusAccepted {
		t.Errorf("got %d %s, which a client would take for the whole collection", w.Code, w.Body)
	}
}

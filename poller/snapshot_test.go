package poller_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/state"
)

const (
	coreRel  = "http://www.sdshare.org/2012/core/"
	nTriples = "application/n-triples"
)

// taken is the date of the snapshots that offer lists.
var taken = past.Add(24 * time.Hour)

// newSnapshotRig returns a rig whose source has resources that only its snapshot tells of.
func newSnapshotRig(t *testing.T, resources ...string) *rig {
	r := newRig(t, sdtest.SourceOptions{Snapshot: true})
	r.cfg.Snapshot, r.cfg.ScratchDir = true, t.TempDir()
	for _, resource := range resources {
		r.PutAt(resource, "first", past)
	}
	r.Forget(past)
	return r
}

// loadedRig is newSnapshotRig, with a snapshot loaded that is older than taken.
func loadedRig(t *testing.T, resources ...string) *rig {
	r := newSnapshotRig(t, resources...)
	r.answer(answers{"/snapshots": feed(snapshotEntry(past, "snapshot", sdtest.RDFXML, "/snapshot"))})
	r.converge()
	r.Intercept(nil)
	return r
}

func snapshotEntry(updated time.Time, rel, mediaType, href string) string {
	return fmt.Sprintf(`<entry><id>%s</id><updated>%s</updated><link rel="%s" type="%s" href="%[1]s"/></entry>`,
		href, updated.Format(time.RFC3339), coreRel+rel, mediaType)
}

// offer returns the answers that list and serve a snapshot.
func offer(mediaType string, snapshot http.HandlerFunc) answers {
	return answers{"/snapshots": feed(snapshotEntry(taken, "snapshot", mediaType, "/snapshot")), "/snapshot": snapshot}
}

// graph returns RDF/XML from pairs of resource and value.
func graph(pairs ...string) string {
	document := strings.Replace(emptyRDF, "/>", ">", 1)
	for pair := range slices.Chunk(pairs, 2) {
		document += `<rdf:Description rdf:about="` + pair[0] + `"><rdf:value>` + pair[1] + `</rdf:value></rdf:Description>`
	}
	return document + "</rdf:RDF>"
}

func (r *rig) offerGraph(pairs ...string) {
	r.answer(offer(sdtest.RDFXML, reply(200, graph(pairs...))))
}

// nextResync polls until a resync has ended.
func (r *rig) nextResync() *state.Resync {
	r.t.Helper()
	since := time.Now()
	r.until("a resync", func() bool {
		last := r.poller.Status().LastResync
		return last != nil && last.Finished.After(since)
	})
	return r.poller.Status().LastResync
}

func (r *rig) resync(confirmed bool) *state.Resync {
	r.t.Helper()
	r.poller.Resync(confirmed)
	return r.nextResync()
}

func (r *rig) expectCounts(result *state.Resync, changed, deleted int) {
	r.t.Helper()
	if result.Changed != changed || result.Deleted != deleted || result.Stopped != "" {
		r.t.Errorf("got %+v, want %d changed and %d deleted", result, changed, deleted)
	}
}

func (r *rig) expectText(what, got, want string) {
	r.t.Helper()
	if !strings.Contains(got, want) || want == "" && got != "" {
		r.t.Errorf("%s is %q, want %q", what, got, want)
	}
}

func (r *rig) awaitPhase(phase poller.Phase) poller.Progress {
	r.t.Helper()
	r.until("the phase "+string(phase), func() bool { return r.poller.Status().Snapshot.Phase == phase })
	return r.poller.Status().Snapshot
}

// loadedAt returns where a subscriber with start: now begins, or zero while it must wait.
func (r *rig) loadedAt() uint64 {
	r.t.Helper()
	log, err := r.conn.Log(r.t.Context(), collection)
	r.must(err)
	mark, err := log.Loaded(r.t.Context())
	r.must(err)
	return mark.Sequence
}

func TestFirstLoadTakesTheNewestSnapshotAndGoesOnFromItsDate(t *testing.T) {
	t.Parallel()
	r := newSnapshotRig(t)
	r.PutAt(a, "first", past)
	r.PutAt(b, "second", taken.Add(time.Hour))
	r.answer(answers{
		"/snapshots": feed(
			snapshotEntry(past, "snapshot", sdtest.RDFXML, "/old"),
			snapshotEntry(taken, "snapshot", sdtest.RDFXML, "/new"),
			snapshotEntry(past, "snapshot", sdtest.RDFXML, "/old")),
		"/new": reply(200, graph(a, "first", b, "first")),
	})
	r.expectQuiet()

	if r.Fetches(a) != 0 || r.Requests("/old") != 0 || r.Requests("/new") != 1 {
		t.Errorf("%d fetches of a, %d of an old snapshot and %d of the new", r.Fetches(a), r.Requests("/old"), r.Requests("/new"))
	}
	if f := r.fragments()[0]; f.Origin != bridge.FromSnapshot || !f.Updated.Equal(taken) || f.Prefix != r.fragments()[1].Prefix {
		t.Errorf("the first fragment is %+v", f)
	}
	if s := r.poller.Status(); s.Warning != "" || s.Snapshot != (poller.Progress{}) || s.Logged != 2 || s.LastResync.Resources != 2 {
		t.Errorf("the status is %+v", s)
	}
	r.restart()
	r.settle()
	if r.Requests("/new") != 1 || r.poller.Status().LastResync == nil {
		t.Error("a restart forgot the first load")
	}
}

func TestChunkedFormIsPreferredAndReadAsOne(t *testing.T) {
	t.Parallel()
	r := newSnapshotRig(t)
	chunk := func(href string) string { return snapshotEntry(taken, "snapshot-component", nTriples, href) }
	r.answer(answers{
		"/snapshots": feed(strings.Replace(snapshotEntry(taken, "snapshot", sdtest.RDFXML, "/snapshot"),
			"</entry>", `<link rel="`+coreRel+`chunked-snapshot" type="application/rdf+xml" href="/chunks"/></entry>`, 1)),
		"/chunks": feed(`<link rel="next" href="/more"/>`, chunk("/1")),
		"/more":   feed(chunk("/2")),
		"/1":      reply(200, "<urn:a> <urn:p> _:x .\n"),
		"/2":      building(1, reply(200, "_:x <urn:p> <urn:b> .\n")),
	})
	r.nextResync()
	r.expectLogged(map[string]string{a: "<urn:a> <urn:p> _:b1 .\n_:b1 <urn:p> <urn:b> .\n"})
	if r.Requests(sdtest.SnapshotData) != 0 || r.Requests("/1") != 1 {
		t.Errorf("%d requests for the whole, %d for the first chunk", r.Requests(sdtest.SnapshotData), r.Requests("/1"))
	}
}

// building answers 202 a number of times first.
func building(times int32, then http.HandlerFunc) http.HandlerFunc {
	var asked atomic.Int32
	return func(w http.ResponseWriter, req *http.Request) {
		if asked.Add(1) <= times {
			w.WriteHeader(http.StatusAccepted)
		} else {
			then(w, req)
		}
	}
}

func TestFirstLoadWaitsThrough202(t *testing.T) {
	t.Parallel()
	r := newSnapshotRig(t, a)
	r.PutAt(b, "first", past)
	r.answer(offer(sdtest.RDFXML, building(1, reply(200, graph(a, "first", b, "first")))))
	before := time.Now()
	if wait := r.awaitPhase(poller.Building).NextRetry.Sub(before); wait < time.Second || r.loadedAt() != 0 {
		t.Errorf("the retry is in %s, and the first load is marked at %d", wait, r.loadedAt())
	}
	r.converge()
	if r.Requests(sdtest.SnapshotsFeed) != 1 || r.Fetches(b) != 0 {
		t.Errorf("%d requests for the snapshots feed, %d for b", r.Requests(sdtest.SnapshotsFeed), r.Fetches(b))
	}
	if last := r.fragments()[1].Position.Sequence; r.loadedAt() < last {
		t.Errorf("the first load is marked at %d, before its fragment at %d", r.loadedAt(), last)
	}
}

func TestChangesFlowDuringALongBuildButTheFirstLoadIsNotIn(t *testing.T) {
	t.Parallel()
	r := newSnapshotRig(t, a)
	r.PutAt(b, "first", past)
	r.answer(offer(sdtest.RDFXML, reply(202, "", "Retry-After", "600")))
	r.settle()
	r.expectLogged(map[string]string{b: "first"})
	if r.loadedAt() != 0 {
		t.Error("the first load is marked as complete")
	}
	r.offerGraph(a, "first", b, "first")
	r.poller.Retry()
	r.converge()
	if r.loadedAt() == 0 {
		t.Error("the first load is not marked as complete")
	}
}

func TestChangesFlowWhileThereIsNoSnapshotToBeHad(t *testing.T) {
	type fault struct {
		answers answers
		want    string
	}
	together(t, map[string]fault{
		"the feed fails":     {answers{"/snapshots": reply(500, "")}, "500"},
		"the snapshot fails": {offer(sdtest.RDFXML, reply(404, "")), "404"},
		"no link":            {answers{"/snapshots": feed("<entry/>")}, "no link to a snapshot"},
		"another syntax":     {offer("application/json", reply(200, "{}")), "cannot be split"},
	}, func(t *testing.T, f fault) {
		r := newSnapshotRig(t, a)
		r.PutAt(b, "first", past)
		r.answer(f.answers)
		r.expectText("the error", r.awaitPhase(poller.Failed).Error, f.want)
		r.settle()
		r.expectLogged(map[string]string{b: "first"})
		r.expectText("the warning", r.poller.Status().Warning, "may be incomplete")

		r.Intercept(nil)
		r.converge()
		r.expectText("the warning", r.poller.Status().Warning, "")
	})
}

func TestASourceWithNoSnapshotJustWorks(t *testing.T) {
	together(t, map[string]func(*rig){
		"an empty feed": func(r *rig) { r.answer(answers{"/snapshots": feed()}) },
		"no feed": func(r *rig) {
			r.answer(answers{"/collection": feed(snapshotEntry(past, "fragmentsfeed", "application/atom+xml", "/fragments"))})
		},
		"only the fragments feed": func(r *rig) { r.cfg.URL = r.Address(sdtest.FragmentsFeed) },
		"snapshot: never":         func(r *rig) { r.cfg.Snapshot = false },
	}, func(t *testing.T, arrange func(*rig)) {
		r := newSnapshotRig(t)
		arrange(r)
		r.PutAt(a, "first", past)
		r.expectQuiet()
		if s := r.poller.Status(); s.Warning != "" || s.Snapshot.Phase != "" || s.LastResync != nil || r.loadedAt() == 0 {
			t.Errorf("the status is %+v, and the first load is marked at %d", s, r.loadedAt())
		}
	})
}

func TestWhatAFirstLoadLeavesOutIsReported(t *testing.T) {
	type omission struct{ mediaType, snapshot, want string }
	together(t, map[string]omission{
		"only bare topics": {xtmType, topics(`<topic id="a"/>`), "only as stubs: 1"},
		"too large":        {sdtest.RDFXML, graph(a, strings.Repeat("x", 1<<20)), "urn:a: it is left out: the fragment takes"},
	}, func(t *testing.T, o omission) {
		r := newSnapshotRig(t)
		r.answer(offer(o.mediaType, reply(200, o.snapshot)))
		r.expectText("the note", strings.Join(r.nextResync().Notes, "\n"), o.want)
		r.expectLogged(nil)
	})
}

func TestALateFirstLoadThatStopsKeepsTheWarning(t *testing.T) {
	t.Parallel()
	r := newSnapshotRig(t)
	r.PutAt(a, "first", past)
	r.answer(offer(sdtest.RDFXML, reply(503, "")))
	r.converge()
	r.offerGraph(b, "first")
	r.expectText("the reason", r.nextResync().Stopped, "1 of 1")
	r.expectText("the warning", r.poller.Status().Warning, "may be incomplete")
}

func TestProgressIsInTheStatus(t *testing.T) {
	t.Parallel()
	r := newSnapshotRig(t)
	r.restart()
	document, p := graph(a, "first"), r.poller
	r.answer(offer(sdtest.RDFXML, func(w http.ResponseWriter, req *http.Request) {
		reply(200, document[:100], "Content-Length", fmt.Sprint(len(document)))(w, req)
		_ = http.NewResponseController(w).Flush()
		want := poller.Progress{Reason: "first load", Phase: poller.Downloading, Done: 100, Total: int64(len(document))}
		sdtest.Eventually(t, "progress", func() bool { return p.Status().Snapshot == want })
		_, _ = fmt.Fprint(w, document[100:])
	}))
	r.expectCounts(r.nextResync(), 1, 0)
}

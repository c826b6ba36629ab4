package poller_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/poller"
)

const d = "urn:d"

var allFirst = map[string]string{a: "first", b: "first", c: "first"}

func TestResyncLogsOnlyRealDifferences(t *testing.T) {
	t.Parallel()
	r := loadedRig(t, a, b, c)
	r.PutRaw(d, nTriples, []byte("<urn:d> <urn:p> _:x .\n_:x <urn:p> \"1\" .\n"))
	r.converge()
	r.settle()
	r.Forget(r.Now())
	r.Skew(time.Hour)
	r.answer(answers{
		"/snapshots": feed(snapshotEntry(r.Now(), "snapshot", "text/turtle", "/snapshot")),
		"/snapshot": reply(200, `@prefix r: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
			<urn:a> r:value "first" . <urn:b> r:value "second" . <urn:d> <urn:p> [ <urn:p> "1" ] . <urn:e> r:value "new" .`),
	})
	r.expectCounts(r.resync(false), 2, 1)
	if got := r.logged(); len(got) != 4 || got[a] != "first" || got[c] != "" || !strings.Contains(got[b], "second") {
		t.Errorf("the log holds %q", got)
	}
	r.expectCounts(r.resync(false), 0, 0)
}

func TestResyncLeavesAloneWhatChangedAfterTheSnapshot(t *testing.T) {
	type history struct {
		at                time.Time
		polled, forgotten bool
	}
	together(t, map[string]history{
		"listed, and logged":        {at: taken.Add(time.Hour), polled: true},
		"listed, and not logged":    {at: taken.Add(time.Hour)},
		"logged, and not listed":    {at: taken.Add(time.Hour), polled: true, forgotten: true},
		"listed within the overlap": {at: taken.Add(-30 * time.Second), polled: true},
	}, func(t *testing.T, h history) {
		r := loadedRig(t, a, b, c)
		r.PutAt(a, "second", h.at)
		r.PutAt(b, "doomed", h.at)
		r.PutAt(d, "new", h.at)
		snapshot := offer(sdtest.RDFXML, reply(200, graph(a, "stale", b, "stale", c, "first")))
		snapshot[b] = reply(410, "")
		r.answer(snapshot)
		if h.polled {
			r.settle()
		}
		if h.forgotten {
			r.Forget(h.at)
		}
		r.expectCounts(r.resync(false), 0, 0)
		r.settle()
		r.expectLogged(map[string]string{a: "second", c: "first", d: "new"})
	})
}

func TestAChangeDuringTheDownloadIsNotRolledBack(t *testing.T) {
	t.Parallel()
	r := loadedRig(t, a, b)
	r.answer(offer(sdtest.RDFXML, func(w http.ResponseWriter, req *http.Request) {
		r.PutAt(a, "second", taken)
		reply(200, graph(a, "stale", b, "first"))(w, req)
	}))
	r.expectCounts(r.resync(false), 0, 0)
	r.converge()
}

func TestAFetchThatIsUnderWayDoesNotUndoTheSnapshot(t *testing.T) {
	t.Parallel()
	r := loadedRig(t, a, b)
	snapshot, release := offer(sdtest.RDFXML, reply(200, graph(a, "third", b, "first"))), make(chan struct{})
	snapshot[a] = func(w http.ResponseWriter, req *http.Request) {
		if r.Fetches(a) > 1 {
			fragment(a, "third")(w, req)
			return
		}
		<-release
		fragment(a, "second")(w, req)
	}
	r.answer(snapshot)
	r.PutAt(a, "second", past.Add(time.Hour))
	r.until("the fetch", func() bool { return r.Fetches(a) == 1 })
	r.resync(false)
	close(release)
	r.settle()
	r.expectLogged(map[string]string{a: "third", b: "first"})
	if got := r.poller.Status().Logged; got != 4 {
		t.Errorf("%d states were logged, want the first of both, then a's second and third", got)
	}
}

func TestAnOlderSnapshotIsNotLoaded(t *testing.T) {
	t.Parallel()
	r := newSnapshotRig(t, a, b, c)
	r.converge()
	r.offerGraph(a, "stale", b, "stale")
	r.expectText("the note", strings.Join(r.resync(false).Notes, "\n"), "older")
	r.expectLogged(allFirst)
}

// unframed answers with a body that ends where the connection does.
func unframed(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n", body)
			_ = conn.Close()
		}
	}
}

const twoLines = "<urn:a> <urn:p> \"x\" .\n<urn:b> <urn:p> \"x\" .\n"

func TestABadSnapshotChangesNothing(t *testing.T) {
	two := graph(a, "second", b, "second")
	with := func(base, more answers) answers { maps.Copy(base, more); return base }
	then := func(body string, end http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, req *http.Request) {
			reply(200, body)(w, req)
			_ = http.NewResponseController(w).Flush()
			end(w, req)
		}
	}
	abort := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	chunked := feed(snapshotEntry(taken, "chunked-snapshot", "application/atom+xml", "/chunks"))
	prefixed := feed("<s:ServerSrcLocatorPrefix>urn:p</s:ServerSrcLocatorPrefix>", snapshotEntry(taken, "snapshot", sdtest.RDFXML, "/snapshot"))
	first := snapshotEntry(taken, "snapshot-component", sdtest.RDFXML, "/1")
	type fault struct {
		answers answers
		want    string
	}
	together(t, map[string]fault{
		"short of its length":  {offer(nTriples, reply(200, twoLines, "Content-Length", "999")), "cut off"},
		"XML short of it":      {offer(sdtest.RDFXML, reply(200, two, "Content-Length", "9999")), "cut off"},
		"Turtle broken off":    {offer("text/turtle", then(twoLines, abort)), "cut off"},
		"gzip broken off":      {offer(nTriples, gzipCutOff(twoLines)), "cut off"},
		"XML with no end":      {offer(sdtest.RDFXML, unframed(strings.TrimSuffix(two, "</rdf:RDF>"))), "cut off"},
		"malformed":            {offer(nTriples, reply(200, twoLines+"Out of memory")), "line 3"},
		"a login page":         {offer(sdtest.RDFXML, reply(200, loginPage)), "HTML"},
		"an empty page":        {offer(nTriples, reply(200, "", "Content-Type", "text/html")), "HTML"},
		"204":                  {offer(nTriples, reply(204, "")), "204"},
		"206":                  {offer(nTriples, reply(206, twoLines)), "206"},
		"silence":              {offer(nTriples, then(twoLines, hang)), "poll.timeout"},
		"the feed fails":       {with(offer(sdtest.RDFXML, reply(200, two)), answers{"/snapshots": prefixed, "/fragments": reply(500, "")}), "cannot tell what has changed"},
		"a chunk is missing":   {answers{"/snapshots": chunked, "/chunks": feed(first, strings.ReplaceAll(first, "/1", "/2")), "/1": reply(200, two)}, "404"},
		"a chunk page is lost": {answers{"/snapshots": chunked, "/chunks": feed(first, `<link rel="next" href="/lost"/>`), "/1": reply(200, two)}, "404"},
	}, func(t *testing.T, f fault) {
		r := loadedRig(t, a, b, c)
		if f.want == "poll.timeout" {
			r.cfg.Timeout = time.Second
			r.restart()
		}
		r.answer(f.answers)
		r.poller.Resync(true)
		r.until("the error "+f.want, func() bool { return strings.Contains(r.poller.Status().Snapshot.Error, f.want) })
		r.expectLogged(allFirst)
	})
}

// gzipCutOff lacks only the checksum at its end.
func gzipCutOff(body string) http.HandlerFunc {
	packed := sdtest.Gzip([]byte(body))
	return reply(200, string(packed[:len(packed)-8]), "Content-Encoding", "gzip")
}

func TestASuspectResyncStopsUntilItIsConfirmed(t *testing.T) {
	type objection struct {
		answers          answers
		want             string
		changed, deleted int
	}
	together(t, map[string]objection{
		"over half": {offer(sdtest.RDFXML, reply(200, graph(a, "second"))), "2 of 3", 1, 2},
		"no bytes":  {offer(nTriples, reply(200, "")), "3 of 3", 0, 3},
		"no length": {offer(nTriples, unframed(twoLines)), "may be cut off", 2, 1},
	}, func(t *testing.T, objection objection) {
		r := loadedRig(t, a, b, c)
		r.answer(objection.answers)
		stopped := r.resync(false).Stopped
		r.expectText("the reason", stopped, objection.want)
		r.expectText("the reason", stopped, "sdgate resync things --confirm")
		r.expectLogged(allFirst)
		r.expectCounts(r.resync(true), objection.changed, objection.deleted)
	})
}

func TestHalfMayBeDeletedAndAConfirmationCountsOnce(t *testing.T) {
	t.Parallel()
	r := loadedRig(t, a, b)
	r.expectCounts(r.resync(true), 0, 0)
	r.Delete(b)
	r.Forget(r.Now())
	r.expectCounts(r.resync(false), 0, 1)
	r.Delete(a)
	r.Forget(r.Now())
	r.expectText("the reason", r.resync(false).Stopped, "1 of 1")
}

func TestWhatStartsAResync(t *testing.T) {
	together(t, map[string]func(*rig){
		"poll.resync":                      func(r *rig) { r.cfg.Resync = 100 * time.Millisecond },
		"poll.resync with snapshot: never": func(r *rig) { r.cfg.Resync, r.cfg.Snapshot = 100*time.Millisecond, false },
		"a changed source":                 func(r *rig) { r.cfg.URL = r.Address(sdtest.OverviewFeed) },
		"a gap of 12 hours":                (*rig).sleepHalfADay,
	}, func(t *testing.T, cause func(*rig)) {
		r := loadedRig(t, a, b, c)
		r.PutAt(a, "second", past)
		r.Delete(b)
		r.Forget(r.Now())
		cause(r)
		r.restart()
		r.expectCounts(r.nextResync(), 1, 1)
		r.expectLogged(r.State())
		r.expectText("the warning", r.poller.Status().Warning, "")
	})
}

func (r *rig) sleepHalfADay() {
	cursor, err := r.store.Cursor(r.t.Context(), collection)
	r.must(err)
	cursor.LastPoll = time.Now().Add(-12*time.Hour - time.Minute)
	r.must(r.store.SaveCursor(r.t.Context(), collection, cursor))
}

func TestAGapWithNoSnapshotWarnsUntilItIsConfirmed(t *testing.T) {
	t.Parallel()
	r := loadedRig(t, a)
	r.answer(answers{"/snapshots": feed()})
	r.sleepHalfADay()
	r.restart()
	r.nextResync()
	r.expectText("the warning", r.poller.Status().Warning, "12 hours")
	r.resync(true)
	r.expectText("the warning", r.poller.Status().Warning, "")
}

func TestAChangedURLLetsNoOlderSnapshotUndoTheLog(t *testing.T) {
	t.Parallel()
	r := loadedRig(t, a, b)
	r.PutAt(a, "second", taken.Add(time.Hour))
	r.converge()
	r.Forget(r.Now())
	r.offerGraph(a, "other", b, "first")
	r.cfg.URL = r.Address(sdtest.OverviewFeed)
	r.restart()
	r.expectCounts(r.nextResync(), 0, 0)
	r.expectCounts(r.resync(true), 0, 0)
	r.expectLogged(map[string]string{a: "second", b: "first"})
}

func TestAResyncThatWasAskedForOutlastsARestart(t *testing.T) {
	t.Parallel()
	r := loadedRig(t, a)
	r.answer(offer(sdtest.RDFXML, reply(503, "")))
	r.poller.Resync(false)
	r.awaitPhase(poller.Failed)
	r.offerGraph(a, "second")
	r.restart()
	r.expectCounts(r.nextResync(), 1, 0)
}

package proof

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// wentBack is a world whose backup has a backlog, and a view of things with a subscriber of its own.
type wentBack struct {
	*world
	viewer *sdtest.Subscriber
	sent   map[*sdtest.Subscriber]int // entries, before the restore
}

// goBack backs up "old" of three resources, of which subscribers have only the first, and then has them get "new".
func goBack(t *testing.T, things string, change func(w *world, resource, value string)) wentBack {
	w := wentBack{world: start(t, things+", serve: {anonymous: true}"), viewer: sdtest.NewSubscriber(t)}
	w.Edit("subscribers:\n", fmt.Sprintf("  some: {view: {of: things, prefixes: ['urn:x:']}}\nsubscribers:\n  viewer: {url: %q, collections: [some]}\n", w.viewer.URL))
	both := func(do func(*sdtest.Subscriber)) { do(w.search); do(w.viewer) }
	change(w.world, "urn:x:sent", "old")
	both(func(s *sdtest.Subscriber) {
		w.awaitState(s, map[string]string{"urn:x:sent": "old"})
		s.Respond(unavailable)
	})
	change(w.world, "urn:x:waits", "old")
	change(w.world, "urn:x:untouched", "old")
	w.Await("the backlogs", func(s rig.Status) bool {
		return s.Collection("some").Resources == 3 && s.Collection("things").Waiting == 0
	})
	w.sdgate(0, "backup", "backup")

	change(w.world, "urn:x:sent", "new")
	change(w.world, "urn:x:waits", "new")
	w.sent = map[*sdtest.Subscriber]int{}
	both(func(s *sdtest.Subscriber) {
		s.Respond(nil)
		w.awaitState(s, map[string]string{"urn:x:sent": "new", "urn:x:waits": "new", "urn:x:untouched": "old"})
	})
	w.awaitUpToDate().Stop()
	both(func(s *sdtest.Subscriber) { w.sent[s] = len(s.Entries()) })
	return w
}

// replayWhileHeld requires that the status tells of the restore, and that nothing is served.
func (w wentBack) replayWhileHeld() {
	w.t.Helper()
	for _, name := range []string{"search", "viewer"} {
		w.Await("the warnings", func(s rig.Status) bool {
			return !s.UpToDate && strings.Contains(s.Collection("some").Warning, "restored from a backup") &&
				slices.ContainsFunc(s.Deliveries, func(d gateway.DeliveryStatus) bool {
					return d.Subscriber == name && d.State == "waiting" && d.Warning != ""
				})
		})
		w.sdgate(0, "replay", name)
	}
	for _, path := range []string{"fragments", "snapshot"} {
		status, _, _ := send(http.MethodGet, w.Public+"/sdshare/things/"+path, "", "")
		sdtest.Expect(w.t, "the answer for "+path, status, http.StatusServiceUnavailable)
	}
	wantText(w.t, w.sdgate(2, append([]string{"verify", "--repair"}, w.export(nil)...)...), "restored from a backup")
}

// expectNoRollback waits until both subscribers have been replayed, and hold a state.
func (w wentBack) expectNoRollback(want map[string]string) {
	w.t.Helper()
	w.awaitUpToDate()
	for s, sent := range w.sent {
		sdtest.Expect(w.t, "the state", s.State(), want)
		got := resourcesOf(s.Entries()[sent:])
		if slices.Contains(got, "urn:x:waits old") || !slices.Contains(got, "urn:x:untouched old") {
			w.t.Errorf("after the restore, it was sent %q", got)
		}
	}
}

func TestARestoredReceivedCollectionSendsOnlyNewPushesUntilItIsConfirmed(t *testing.T) {
	t.Parallel()
	w := goBack(t, received, (*world).push)
	w.restore("backup", "SDGATE_DATA_DIR=restored")
	w.replayWhileHeld()
	wantText(t, w.sdgate(1, "status"), "resync things --confirm")
	wantText(t, w.sdgate(0, "lookup", "urn:x:waits"), "search: waiting")

	// The sender has gone back to the very state that the backup has.
	w.push("urn:x:sent", "old")
	w.push("urn:x:waits", "new")
	want := map[string]string{"urn:x:sent": "old", "urn:x:waits": "new", "urn:x:untouched": "old"}
	for s, sent := range w.sent {
		sdtest.Eventually(t, "two changes", func() bool { return slices.Contains(resourcesOf(s.Entries()[sent:]), "urn:x:waits new") })
	}
	w.awaitWaiting()
	w.Restart()
	w.awaitWaiting()
	for s, sent := range w.sent {
		sdtest.Expect(t, "what was sent meanwhile", slices.Compact(resourcesOf(s.Entries()[sent:])), []string{"urn:x:sent old", "urn:x:waits new"})
	}
	wantText(t, w.sdgate(0, "lookup", "urn:x:waits"), "search: delivered")
	w.sdgate(0, "resync", "things", "--confirm")
	w.expectNoRollback(want)
}

func (w wentBack) awaitWaiting() {
	w.Await("both to wait", func(s rig.Status) bool {
		return s.Delivery("search", "things").State == "waiting" && s.Delivery("viewer", "some").State == "waiting"
	})
}

func TestARestoredPolledCollectionCatchesUpFirst(t *testing.T) {
	t.Parallel()
	source := sdtest.NewSource(t, sdtest.SourceOptions{Snapshot: true})
	w := goBack(t, polled(source), func(_ *world, resource, value string) { source.Put(resource, value) })
	source.Put("urn:x:sent", "old")
	fail := func(fails func(sdtest.Request) bool) {
		source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
			if fails(r) {
				w.WriteHeader(http.StatusInternalServerError)
			}
			return fails(r)
		})
	}
	fail(func(sdtest.Request) bool { return true })
	w.restore("backup", "SDGATE_DATA_DIR=restored")
	w.replayWhileHeld()

	// One change that cannot be fetched is enough.
	fail(func(r sdtest.Request) bool { return r.Resource == "urn:x:waits" })
	w.sdgate(0, "retry", "-c", "things")
	w.Await("all but one", func(s rig.Status) bool {
		c := s.Collection("things")
		return c.FailingCount == 1 && c.Waiting == 1 && c.Error == ""
	})
	polls := source.Requests(sdtest.FragmentsFeed)
	sdtest.Eventually(t, "further polls", func() bool { return source.Requests(sdtest.FragmentsFeed) > polls+3 })
	sdtest.Expect(t, "whether it is held", w.Status().Collection("things").Log.Restore.Held, true)

	source.Intercept(nil)
	w.expectNoRollback(source.State())
}

func TestARestoredDumpIsReadAgainFirst(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	state, down := map[string]string{}, false
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		w.Header().Set("Content-Type", sdtest.RDFXML)
		if down {
			w.WriteHeader(http.StatusBadGateway)
		}
		body := `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">`
		for _, resource := range slices.Sorted(maps.Keys(state)) {
			body += `<rdf:Description rdf:about="` + resource + `"><rdf:value>` + state[resource] + `</rdf:value></rdf:Description>`
		}
		_, _ = io.WriteString(w, body+"</rdf:RDF>")
	}))
	t.Cleanup(site.Close)
	edit := func(do func()) { mu.Lock(); defer mu.Unlock(); do() }
	w := goBack(t, fmt.Sprintf("dump: {url: %q, interval: 100ms}", site.URL), func(_ *world, resource, value string) { edit(func() { state[resource] = value }) })
	edit(func() { down = true })
	w.restore("backup", "SDGATE_DATA_DIR=restored")
	w.replayWhileHeld()
	// The export is again the one that the backup has, byte for byte.
	edit(func() { down, state["urn:x:sent"], state["urn:x:waits"] = false, "old", "old" })
	w.awaitUpToDate()
	w.awaitState(w.search, state)
	w.awaitState(w.viewer, state)
}

func TestAParkedStateIsHeldBackTooAndAnEqualVerifyEndsTheWarning(t *testing.T) {
	t.Parallel()
	w := start(t, received)
	w.park("urn:parked")
	w.sdgate(0, "backup", "backup")
	w.Stop()
	w.search.Respond(nil)
	w.restore("backup", "SDGATE_DATA_DIR=restored")
	w.push("urn:new", "new")
	w.awaitState(w.search, map[string]string{"urn:neighbour": "welcome", "urn:new": "new"})
	w.sdgate(0, "resync", "things", "--confirm")
	w.awaitState(w.search, map[string]string{"urn:neighbour": "welcome", "urn:new": "new", "urn:parked": "unwelcome"})
	w.Await("only the warning", func(s rig.Status) bool {
		return s.Healthy && !s.UpToDate && s.Delivery("search", "things").Warning != ""
	})
	w.verify(0, nil, w.export(w.search.State())...)
	w.awaitUpToDate()
	sdtest.Expect(t, "what was sent", resourcesOf(w.search.Entries()), []string{"urn:neighbour welcome", "urn:new new", "urn:parked unwelcome"})
}

func TestWhatCameAfterTheBackupIsNotTakenToBeGone(t *testing.T) {
	t.Parallel()
	w, viewer, late := start(t, received), sdtest.NewSubscriber(t), sdtest.NewSubscriber(t)
	w.Edit("subscribers:\n", fmt.Sprintf("  some: {view: {of: things, prefixes: ['urn:x:']}}\nsubscribers:\n  viewer: {url: %q, collections: [some]}\n", viewer.URL))
	w.push("urn:x:a", "a")
	before := map[string]string{"urn:x:a": "a"}
	w.awaitState(viewer, before)
	export := w.awaitUpToDate().export(before)[:3]
	w.sdgate(0, "backup", "backup")
	w.Edit("subscribers:\n", "subscribers:\n"+subscriber("late", late, "start: now"))
	w.awaitDelivered("late")
	w.push("urn:x:b", "b")
	w.awaitUpToDate()

	w.restore("backup", "SDGATE_DATA_DIR=restored")
	w.push("urn:x:b", "")
	w.push("urn:hidden", "")
	w.sdgate(0, "resync", "things", "--confirm")
	w.awaitState(viewer, before)
	w.awaitState(late, map[string]string{})
	w.Await("the release", func(s rig.Status) bool {
		return s.Collection("some").UpToDate && s.Delivery("viewer", "some").State == "current"
	})
	sdtest.Expect(t, "what the view has named", slices.Compact(resourcesOf(viewer.Entries())), []string{"urn:x:a a", "urn:x:b ", "urn:x:b b"})
	wantText(t, w.Status().Delivery("late", "things").Warning, "restored from a backup")
	wantText(t, w.sdgate(2, append([]string{"verify"}, export...)...), "from before the restore")
}

package ops

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestReplaySendsAllOrWhatCameSince(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		since := time.Now().Format(time.RFC3339Nano)
		w.source.Put(sdtest.Resource(9), "late")
		w.settle().awaitHolding(sdtest.Resource(9), "search", "delivered")
		for _, replay := range []struct {
			args []string
			want int
		}{{[]string{"--since", since}, 1}, {nil, 6}} {
			before := len(w.search.Entries())
			w.sdgate(0, append([]string{"replay", "search"}, replay.args...)...)
			var sent []sdtest.Entry
			sdtest.Eventually(t, "the last resource again", func() bool {
				sent = w.search.Entries()[before:]
				return slices.ContainsFunc(sent, func(e sdtest.Entry) bool { return e.Value == "late" })
			})
			if len(sent) != replay.want {
				t.Errorf("replay %v sent %d entries, want %d", replay.args, len(sent), replay.want)
			}
			w.settle().awaitHolding(sdtest.Resource(9), "search", "delivered")
		}
		wantText(t, w.sdgate(1, "replay", "serch"), "there are: search")
		wantText(t, w.sdgate(1, "replay", "search", "--since", "lately"), "give a time")
	})
}

func TestResyncDeletesOverHalfOnlyIfConfirmed(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		w.source.Intercept(func(rw http.ResponseWriter, r sdtest.Request) bool {
			switch r.Kind {
			case sdtest.FragmentsFeed: // the source keeps quiet about its deletions
				_, _ = fmt.Fprint(rw, `<feed xmlns="http://www.w3.org/2005/Atom"/>`)
			case sdtest.FragmentData:
				_, _ = rw.Write(sdtest.Fragment(r.Resource, "first"))
			default:
				return false
			}
			return true
		})
		w.Await("nothing left to fetch", func(s rig.Status) bool { return s.Collection("things").Waiting == 0 })
		for n := range 4 {
			w.source.Delete(sdtest.Resource(n))
		}
		w.source.Skew(time.Hour) // so the snapshot is well after all that was logged

		w.sdgate(0, "resync", "things")
		w.Await("the resync stops", func(s rig.Status) bool { return !s.Healthy })
		wantText(t, w.sdgate(1, "status"), "would delete 4 of 5", "sdgate resync things --confirm")
		if got := len(w.search.State()); got != 5 {
			t.Errorf("search has %d resources left", got)
		}
		w.sdgate(0, "resync", "things", "--confirm")
		wantText(t, w.settle().sdgate(0, "lookup", sdtest.Resource(0)), "deleted")
		wantText(t, w.sdgate(1, "resync", "inbox"), "is received")
	})
}

func TestParkedResourceIsGivenUpReplayedAndRetried(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		const resource = "http://example.org/a?b=c&d#e"
		w.park(resource, "not that one")
		wantText(t, w.sdgate(1, "status"), resource+" is parked", "not that one")
		w.awaitHolding(resource, "search", "parked")
		w.awaitHolding(resource+"/neighbour", "search", "delivered")

		wantText(t, w.sdgate(1, "give-up", "search", "-r", sdtest.Resource(0)), "is not parked")
		w.sdgate(0, "give-up", "search", "-r", resource)
		w.awaitHolding(resource, "search", "given up")
		w.Await("health", func(s rig.Status) bool { return s.Healthy })

		w.sdgate(0, "replay", "search")
		w.awaitHolding(resource, "search", "parked")
		w.search.Respond(nil)
		w.sdgate(0, "retry", "search")
		w.settle().awaitHolding(resource, "search", "delivered")
	})
}

func TestFailingFragmentIsGivenUpAndThatIsLogged(t *testing.T) {
	t.Parallel()
	w, resource := newWorld(t).start().settle(), sdtest.Resource(9)
	w.source.PutRaw(resource, sdtest.RDFXML, []byte("<broken"))
	w.Await("a failing fragment", func(s rig.Status) bool { return s.Collection("things").FailingCount == 1 })
	wantText(t, w.sdgate(1, "status"), resource+" is failing")
	w.sdgate(0, "give-up", "--collection", "things", "-r", resource)
	w.AwaitOutput("gave up on a failing fragment")

	// It must not come back with the polls that still list it.
	polls := w.source.Requests(sdtest.FragmentsFeed)
	sdtest.Eventually(t, "more polls", func() bool { return w.source.Requests(sdtest.FragmentsFeed) > polls+5 })
	w.sdgate(0, "status")
}

func TestRemoveDeletesOnlyWhatIsNoLongerConfigured(t *testing.T) {
	t.Parallel()
	w, old := newWorld(t), sdtest.NewSubscriber(t)
	withOld := w.config + fmt.Sprintf("  search.old: {url: %q, collections: [things]}\n", old.URL)
	w.start().settle().Configure(withOld)
	sdtest.Converge(t, w.source.State, old.State)
	w.push(sdtest.Resource(9))
	wantText(t, w.sdgate(1, "remove", "subscriber", "search.old"), "still configured")
	wantText(t, w.sdgate(1, "remove", "collection", "inbox"), "still configured")
	wantText(t, w.sdgate(1, "remove", "subscriber", "*"), "not a name")

	w.Configure(strings.Replace(w.config, "  inbox:", "  # inbox:", 1))
	sdtest.Eventually(t, "the removal", func() bool { return w.command("remove", "subscriber", "search.old").Wait() == 0 })
	w.sdgate(0, "remove", "collection", "inbox")
	wantText(t, w.sdgate(1, "remove", "collection", "inbox"), "nothing is stored")

	w.Configure(withOld)
	sdtest.Eventually(t, "a fresh start", func() bool { return len(old.Entries()) == 10 })
	wantText(t, w.sdgate(1, "lookup", sdtest.Resource(9)), "no collection holds")
	if got := len(w.search.Entries()); got != 5 {
		t.Errorf("search was sent %d entries, want 5", got)
	}
}

func TestLookupGoesByAnyIdentifierAndKnowsWhatWasSkipped(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.config += fmt.Sprintf("  late: {url: %q, collections: [things], start: now}\n", sdtest.NewSubscriber(t).URL)
	w.start().settle().awaitHolding(sdtest.Resource(0), "late", "skipped")
	w.push("urn:one", "urn:two")
	w.push("urn:single")
	for _, uri := range []string{"urn:one", "urn:two"} {
		wantText(t, w.sdgate(0, "lookup", uri), "inbox", "urn:one", "urn:two", "pushed")
	}
}

func TestActionsNeedTheTokenAndRefuseOtherSites(t *testing.T) {
	t.Parallel()
	w := newWorld(t).start("SDGATE_ADMIN_TOKEN=sesame-sesame").settle()
	w.sdgate(0, "retry", "search")
	for _, args := range [][]string{{"retry", "search"}, {"lookup", "urn:any"}, {"remove", "subscriber", "gone"}} {
		wantText(t, wantExit(t, rig.Exec(t, w.Dir, nil, append(args, "--admin", w.Admin)...), 1), "SDGATE_ADMIN_TOKEN")
	}
	wantExit(t, rig.Exec(t, w.Dir, nil, "status", "--admin", w.Admin), 0)
	if code, _ := post(t, w.Admin+"/api/v1/subscribers/search/retry", "", "Sec-Fetch-Site", "cross-site"); code != http.StatusForbidden {
		t.Errorf("a cross-site request got a %d", code)
	}
}

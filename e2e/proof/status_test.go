package proof

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestUpToDateIsNeverSaidBeforeAPushHasComeThroughAView(t *testing.T) {
	t.Parallel()
	nats, viewer := "SDGATE_NATS_URL="+sdtest.StartNATS(t).URL, sdtest.NewSubscriber(t)
	config := fmt.Sprintf("collections:\n  things: {%s}\n  some: {view: {of: things, prefixes: ['urn:x:']}}\nsubscribers:\n  viewer: {url: %q, collections: [some]}\n", received, viewer.URL)
	rig.Run(t, config, nats, "SDGATE_ROLES=poller")
	rig.Run(t, config, nats, "SDGATE_ROLES=pusher")
	w := &world{t: t, Gateway: rig.Run(t, config, nats, "SDGATE_ROLES=server")}
	for n := range 40 {
		w.push("urn:x:a", fmt.Sprint("value ", n))
		w.awaitUpToDate()
		sdtest.Expect(t, "what it holds", viewer.State()["urn:x:a"], fmt.Sprint("value ", n))
	}
}

func TestASourceThatHangsIsNotUpToDate(t *testing.T) {
	t.Parallel()
	source := sdtest.NewSource(t, sdtest.SourceOptions{})
	w := start(t, polled(source)).awaitUpToDate()
	source.Intercept(func(_ http.ResponseWriter, r sdtest.Request) bool { <-r.Context().Done(); return true })
	s := w.Await("the silence", func(s rig.Status) bool { return !s.UpToDate })
	sdtest.Expect(t, "its health", s.Healthy, true)
	wantText(t, s.Delivery("search", "things").Pending, "has not heard from its source since")
	wantText(t, w.sdgate(0, "status"), "NOT up to date", "silent", "not current")
}

func TestFailuresSaySinceWhenAlsoAfterAKill(t *testing.T) {
	t.Parallel()
	nats, source := sdtest.StartNATS(t), sdtest.NewSource(t, sdtest.SourceOptions{})
	w := start(t, polled(source))
	w.Env = append(w.Env, "SDGATE_NATS_URL="+nats.URL, "SDGATE_LEASE_TTL=1s")
	w.Restart()
	starts := func() (times [3]time.Time) {
		w.Await("three failures", func(s rig.Status) bool {
			times = [3]time.Time{s.Collection("things").FailingSince, s.Delivery("search", "things").FailingSince, s.Config.FailingSince}
			return !times[0].IsZero() && !times[1].IsZero() && !times[2].IsZero()
		})
		return times
	}
	fail := func(value string) {
		w.search.Respond(unavailable)
		requests := w.search.Requests()
		source.Put("urn:a", value)
		sdtest.Eventually(t, "a request", func() bool { return w.search.Requests() > requests })
		source.Intercept(func(w http.ResponseWriter, _ sdtest.Request) bool { w.WriteHeader(http.StatusBadGateway); return true })
		w.Edit("subscribers:\n", "subscribers:\n  typo: {ulr: x}\n")
		awaitFailures(t, nats, 3) // though no one has asked for the status
	}
	fail("one")
	first := starts()
	w.Kill()
	w.Start()
	sdtest.Expect(t, "the starts after a kill", starts(), first)
	sdtest.Expect(t, "how often it is printed", strings.Count(w.sdgate(1, "status"), "(since "), 2+len(w.Status().Config.Errors))

	source.Intercept(nil)
	w.search.Respond(nil)
	w.Edit("  typo: {ulr: x}\n", "")
	w.awaitUpToDate()
	awaitFailures(t, nats, 0)
	fail("two")
	for i, again := range starts() {
		if !again.After(first[i]) {
			t.Errorf("failure %d is said to last since %s", i, again)
		}
	}
}

func TestLookupShowsAChangeThatIsStuckAtTheSource(t *testing.T) {
	t.Parallel()
	source := sdtest.NewSource(t, sdtest.SourceOptions{})
	source.Put("urn:old", "old")
	source.Put("urn:fine", "fine")
	w := start(t, polled(source)).awaitUpToDate()
	source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		if r.Kind == sdtest.FragmentData {
			http.Error(w, "out of order", http.StatusInternalServerError)
		}
		return r.Kind == sdtest.FragmentData
	})
	source.Put("urn:old", "new")
	source.Put("urn:never", "new")
	w.Await("two failing fragments", func(s rig.Status) bool { return s.Collection("things").FailingCount == 2 && !s.UpToDate })
	wantText(t, w.sdgate(0, "lookup", "urn:old"), "stuck on its way into things", "500", "search: out of date")
	wantText(t, w.sdgate(0, "lookup", "urn:never"), "stuck on its way into things", "500")
	wantText(t, w.sdgate(0, "lookup", "urn:fine"), "search: delivered")
}

func TestARefusedPushIsNotForgottenAtARestart(t *testing.T) {
	t.Parallel()
	nats, w := sdtest.StartNATS(t), start(t, received)
	w.Env = append(w.Env, "SDGATE_NATS_URL="+nats.URL)
	w.Restart()
	status, _, _ := send(http.MethodPut, w.Public+"/push/things", "text/turtle", "<urn:a> <urn:")
	sdtest.Expect(t, "the answer", status, http.StatusBadRequest)
	awaitFailures(t, nats, 1)
	w.Restart()
	w.awaitDelivered("search")
	wantText(t, w.Status().Delivery("search", "things").Pending, "refused its last push")
	w.push("urn:a", "a")
	w.awaitUpToDate()
	awaitFailures(t, nats, 0)
}

func awaitFailures(t *testing.T, nats *sdtest.NATS, count int) {
	t.Helper()
	_, store := sdtest.Connect(t, bridge.Options{URL: nats.URL})
	sdtest.Eventually(t, fmt.Sprint(count, " stored failures"), func() bool {
		stored, err := store.Failures(t.Context())
		return err == nil && len(stored) == count
	})
}

package poller_test

import (
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/poller"
)

// failingRig has a fragment that the source says not to ask for again soon.
func failingRig(t *testing.T) *rig {
	r := newRig(t, sdtest.SourceOptions{})
	r.PutAt(a, "first", past)
	r.answer(answers{a: reply(500, "", "Retry-After", "3600")})
	r.failing(a)
	r.Intercept(nil)
	return r
}

func TestRetryTriesAFailingFragmentAtOnce(t *testing.T) {
	t.Parallel()
	r := failingRig(t)
	r.poller.Retry()
	r.converge()
}

func TestGiveUpDropsAFailingFragmentUntilItIsListedAgain(t *testing.T) {
	t.Parallel()
	r := failingRig(t)
	if r.poller.GiveUp(b) || !r.poller.GiveUp(a) {
		t.Error("GiveUp does not tell what is failing")
	}
	r.settle()
	r.restart()
	r.settle()
	r.expectLogged(nil)

	r.Put(a, "second")
	r.converge()
}

func TestAnOrderOutlastsAnErrorOfTheStore(t *testing.T) {
	t.Parallel()
	r := loadedRig(t, a)
	cursor, err := r.store.Cursor(t.Context(), collection)
	r.must(err)
	r.must(r.store.SaveCursor(t.Context(), collection, cursor)) // so that the poller's next write is refused

	r.offerGraph(b, "first")
	r.poller.Resync(true)
	if _, err := r.poll(); err == nil || r.poller.Status().Snapshot.Phase != poller.Queued {
		t.Fatalf("the error is %v, and the status %+v", err, r.poller.Status())
	}
	r.expectCounts(r.nextResync(), 1, 1)
}

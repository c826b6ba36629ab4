package poller_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestACopyFromBeforeTheChangeIsNotLoggedAndHoldsTheCursor(t *testing.T) {
	together(t, map[string]http.HandlerFunc{
		"with its age":      reply(http.StatusGone, "", "Age", "59", "Cache-Control", "max-age=60"),
		"with its lifetime": reply(http.StatusGone, "", "Server", "nginx", "Cache-Control", "max-age=60"),
	}, func(t *testing.T, gone http.HandlerFunc) {
		r := newRig(t, sdtest.SourceOptions{})
		r.Put(a, "first")
		r.answer(answers{a: gone})
		r.until("a fetch", func() bool { return r.Fetches(a) > 0 })
		if logged := r.fragments(); len(logged) > 0 || r.poller.Status().Waiting != 1 {
			t.Errorf("logged %v, and the status is %+v", logged, r.poller.Status())
		}
		r.answer(nil)
		r.converge()
	})
}

func TestACopyFromAfterTheChangeIsLogged(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	r.PutAt(a, "first", time.Now().Add(-5*time.Hour))
	r.answer(answers{a: reply(200, graph(a, "first"), "Age", "60", "Cache-Control", "max-age=86400")})
	r.converge()
}

func TestACopyThatMayBeOfAnEarlierSnapshotIsNotRead(t *testing.T) {
	t.Parallel()
	r := loadedRig(t, a, b, c)
	r.PutAt(d, "new", time.Now().Add(-5*time.Hour))
	r.converge()
	listed := feed(snapshotEntry(time.Now().UTC().Add(-time.Minute), "snapshot", sdtest.RDFXML, "/snapshot"))
	r.answer(answers{"/snapshots": listed, "/snapshot": reply(200, graph(a, "first", b, "first", c, "first"), "Age", "100")})
	r.poller.Resync(false)
	r.until("the error", func() bool { return strings.Contains(r.poller.Status().Snapshot.Error, "an earlier snapshot") })
	r.expectLogged(r.State())

	r.answer(answers{"/snapshots": listed, "/snapshot": reply(200, graph(a, "first", b, "first", d, "new"), "Age", "10")})
	r.expectCounts(r.resync(false), 0, 1)
}

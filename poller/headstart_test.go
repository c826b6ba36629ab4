package poller_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// twoPages serves a feed whose second page is held back until a fragment has been asked for.
// That fragment is at /early, and is answered with first, and afterwards with the value "new".
func (r *rig) twoPages(first http.HandlerFunc, secondPage ...string) (fetches *atomic.Int32) {
	fetches = &atomic.Int32{}
	asked := make(chan struct{})
	r.answer(answers{
		"/fragments": feed(`<link rel="next" href="/more"/>`, entry(a, pastStamp, "/early")),
		"/more": func(w http.ResponseWriter, req *http.Request) {
			select {
			case <-asked:
				feed(secondPage...)(w, req)
			case <-req.Context().Done():
			}
		},
		"/early": func(w http.ResponseWriter, req *http.Request) {
			if fetches.Add(1) > 1 {
				fragment(a, "new")(w, req)
				return
			}
			close(asked)
			first(w, req)
		},
		"/later": fragment(a, "new"),
	})
	return fetches
}

func TestFetchingStartsBeforeTheWalkEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	fetches := r.twoPages(fragment(a, "only"))
	r.settle()
	r.expectLogged(map[string]string{a: "only"})
	if n := fetches.Load(); n != 1 {
		t.Errorf("the fragment was fetched %d times, want once", n)
	}
}

func TestAnEarlyFetchIsDroppedIfALaterPageListsTheResource(t *testing.T) {
	const later, earlier = "2020-01-01T12:00:30Z", "2020-01-01T11:59:30Z"
	type listed struct {
		first http.HandlerFunc
		entry string
	}
	together(t, map[string]listed{
		"changed since":            {fragment(a, "old"), entry(a, later, "/early")},
		"changed, and listed late": {fragment(a, "old"), entry(a, earlier, "/early")},
		"at a new link":            {fragment(a, "old"), entry(a, later, "/later")},
		"its old link is gone":     {reply(http.StatusGone, ""), entry(a, later, "/later")},
		"made again that second":   {reply(http.StatusGone, ""), entry(a, pastStamp, "/later")},
	}, func(t *testing.T, c listed) {
		r := newRig(t, sdtest.SourceOptions{})
		r.twoPages(c.first, c.entry)
		r.settle()
		r.expectLogged(map[string]string{a: "new"})
		if n := r.poller.Status().Logged; n != 1 {
			t.Errorf("%d changes were logged, want only the new state", n)
		}
	})
}

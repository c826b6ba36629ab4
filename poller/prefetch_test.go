package poller_test

import (
	"net/http"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAFetchBeginsDuringTheWalkAndALaterPageOverrulesIt(t *testing.T) {
	const later = "2020-01-01T13:00:00Z"
	type pages struct {
		first, second string
		early         http.HandlerFunc
		want          map[string]string
	}
	together(t, map[string]pages{
		"it stands":         {pastStamp, entry(b, later, "/b"), fragment(a, "early"), map[string]string{a: "early", b: "other"}},
		"a newer state":     {pastStamp, entry(a, later, "/late"), fragment(a, "early"), map[string]string{a: "late"}},
		"a link that ended": {pastStamp, entry(a, later, "/late"), reply(http.StatusGone, ""), map[string]string{a: "late"}},
		"an older entry":    {later, entry(a, pastStamp, "/late"), fragment(a, "early"), map[string]string{a: "early"}},
	}, func(t *testing.T, p pages) {
		r, fetched := newRig(t, sdtest.SourceOptions{}), make(chan struct{}, 10)
		r.answer(answers{
			"/fragments": feed(`<link rel="next" href="/second"/>`, entry(a, p.first, "/early")),
			"/early":     func(w http.ResponseWriter, req *http.Request) { p.early(w, req); fetched <- struct{}{} },
			"/late":      fragment(a, "late"),
			"/b":         fragment(b, "other"),
			"/second": func(w http.ResponseWriter, req *http.Request) {
				select {
				case <-fetched:
					feed(p.second)(w, req)
				case <-req.Context().Done():
				}
			},
		})
		_, err := r.poll()
		r.must(err)
		for r.poller.Status().Waiting > 0 && err == nil {
			fetched <- struct{}{}
			_, err = r.poll()
		}
		r.expectLogged(p.want)
		sdtest.Expect(t, "the states that were ever logged", r.poller.Status().Logged, len(p.want))
	})
}

func TestAnEntryFromBeforeASplitThatIsListedLateUndoesNothing(t *testing.T) {
	together(t, map[string][2]string{"a first": {a, b}, "b first": {b, a}}, func(t *testing.T, order [2]string) {
		r := newRig(t, sdtest.SourceOptions{PageSize: 1})
		split := func() {
			r.putTopic(2, order[0], "")
			r.putTopic(3, order[1], "")
			r.settle()
		}
		split()
		r.putTopic(1, a+" "+b, "")
		split()
		sdtest.Expect(t, "the topics", r.topics(), []string{a, b})
	})
}

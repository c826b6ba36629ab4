package poller_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// topics returns the identifiers of each topic in the log.
func (r *rig) topics() (topics []string) {
	for _, f := range r.fragments() {
		var ids []string
		for _, id := range f.Identifiers {
			ids = append(ids, id.IRI)
		}
		if !f.Deleted {
			topics = append(topics, strings.Join(ids, " "))
		}
	}
	slices.Sort(topics)
	return topics
}

func TestATopicIsFollowedThroughIdentifiersThatNoFetchSaw(t *testing.T) {
	type step struct {
		second              int
		identifiers, former string
	}
	type story struct {
		seen, unseen []step
		want         []string
	}
	together(t, map[string]story{
		"renamed":                                {[]step{{0, a, ""}}, []step{{1, a + " " + b, ""}, {2, b, a}}, []string{b}},
		"renamed twice":                          {[]step{{0, a, ""}}, []step{{1, a + " " + b, ""}, {2, b + " " + c, a}, {3, c, a + " " + b}}, []string{c}},
		"renamed before it was logged":           {nil, []step{{0, a, ""}, {1, a + " " + b, ""}, {2, b, a}}, []string{b}},
		"named twice in one second":              {nil, []step{{0, a, ""}, {0, a + " " + b, ""}, {2, b, a}}, []string{b}},
		"named again in the second of its fetch": {[]step{{0, a, ""}}, []step{{0, a + " " + b, ""}}, []string{a + " " + b}},
		"merged and renamed":                     {[]step{{0, a, ""}, {0, b, ""}}, []step{{1, a + " " + b, ""}, {2, b, a}}, []string{b}},
		"split":                                  {[]step{{0, a + " " + b, ""}}, []step{{1, a, ""}, {1, b, ""}, {2, a, ""}}, []string{a, b}},
		"split in the first second":              {nil, []step{{0, a + " " + b, ""}, {0, b, ""}, {2, a, ""}}, []string{a, b}},
		"an identifier used again":               {[]step{{0, a, ""}}, []step{{1, a + " " + b, ""}, {2, b, a}, {3, a, ""}, {4, b, ""}}, []string{a, b}},
	}, func(t *testing.T, c story) {
		// While fragments fail, each entry is walked by itself, and must outlast a restart.
		for _, failing := range []bool{false, true} {
			r := newRig(t, sdtest.SourceOptions{})
			put := func(s step) {
				r.PutTopicAt(strings.Fields(s.identifiers), strings.Fields(s.former), "a name", past.Add(time.Duration(s.second)*time.Second))
			}
			for _, s := range c.seen {
				put(s)
			}
			r.settle()
			r.Intercept(func(w http.ResponseWriter, request sdtest.Request) bool {
				if request.Kind == sdtest.FragmentData {
					w.WriteHeader(http.StatusInternalServerError)
				}
				return request.Kind == sdtest.FragmentData
			})
			for _, s := range c.unseen {
				put(s)
				if failing {
					_, _ = r.poll()
					r.restart()
				}
			}
			r.Intercept(nil)
			r.poller.Retry()
			r.settle()
			sdtest.Expect(t, "the topics", r.topics(), c.want)
		}
	})
}

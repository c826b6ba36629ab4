package poller_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/state"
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
			for _, s := range c.seen {
				r.putTopic(s.second, s.identifiers, s.former)
			}
			r.settle()
			r.failFragments()
			for _, s := range c.unseen {
				r.putTopic(s.second, s.identifiers, s.former)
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

// Many changes share a second. A merge or a drop has a later date than the topic's last change.
func TestTopicsConvergeHoweverPollsFall(t *testing.T) {
	type topic struct {
		identifiers, former []string
		second              int
	}
	together(t, map[string]uint64{"seed 1": 1, "seed 2": 2, "seed 3": 3, "seed 4": 4}, func(t *testing.T, seed uint64) {
		r, random, second := newRig(t, sdtest.SourceOptions{PageSize: 7}), rand.New(rand.NewPCG(seed, 0)), 0
		r.cfg.Overlap, r.cfg.Interval = time.Second, time.Millisecond
		var topics []*topic
		for n := range 300 {
			second += random.IntN(5) / 4
			id, draw := fmt.Sprint("urn:", n), random.IntN(100)
			if draw < 25 || len(topics) < 2 {
				topics, draw = append(topics, &topic{}), 50
			}
			recent := func() *topic { return topics[len(topics)-1-random.IntN(min(len(topics), 6))] }
			changed, other := recent(), recent()
			if last := topics[len(topics)-1]; last.identifiers == nil {
				changed = last
			}
			switch {
			case draw < 40 && other != changed && max(changed.second, other.second) < second:
				changed.identifiers, changed.former = slices.Concat(changed.identifiers, other.identifiers), slices.Concat(changed.former, other.former)
				topics = slices.DeleteFunc(topics, func(x *topic) bool { return x == other })
			case draw < 65:
				changed.identifiers = slices.Concat(changed.identifiers, []string{id})
			case len(changed.identifiers) > 1 && changed.second < second:
				changed.identifiers, changed.former = changed.identifiers[1:], append(changed.former, changed.identifiers[0])
			}
			changed.second = second
			r.PutTopicAt(changed.identifiers, changed.former, id, past.Add(time.Duration(second)*time.Second))
			t.Log(second, changed.identifiers)

			switch random.IntN(30) {
			case 0:
				r.failFragments()
			case 1:
				r.Intercept(nil)
			case 2:
				r.restart()
			case 3, 4, 5:
				_, _ = r.poll() // it may fail
				t.Log("a poll")
			}
		}
		r.Intercept(nil)
		r.restart()
		r.settle()
		var want []string
		for _, topic := range topics {
			want = append(want, strings.Join(topic.identifiers, " "))
		}
		sdtest.Expect(t, "the topics", r.topics(), slices.Sorted(slices.Values(want)))
	})
}

func (r *rig) failFragments() {
	r.answer(answers{"/fragment": reply(http.StatusInternalServerError, "")})
}

func (r *rig) putTopic(second int, identifiers, former string) {
	r.PutTopicAt(strings.Fields(identifiers), strings.Fields(former), "a name", past.Add(time.Duration(second)*time.Second))
}

// The identifier comes back with its old content, so the log does not show that it has.
func TestAFailingTopicSparesAnIdentifierThatCameBack(t *testing.T) {
	together(t, map[string]bool{"with no restart": false, "after a restart": true}, func(t *testing.T, restart bool) {
		r := newRig(t, sdtest.SourceOptions{})
		r.cfg.Overlap = time.Second
		r.putTopic(0, a, "")
		r.putTopic(0, b, "")
		r.settle()
		r.answer(answers{a: reply(http.StatusInternalServerError, "")})
		r.putTopic(1, a+" "+b, "")
		r.putTopic(2, a, b)
		r.failing(a)
		r.putTopic(3, b, "")
		r.putTopic(60, c, "")
		r.until("the cursor to pass it", func() bool { return r.cursor().After(past.Add(59 * time.Second)) })
		if restart {
			r.restart()
		}
		r.Intercept(nil)
		r.poller.Retry()
		r.settle()
		sdtest.Expect(t, "the topics", r.topics(), []string{a, b, c})
	})
}

// A record may outlast its removal, as when the disk fills at that moment.
func TestAnOldFailureTakesNoIdentifierFromATopic(t *testing.T) {
	together(t, map[string]bool{"that has been logged since": false, "that is failing too": true}, func(t *testing.T, stillFailing bool) {
		for _, ids := range [][2]string{{a, b}, {b, a}, {a, c}, {c, b}} { // records are listed in any order
			r, merged := newRig(t, sdtest.SourceOptions{}), ids[0]+" "+ids[1]
			r.failFragments()
			r.putTopic(0, ids[0], "")
			r.failing(ids[0])
			records, err := r.store.Failing(t.Context(), collection)
			r.must(err)
			r.putTopic(1, merged, "")
			if !stillFailing {
				r.Intercept(nil)
			}
			r.poller.Retry()
			r.until("the record's removal", func() bool {
				now, err := r.store.Failing(t.Context(), collection)
				return err == nil && (len(now) == 0 || now[0].Key != records[0].Key)
			})

			old := records[0]
			r.must(r.store.SaveFailing(t.Context(), collection, &state.Failing{Key: old.Key, Source: old.Source, Links: old.Links, Reason: old.Reason}))
			r.Intercept(nil)
			r.restart()
			r.settle()
			sdtest.Expect(t, "the topics", r.topics(), []string{merged})
		}
	})
}

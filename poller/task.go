package poller

import (
	"cmp"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/reconcile"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

// task is a resource that is yet to be fetched for good.
type task struct {
	order   int
	links   []state.Link
	earlier map[bridge.Key]state.Link // the last entry with each identifier that it has dropped
	ids     []bridge.Key              // under which the task is found

	// entries are those that the task stands for and that are not stored anywhere.
	// oldest is their earliest date.
	entries keySet
	oldest  time.Time

	due      time.Time
	final    time.Time // a fetch that starts after this sees every change that was listed
	dated    time.Time // by our clock, when the listed change says that it was made
	changed  time.Time // and the latest that it can have been
	rechecks int       // fetches since then that may have come from a cache
	shown    bool      // one of them brought something new
	walk     int       // the last that listed it
	version  int       // counts listings, to tell a fetch that began before the last one
	guessed  bool      // it was made from one page, and the walk has yet to end
	fetching bool
	fetched  bool // since the last listing

	failures int
	reason   string
	records  []*state.Failing
	stored   bool // the last of the records has the present links
	outdated bool // they claim an identifier that is in use again
}

func (t *task) resource() string { return t.links[0].Identifiers[0].IRI }

// taskSet holds at most one task per identifier, so a resource is never fetched twice at
// once, and its states reach the log in order.
type taskSet struct {
	all     map[*task]bool
	byID    map[bridge.Key]*task
	dropped map[bridge.Key]*task
	added   int
	walks   int
}

func newTaskSet() taskSet {
	return taskSet{all: map[*task]bool{}, byID: map[bridge.Key]*task{}, dropped: map[bridge.Key]*task{}}
}

func (ts *taskSet) find(links []state.Link) *task {
	for _, id := range links[0].Identifiers {
		if t := ts.byID[id.Key()]; t != nil {
			return t
		}
	}
	return nil
}

// add returns the task of a resource, with these links in place of any it had.
func (ts *taskSet) add(links []state.Link) *task {
	t := ts.find(links)
	if t == nil {
		ts.added++
		t = &task{order: ts.added}
		ts.all[t] = true
	}
	ts.unindex(t)
	replaced := t.links
	t.links, t.ids, t.stored = links, nil, false
	for _, id := range links[0].Identifiers {
		if other := ts.byID[id.Key()]; other != nil && other != t {
			replaced = slices.Concat(replaced, ts.merge(other, t))
		}
		t.ids, ts.byID[id.Key()] = append(t.ids, id.Key()), t
		ts.forget(id.Key())
	}
	for _, link := range replaced {
		ts.remember(t, link)
	}
	return t
}

// merge has the fetch of a topic give way to that of a newer entry, which is about the same. It
// returns the entries that the other task was made from.
func (ts *taskSet) merge(other, into *task) (links []state.Link) {
	links = slices.Concat(other.links, other.earlierLinks())
	ts.remove(other)
	into.records = append(other.records, into.records...)
	for _, key := range other.entries.all() {
		into.take(source.Entry{Key: key, Updated: other.oldest})
	}
	return links
}

func (t *task) take(e source.Entry) {
	if t.entries.size() == 0 || e.Updated.Before(t.oldest) {
		t.oldest = e.Updated
	}
	t.entries.add(e.Key)
}

// release returns the task's entries, for which it no longer answers.
func (t *task) release() []bridge.Key {
	keys := t.entries.all()
	t.entries = keySet{}
	return keys
}

func (ts *taskSet) remove(t *task) {
	ts.unindex(t)
	delete(ts.all, t)
	for id := range t.earlier {
		ts.forget(id)
	}
}

func (ts *taskSet) unindex(t *task) {
	for _, id := range t.ids {
		delete(ts.byID, id)
	}
}

// due returns the tasks to start now, in the order in which they were listed. Those of the newest walk
// go first, so that a change does not wait behind thousands that fail.
func (ts *taskSet) due(now time.Time) (fresh, retries []*task) {
	for t := range ts.all {
		switch {
		case t.fetching || t.due.After(now):
		case t.failures == 0:
			fresh = append(fresh, t)
		default:
			retries = append(retries, t)
		}
	}
	slices.SortFunc(fresh, func(a, b *task) int { return cmp.Or(b.walk-a.walk, a.order-b.order) })
	slices.SortFunc(retries, func(a, b *task) int { return a.due.Compare(b.due) })
	return fresh, retries
}

// oldestUnfinished returns the date of the oldest entry that only a task remembers, or nil.
func (ts *taskSet) oldestUnfinished() (oldest *time.Time) {
	for t := range ts.all {
		if t.entries.size() > 0 && (oldest == nil || t.oldest.Before(*oldest)) {
			oldest = &t.oldest
		}
	}
	return oldest
}

func (ts *taskSet) anyUnfetched() bool {
	for t := range ts.all {
		if !t.fetched && t.failures == 0 {
			return true
		}
	}
	return false
}

// schedule has a changed resource fetched now and, if another change may yet be given the
// same timestamp, once more when that can no longer happen.
func (ts *taskSet) schedule(c *source.Change, d source.Dates) *task {
	for i := range c.Links {
		// A date in the future would shield the resource from every snapshot.
		if l := &c.Links[i]; l.Updated.IsZero() || l.Updated.After(d.Now.Add(time.Second)) {
			l.Updated = d.Now
		}
	}
	t := ts.add(c.Links)
	ts.inherit(t, c.Earlier)
	t.version++
	t.due, t.fetched, t.rechecks, t.shown, t.walk = time.Time{}, false, 0, false, ts.walks
	for _, e := range c.Entries {
		stated, least := d.Ago(e.Updated)
		t.dated, t.changed = later(t.dated, time.Now().Add(-stated)), later(t.changed, time.Now().Add(-least))
		t.take(e)
		if !d.Settled(e.Updated) {
			t.final = time.Now().Add(source.SettleAfter)
		}
	}
	return t
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// dueBy returns when the next task is to start, or latest if that is sooner.
func (ts *taskSet) dueBy(latest time.Time) time.Time {
	for t := range ts.all {
		if t.due.Before(latest) {
			latest = t.due
		}
	}
	return latest
}

// failing returns the tasks that have failed, in the order in which they were listed.
func (ts *taskSet) failing() []*task {
	var failing []*task
	for t := range ts.all {
		if t.failures > 0 {
			failing = append(failing, t)
		}
	}
	slices.SortFunc(failing, func(a, b *task) int { return a.order - b.order })
	return failing
}

func (ts *taskSet) retryNow() {
	for _, t := range ts.failing() {
		t.due = time.Time{}
	}
}

// refetchNewer returns the resources whose tasks may bring a later state than a snapshot's.
func (ts *taskSet) refetchNewer(taken time.Time) reconcile.Newer {
	newer := reconcile.Newer{}
	for t := range ts.all {
		if t.fetching {
			t.version++ // what it brings may be older than the snapshot, so it is fetched again
		}
		if t.fetching || t.links[0].Updated.After(taken) {
			newer.Add(t.links[0].Identifiers)
		}
	}
	return newer
}

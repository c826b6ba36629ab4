package pusher

import (
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
)

// envelope is what a request is taken to add to its entries, beside their prefix.
const envelope = 600

// batch is what one request holds.
type batch struct {
	entries []*entry
	retry   *reject // if the one entry is a fragment that was rejected before
}

// queue is the next batch, while it fills.
type queue struct {
	entries  []*entry
	byID     map[bridge.Key]*entry
	bytes    int
	opened   time.Time // when its first entry was logged, so that a retry does not wait anew
	next     *entry    // read, and found not to fit
	expected int       // entries, going by the last batch
}

// fits reports whether e may join the batch. Any entry may go alone.
func (q *queue) fits(e *entry, maxBytes int) bool {
	if len(q.entries) == 0 {
		return true
	}
	first := q.entries[0]
	return e.unfit == nil && first.unfit == nil && e.Prefix == first.Prefix && envelope+len(e.Prefix)+q.bytes+e.encoded.size() <= maxBytes
}

// add puts e last, in place of any earlier state of its resource.
func (q *queue) add(e *entry) {
	if len(q.entries) == 0 {
		q.entries, q.byID, q.opened = make([]*entry, 0, q.expected), make(map[bridge.Key]*entry, q.expected), time.Now()
		if e.Position.Logged.Before(q.opened) { // another replica's clock may be ahead
			q.opened = e.Position.Logged
		}
	}
	for _, key := range e.keys {
		q.remove(key)
		q.byID[key] = e
	}
	q.entries, q.bytes = append(q.entries, e), q.bytes+e.encoded.size()
}

// remove takes out the entry that has an identifier, if any does.
func (q *queue) remove(id bridge.Key) {
	e := q.byID[id]
	if e == nil {
		return
	}
	if i := slices.Index(q.entries, e); i >= 0 {
		q.entries, q.bytes = slices.Delete(q.entries, i, i+1), q.bytes-e.encoded.size()
	}
}

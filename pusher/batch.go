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

func (b batch) stage() stage {
	if b.retry == nil {
		return notRejected
	}
	return b.retry.stage
}

// queue is the next batch, while it fills.
type queue struct {
	entries []*entry
	byID    map[bridge.Key]*entry
	bytes   int
	opened  time.Time // when its first entry was logged, so that a retry does not wait anew
	next    *entry    // read, and found not to fit
}

// fits reports whether e may join the batch. Any entry may go alone.
func (q *queue) fits(e *entry, maxBytes int) bool {
	if len(q.entries) == 0 {
		return true
	}
	first := q.entries[0]
	return e.unfit == nil && first.unfit == nil && e.Prefix == first.Prefix && envelope+len(e.Prefix)+q.bytes+len(e.encoded) <= maxBytes
}

// add puts e last, in place of any earlier state of its resource.
func (q *queue) add(e *entry) {
	if len(q.entries) == 0 {
		q.byID, q.opened = map[bridge.Key]*entry{}, time.Now()
		if e.Position.Logged.Before(q.opened) { // another replica's clock may be ahead
			q.opened = e.Position.Logged
		}
	}
	for _, id := range e.Identifiers {
		key := id.Key()
		if older := q.byID[key]; older != nil {
			q.remove(older)
		}
		q.byID[key] = e
	}
	q.entries, q.bytes = append(q.entries, e), q.bytes+len(e.encoded)
}

func (q *queue) remove(e *entry) {
	if i := slices.Index(q.entries, e); i >= 0 {
		q.entries, q.bytes = slices.Delete(q.entries, i, i+1), q.bytes-len(e.encoded)
	}
}

// size decides how large the next batch may be. It bisects a batch that is refused, so that
// the entry at fault ends up alone.
type size struct {
	entries, bytes int

	maxEntries int
	until      uint64 // entries stays low until this sequence has been handled
}

func newSize(entries, bytes int) size {
	return size{entries: entries, bytes: bytes, maxEntries: entries}
}

// after returns the size that follows a request, when all up to a sequence has been handled.
func (s size) after(b batch, o outcome, handled uint64) size {
	switch {
	case o.verdict == accepted && handled >= s.until:
		s.entries = s.maxEntries
	case o.verdict == tooLarge:
		s.bytes = o.size / 2
	// An entry that was rejected without being named went alone, and so does the next.
	case o.verdict == refused, o.verdict == rejected && o.id == "" && b.retry == nil:
		s.entries, s.until = (len(b.entries)+1)/2, b.entries[len(b.entries)-1].Position.Sequence
	}
	return s
}

package pusher

import (
	"context"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
)

// envelope is what a request is taken to add to its entries, beside their prefix.
const envelope = 600

// entry is a fragment in the subscriber's format.
type entry struct {
	*bridge.Fragment
	encoded []byte
	unfit   error // why the format cannot carry it
}

// batch is what one request holds.
type batch struct {
	entries []*entry
	retry   *aside // if the one entry is a fragment that was set aside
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

// choose returns what to send now, which may be nothing.
func (s *session) choose(ctx context.Context) (batch, error) {
	if a := s.aside.due(time.Now()); a != nil {
		return s.recall(ctx, a)
	}
	ready, err := s.fill(ctx)
	s.aside.hadTurn = false
	switch {
	case err != nil:
		return batch{}, err
	case ready:
		return batch{entries: s.queue.entries}, nil
	case len(s.queue.entries) > 0:
		return batch{}, nil
	}
	// With nothing else to send, only a suspect can show that an outage is over.
	if a := s.aside.probe(time.Now()); a != nil {
		return s.recall(ctx, a)
	}
	if !s.aside.hasSuspect() {
		s.trouble = nil // what failed is parked, replaced or given up
	}
	return batch{}, nil
}

// fill reads the log into the queue, and reports whether that should be sent now.
func (s *session) fill(ctx context.Context) (ready bool, err error) {
	q := &s.queue
	s.reading = true
	for len(q.entries) < min(s.search.entries, s.format.maxEntries()) {
		if q.next == nil {
			if q.next, err = s.read(ctx); q.next == nil {
				if len(q.entries) == 0 && err == nil {
					s.passQueue()
				}
				return len(q.entries) > 0 && time.Since(q.opened) >= s.cfg.Wait, err
			}
		}
		if !q.fits(q.next, s.search.bytes) {
			break
		}
		q.add(q.next)
		q.next = nil
	}
	return true, nil
}

// read returns the next fragment that is not already set aside, or nil at the log's end.
func (s *session) read(ctx context.Context) (*entry, error) {
	for {
		f, err := s.reader.Next(ctx, s.patience())
		if f == nil {
			return nil, err
		}
		a := s.aside.of(f)
		if a != nil && a.Position.Sequence >= f.Position.Sequence {
			continue
		}
		if a != nil {
			// The checkpoint has yet to pass this newer state, so nothing is lost.
			if err := s.release(ctx, a); err != nil {
				return nil, err
			}
		}
		return s.encode(f), nil
	}
}

func (p *Pusher) encode(f *bridge.Fragment) *entry {
	e := &entry{Fragment: f}
	e.encoded, e.unfit = p.format.entry(f)
	return e
}

// patience returns how long to wait at the log's end.
func (s *session) patience() time.Duration {
	if len(s.queue.entries) > 0 {
		return min(glance, s.cfg.Wait-time.Since(s.queue.opened))
	}
	if s.aside.waiting(time.Now()) {
		return peek
	}
	return glance
}

// passQueue counts the queue as handled, and keeps the entry that did not fit.
func (s *session) passQueue() {
	s.handled, s.queue = s.reader.Position(), queue{next: s.queue.next}
	if s.queue.next != nil {
		s.handled = s.queue.next.Position.Before()
	}
}

package pusher

import (
	"context"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/retry"
)

const (
	// idleWait is how long a round waits for the log, and so how soon an idle pusher can stop.
	idleWait = 500 * time.Millisecond
	// shortWait takes its place when a rejected fragment is due. With no wait at all, a reader
	// would not notice new changes.
	shortWait = 2 * time.Millisecond

	// A subscriber that is further behind than this is unlikely to be where another is.
	maxFollowing = 2000
)

// batcher reads the log, and encodes what it reads into the next batch.
type batcher struct {
	cfg    *Config
	log    *bridge.Log
	format format
	wait   time.Duration // for a batch to fill
	idle   time.Duration // for the log, in one round

	// Every fragment up to handled has been accepted or replaced, or is among the rejects. The reader has gone
	// on from there to fill the queue.
	handled bridge.Position
	reader  *bridge.Reader
	reading bool // the reader has been used, so it knows what lies ahead
	queue   queue
	yields  bool // something else waits for its turn

	sent time.Time     // the last batch
	gap  time.Duration // that is left after it, unless the next is full

	withheld uint64 // the sequence up to which no deletion is sent

	// synced is a sequence at which the subscriber is known to have lacked nothing.
	synced uint64
}

// fill reads the log into the queue, and reports whether that should be sent now.
func (b *batcher) fill(ctx context.Context, most int, rejects *rejects) (ready bool, err error) {
	q := &b.queue
	if rest := b.gap - time.Since(b.sent); rest > 0 && len(q.entries) == 0 && b.reading && b.reader.Pending() < uint64(most) && q.next == nil {
		if err := retry.Sleep(ctx, rest); err != nil {
			return false, err
		}
	}
	b.reading = true
	for len(q.entries) < most {
		if q.next == nil {
			q.next, err = b.read(ctx, rejects)
		}
		if q.next == nil {
			if len(q.entries) == 0 && err == nil {
				b.pass()
			}
			return len(q.entries) > 0 && time.Since(q.opened) >= b.wait, err
		}
		if !q.fits(q.next, b.cfg.MaxBytes) {
			break
		}
		q.add(q.next)
		q.next = nil
	}
	return true, nil
}

// yield has the batcher wait only a moment for the log, or again as long as it takes.
func (b *batcher) yield(yields bool) { b.yields = yields }

func (b *batcher) withholdDeletions(through uint64) { b.withheld = max(b.withheld, through) }

// noteSynced takes in that the subscriber lacks nothing.
func (b *batcher) noteSynced() { b.synced = b.handled.Sequence }

// sending notes a request that is about to be made.
func (b *batcher) sending() {
	now := time.Now()
	b.sent, b.gap = now, busyPushers.sent(now, b.sent)
}

func (b *batcher) isAlone() bool { return b.gap == 0 && !b.sent.IsZero() }

// read returns the next fragment that is not among the rejects, or nil at the log's end.
func (b *batcher) read(ctx context.Context, rejects *rejects) (*entry, error) {
	for {
		f, err := b.reader.Next(ctx, 0)
		if f == nil && err == nil {
			f, err = b.reader.Next(ctx, b.maxWait(rejects))
		}
		if f == nil {
			return nil, err
		}
		if f.Deleted && f.Position.Sequence <= b.withheld {
			continue
		}
		if held, err := rejects.holds(ctx, f); err != nil {
			return nil, err
		} else if !held {
			return b.encode(f), nil
		}
		// It may be sent before the queue, so what it replaces must not follow.
		for _, id := range f.Identifiers {
			b.queue.remove(id.Key())
		}
		if len(b.queue.entries) == 0 {
			b.handled = f.Position
		}
	}
}

// maxWait returns how long to wait at the log's end.
func (b *batcher) maxWait(rejects *rejects) time.Duration {
	wait := b.idle
	if len(b.queue.entries) > 0 {
		wait = min(wait, b.wait-time.Since(b.queue.opened))
	} else if rejects.anyDue(time.Now()) {
		wait = shortWait
	}
	if b.yields {
		return min(wait, shortWait)
	}
	return wait
}

// encode names a fragment by its former identifiers too, if the subscriber may know no others.
func (b *batcher) encode(f *bridge.Fragment) *entry {
	f.Former = slices.DeleteFunc(f.Former, func(former fragment.Former) bool { return former.Until <= b.synced })
	if len(f.Former) > 0 || b.isAlone() || b.reader.Pending() > maxFollowing {
		return encode(b.format, f)
	}
	return sharedEntries.encode(b.cfg, b.format, f)
}

// pass counts the queue as handled, and keeps the entry that did not fit.
func (b *batcher) pass() {
	b.handled, b.queue = b.reader.Position(), queue{next: b.queue.next, expected: len(b.queue.entries)}
	if b.queue.next != nil {
		b.handled = b.queue.next.Position.Before()
	}
}

// reread forgets what was read and not handled. So a subscriber that fails holds no
// memory, and is next sent the newest state of each resource.
func (b *batcher) reread() {
	b.reader.Close()
	b.reader, b.reading, b.queue = b.log.SharedReader(b.handled), false, queue{}
}

// skipTo is reread, but from a position if that lies ahead.
func (b *batcher) skipTo(p bridge.Position) {
	if p.Sequence > b.handled.Sequence {
		b.handled = p
	}
	b.reread()
}

// rewindTo is reread, but from a position if that lies behind.
func (b *batcher) rewindTo(p bridge.Position) {
	if p.Sequence < b.handled.Sequence {
		b.handled = p
	}
	b.reread()
}

func (b *batcher) show(r *report) {
	q := &b.queue
	r.log, r.handled, r.read = b.log, b.handled, time.Time{}
	if b.reading {
		r.read = time.Now()
	}
	r.ahead = bridge.Backlog{Count: uint64(len(q.entries)) + b.reader.Pending()}
	if q.next != nil {
		r.ahead.Count++
	}
	switch {
	case len(q.entries) > 0:
		r.ahead.Oldest = q.entries[0].Position.Logged
	case r.ahead.Count > 0:
		r.ahead.Oldest = b.reader.Position().Logged
	}
}

package bridge

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"
)

// Reader reads the newest fragment of each resource, in the order in which they were logged.
// It holds nothing on the server. It is not safe for concurrent use.
type Reader struct {
	log         *Log
	headersOnly bool
	shared      bool
	position    Position

	index  *index    // nil until the first read, and after a failure
	at     uint64    // the position, in the stream
	damage *Position // the log's last, when reading began

	// The two pages after this one are read while it is used.
	page, ahead *page
	further     *furtherPage
}

// furtherPage is a page that cannot be started until the one before is in.
type furtherPage struct {
	started chan *page // nil if there is none
	dropped atomic.Bool
}

// Reader returns a reader of what was logged after a position. Close it after use.
func (l *Log) Reader(after Position) *Reader {
	return &Reader{log: l, position: after}
}

// SharedReader returns a Reader that does not copy a fragment's Body. Do not change it.
func (l *Log) SharedReader(after Position) *Reader {
	return &Reader{log: l, position: after, shared: true}
}

// Headers returns a Reader whose fragments have no Body.
func (l *Log) Headers(after Position) *Reader {
	return &Reader{log: l, position: after, headersOnly: true}
}

// Position returns the position of the last message read, control messages included.
func (r *Reader) Position() Position { return r.position }

// Pending returns the number of fragments that are known to be unread.
func (r *Reader) Pending() uint64 {
	if r.index == nil {
		return 0
	}
	return locked(r.log, func() uint64 { return r.index.countAfter(r.at) })
}

// Next returns the next fragment. At the log's end it waits up to wait for one, and
// then returns nil. With no wait, the end is where Pending puts it. It returns ErrLost
// if the log no longer continues from here.
func (r *Reader) Next(ctx context.Context, wait time.Duration) (*Fragment, error) {
	l := r.log
	for deadline := (time.Time{}); ctx.Err() == nil; {
		if !l.isCurrent(r.index) {
			if err := r.open(ctx); err != nil {
				return nil, fmt.Errorf("read log %s: %w", l.name, err)
			}
		}
		l.mu.RLock()
		current, next, end, changed := r.index == l.index, r.index.liveAfter(r.at), r.index.End, l.changed
		l.mu.RUnlock()
		switch {
		case !current:
		case next != 0:
			if f, err := r.read(ctx, next); f != nil || err != nil {
				return f, err
			}
		default:
			if end.Sequence > r.at {
				r.position, r.at = end, end.Sequence
			}
			r.dropPages()
			if deadline.IsZero() {
				deadline = time.Now().Add(wait)
			}
			if !time.Now().Before(deadline) {
				return nil, nil
			}
			select {
			case <-changed:
			case <-time.After(time.Until(deadline)):
			case <-ctx.Done():
			}
		}
	}
	return nil, ctx.Err()
}

func (r *Reader) open(ctx context.Context) error {
	r.Close()
	x, err := r.log.verify(ctx, r.position)
	if err != nil {
		return err
	}
	r.log.mu.RLock()
	defer r.log.mu.RUnlock()
	before := r.damage
	r.index, r.at, r.damage = x, x.inStream(r.position.Sequence), new(x.Marks.Damage)
	if before != nil && before.Sequence != r.damage.Sequence {
		return damageError(x.Marks.Loss) // what has been read so far is not part of a whole
	}
	return nil
}

type damageError string

func (e damageError) Error() string        { return string(e) }
func (e damageError) Is(target error) bool { return target == ErrLost }

// read returns nil if the fragment has been replaced meanwhile.
func (r *Reader) read(ctx context.Context, sequence uint64) (*Fragment, error) {
	l := r.log
	m, err := r.fromPages(ctx, sequence)
	if m == nil && err == nil {
		m, err = l.load(ctx, r.index, sequence)
	}
	if err != nil {
		r.Close()
		return nil, fmt.Errorf("read log %s: %w", l.name, err)
	} else if m == nil || !l.isCurrent(r.index) {
		return nil, nil
	}
	f := l.fragmentOf(r.index, m, !r.headersOnly && !r.shared)
	if r.shared && len(m.Body) > 0 {
		f.Body = slices.Clip(m.Body)
	}
	r.position, r.at = f.Position, sequence
	return f, nil
}

// fromPages returns nil if the message is better got by itself.
func (r *Reader) fromPages(ctx context.Context, sequence uint64) (*message, error) {
	l := r.log
	if !r.page.serves(sequence, r.headersOnly) {
		switch {
		case l.cache.fromTail(sequence) != nil || r.ahead == nil && r.Pending() <= maxGets:
			return nil, nil
		case r.ahead.serves(sequence, r.headersOnly):
			r.page, r.ahead = r.ahead, nil
		default:
			r.dropPages()
			r.page = l.page(sequence, firstPage, r.headersOnly)
		}
	}
	select {
	case <-r.page.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	messages := r.page.messages
	i, found := find(messages, sequence)
	if !found {
		return nil, r.page.err
	}
	// Whoever wants no more than a first page is not read ahead for.
	if r.ahead == nil && (len(messages) != firstPage || i == firstPage-1) {
		r.readAhead()
	}
	return messages[i], nil
}

// readAhead starts on the next page, and on the one after as soon as that is in. So reading goes
// on while the caller is busy with something else.
func (r *Reader) readAhead() {
	if r.further != nil {
		r.ahead, r.further = <-r.further.started, nil // it follows r.page, which is in
	} else {
		r.ahead = r.log.pageAfter(r.index, r.page, r.headersOnly)
	}
	if r.ahead == nil {
		return
	}
	x, ahead, further := r.index, r.ahead, &furtherPage{started: make(chan *page, 1)}
	r.further = further
	go func() {
		<-ahead.done
		if !further.dropped.Load() {
			further.started <- r.log.pageAfter(x, ahead, r.headersOnly)
		}
	}()
}

// pageAfter starts on the page that follows one, or returns nil if none is needed.
func (l *Log) pageAfter(x *index, p *page, headersOnly bool) *page {
	if len(p.messages) == 0 {
		return nil
	}
	next := locked(l, func() uint64 { return x.liveAfter(p.messages[len(p.messages)-1].sequence) })
	if next == 0 || l.cache.fromTail(next) != nil {
		return nil
	}
	return l.page(next, maxPage, headersOnly)
}

// Close frees what the reader has read ahead. It may read again.
func (r *Reader) Close() {
	r.index = nil
	r.dropPages()
}

func (r *Reader) dropPages() {
	if r.further != nil {
		r.further.dropped.Store(true)
	}
	r.page, r.ahead, r.further = nil, nil, nil
}

// fragmentOf returns a live message as a caller gets it.
func (l *Log) fragmentOf(x *index, m *message, withBody bool) *Fragment {
	f := m.fragment(l.id, withBody)
	if len(f.Former) > 0 {
		l.mu.RLock()
		defer l.mu.RUnlock()
		x.dropOwned(f)
	}
	return f
}

// Scan yields the fragments up to a position, in order and without their Body. One that is
// replaced meanwhile may be left out, since its new state lies beyond through.
func (l *Log) Scan(ctx context.Context, through Position) iter.Seq2[*Fragment, error] {
	return func(yield func(*Fragment, error) bool) {
		r := l.Headers(Position{})
		defer r.Close()
		for r.position.Sequence < through.Sequence {
			f, err := r.Next(ctx, 0)
			if err == nil && (f == nil || f.Position.Sequence > through.Sequence) || !yield(f, err) || err != nil {
				return
			}
		}
	}
}

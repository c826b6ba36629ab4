package bridge

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"
)

// checkEvery is how long a Reader believes silence before it asks whether all is well.
const checkEvery = 2 * time.Second

// Reader reads a log in order, with no gap. It is not safe for concurrent use.
//
// It does what an ordered consumer does, but verifies its position whenever it starts
// again. An ordered consumer would skip silently if the stream had been replaced.
type Reader struct {
	log         *Log
	headersOnly bool
	position    Position
	pending     uint64

	consumer   *consumer // nil until the first read, and after a failure
	delivered  uint64
	reconnects uint64
	heard      time.Time
}

// Reader returns a reader of what was logged after a position. Close it after use.
func (l *Log) Reader(after Position) *Reader {
	return &Reader{log: l, position: after}
}

// Headers returns a Reader whose fragments have no Body.
func (l *Log) Headers(after Position) *Reader {
	return &Reader{log: l, position: after, headersOnly: true}
}

// Position returns the position of the last message read, control messages included.
func (r *Reader) Position() Position { return r.position }

// Pending returns the number of messages that are known to be unread.
func (r *Reader) Pending() uint64 {
	if r.consumer == nil {
		return r.pending
	}
	// A message that was the log's last when it was sent knows of none that followed.
	return max(r.pending, uint64(len(r.consumer.deliveries)))
}

// Next returns the next fragment. At the log's end it waits up to wait for one, and
// then returns nil. With no wait, the end is where Pending puts it. It returns ErrLost
// if the log no longer continues from here.
func (r *Reader) Next(ctx context.Context, wait time.Duration) (*Fragment, error) {
	for deadline := time.Now().Add(wait); ; {
		m, err := r.next(ctx, deadline)
		if m == nil {
			return nil, err
		}
		if m.fragment != nil {
			return m.fragment, nil
		}
	}
}

// next returns the next message, or nil once the deadline has passed at the log's end.
func (r *Reader) next(ctx context.Context, deadline time.Time) (*message, error) {
	for restarts := 0; ctx.Err() == nil; {
		if r.consumer == nil {
			if err := r.open(ctx); err != nil {
				return nil, err
			}
		}
		wait := checkEvery / 4
		if r.Pending() == 0 {
			wait = min(wait, time.Until(deadline))
			if wait <= 0 {
				return nil, nil
			}
		}
		m, err := r.receive(ctx, wait)
		if m != nil {
			return m, nil
		}
		if err != nil && ctx.Err() == nil {
			r.Close()
			restarts++
			if restarts > 1 || errors.Is(err, ErrLost) {
				return nil, fmt.Errorf("read log %s: %w", r.log.name, r.log.conn.Explain(err))
			}
		}
	}
	return nil, ctx.Err()
}

func (r *Reader) open(ctx context.Context) (err error) {
	r.reconnects = r.log.conn.reconnects()
	if err := r.log.Verify(ctx, r.position); err != nil {
		return err
	}
	r.consumer, err = r.log.consume(ctx, r.position.Sequence, r.headersOnly)
	if err != nil {
		return fmt.Errorf("read log %s: %w", r.log.name, r.log.conn.Explain(err))
	}
	r.delivered, r.pending, r.heard = 0, r.consumer.CachedInfo().NumPending, time.Now()
	return nil
}

// receive returns nil and no error if nothing came in time.
func (r *Reader) receive(ctx context.Context, wait time.Duration) (*message, error) {
	d := r.consumer.take(ctx, wait)
	switch {
	case r.log.conn.reconnects() != r.reconnects:
		return nil, errBroken
	case d == nil:
		return nil, r.checkSilence(ctx)
	case d.err != nil:
		return nil, d.err
	}
	r.position, r.pending, r.delivered, r.heard = d.Position, d.pending, r.delivered+1, time.Now()
	return &d.message, nil
}

// checkSilence makes sure that no message comes because there is none.
func (r *Reader) checkSilence(ctx context.Context) error {
	if r.pending == 0 && time.Since(r.heard) < checkEvery {
		return nil
	}
	info, err := r.consumer.Info(ctx)
	if err != nil {
		return err
	}
	if info.Delivered.Consumer < r.delivered {
		return errBroken
	}
	r.pending = info.NumPending + info.Delivered.Consumer - r.delivered
	if r.pending != 0 {
		// A message may be on its way, but not for long.
		if time.Since(r.heard) > 3*checkEvery {
			return errBroken
		}
		return nil
	}
	r.heard = time.Now()
	if last, err := r.log.lastSequence(ctx); err != nil {
		return err
	} else if last < r.position.Sequence {
		return errBroken
	}
	return nil
}

// Close frees the reader's consumer. Reading again makes a new one.
func (r *Reader) Close() {
	if r.consumer != nil {
		r.consumer.stop()
		r.consumer = nil
	}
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

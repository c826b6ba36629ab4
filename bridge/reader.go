package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// prefetch is how many messages a Reader asks for at a time.
	prefetch = 1000
	// checkEvery is how long a Reader believes silence before it asks whether all is well.
	checkEvery = 2 * time.Second
)

var errBroken = errors.New("the consumer lost its place")

// Reader reads a log in order, with no gap. It is not safe for concurrent use.
//
// It does what an ordered consumer does, but verifies its position whenever it starts
// again. An ordered consumer would skip silently if the stream had been replaced.
type Reader struct {
	log         *Log
	headersOnly bool
	position    Position
	pending     uint64

	consumer   jetstream.Consumer // nil until the first read, and after a failure
	messages   jetstream.MessagesContext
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

// Pending returns the number of messages that were still unread at the last read.
func (r *Reader) Pending() uint64 { return r.pending }

// Next returns the next fragment. At the log's end it waits up to wait for one, and
// then returns nil. With no wait, the end is where it was at the last read. It returns
// ErrLost if the log no longer continues from here.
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
		if r.pending == 0 {
			if wait = min(wait, time.Until(deadline)); wait <= 0 {
				return nil, nil
			}
		}
		m, err := r.receive(ctx, wait)
		if m != nil {
			return m, nil
		}
		if err != nil && ctx.Err() == nil {
			r.Close()
			if restarts++; restarts > 1 || errors.Is(err, ErrLost) {
				return nil, fmt.Errorf("read log %s: %w", r.log.name, r.log.conn.Explain(err))
			}
		}
	}
	return nil, ctx.Err()
}

func (r *Reader) open(ctx context.Context) error {
	r.reconnects = r.log.conn.reconnects()
	if err := r.log.Verify(ctx, r.position); err != nil {
		return err
	}
	// A request that is given up still makes its consumer, which nobody would delete.
	consumer, err := r.log.stream.CreateConsumer(context.WithoutCancel(ctx), jetstream.ConsumerConfig{
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       r.position.Sequence + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		HeadersOnly:       r.headersOnly,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: time.Minute,
	})
	if err != nil {
		return fmt.Errorf("read log %s: %w", r.log.name, r.log.conn.Explain(err))
	}
	r.consumer, r.delivered, r.pending, r.heard = consumer, 0, consumer.CachedInfo().NumPending, time.Now()
	r.messages, err = consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(prefetch, int(r.log.MaxBody())+4096))
	if err != nil {
		r.Close()
	}
	return err
}

// receive returns nil and no error if nothing came in time.
func (r *Reader) receive(ctx context.Context, wait time.Duration) (*message, error) {
	// A context costs a tenth of a read, so it is watched only when nothing is on its way.
	bound := jetstream.NextMaxWait(wait)
	if r.pending == 0 {
		waiting, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		bound = jetstream.NextContext(waiting)
	}
	msg, err := r.messages.Next(bound)
	if r.log.conn.reconnects() != r.reconnects {
		return nil, errBroken
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout) {
		return nil, r.checkSilence(ctx)
	} else if err != nil {
		return nil, err
	}

	md, err := msg.Metadata()
	if err != nil || md.Sequence.Consumer != r.delivered+1 || md.Sequence.Stream <= r.position.Sequence {
		return nil, errBroken
	}
	m, err := r.log.decode(msg.Subject(), msg.Headers(), msg.Data(), md.Sequence.Stream)
	if err != nil {
		return nil, err
	}
	r.position, r.pending, r.delivered, r.heard = m.Position, md.NumPending, md.Sequence.Consumer, time.Now()
	return &m, nil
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
	if r.pending = info.NumPending + info.Delivered.Consumer - r.delivered; r.pending != 0 {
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
	if r.messages != nil {
		r.messages.Stop()
	}
	if r.consumer != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		// If this fails, the server removes the consumer once it has been idle.
		_ = r.log.stream.DeleteConsumer(ctx, r.consumer.CachedInfo().Name)
	}
	r.consumer, r.messages = nil, nil
}

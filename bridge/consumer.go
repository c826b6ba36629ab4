package bridge

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
)

// A consumer asks the server for prefetch messages at a time, and keeps up to readAhead
// decoded. So one batch is read while the one before is sent.
const (
	prefetch       = 500
	readAhead      = 1000
	readAheadBytes = 2 << 20
)

var errBroken = errors.New("the consumer lost its place")

// consumer is a JetStream consumer, read in the background. It is of no use after an error.
type consumer struct {
	jetstream.Consumer
	deliveries chan *delivery
	room       *semaphore.Weighted // bytes in deliveries
	stop       func()
}

// delivery is the next message, or why there is none.
type delivery struct {
	message
	pending uint64 // the messages after it, when it was sent
	weight  int64
	err     error
}

func (l *Log) consume(ctx context.Context, after uint64, headersOnly bool) (*consumer, error) {
	// A request that is given up still makes its consumer, which nobody would delete.
	ctx = context.WithoutCancel(ctx)
	made, err := l.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       after + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		HeadersOnly:       headersOnly,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: time.Minute,
	})
	if err != nil {
		return nil, err
	}
	messages, err := made.Messages(jetstream.PullMaxMessagesWithBytesLimit(prefetch, int(l.MaxBody())+4096))
	if err != nil {
		return nil, err
	}
	running, cancel := context.WithCancel(ctx)
	c := &consumer{made, make(chan *delivery, readAhead), semaphore.NewWeighted(readAheadBytes), func() {
		cancel()
		messages.Stop()
		deleting, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = l.stream.DeleteConsumer(deleting, made.CachedInfo().Name) // or else the server does so once it is idle
	}}
	go c.pump(running, l, messages, after)
	return c, nil
}

func (c *consumer) pump(ctx context.Context, l *Log, messages jetstream.MessagesContext, after uint64) {
	number := uint64(0)
	for msg, err := range each(ctx, messages) {
		number++
		d := &delivery{err: err}
		if err == nil {
			d = l.receive(msg, number, after)
		}
		if c.room.Acquire(ctx, d.weight) != nil {
			return
		}
		select {
		case c.deliveries <- d:
		case <-ctx.Done():
			return
		}
		after = d.Sequence
		if d.err != nil {
			return
		}
	}
}

// each yields what Next gives. Next does not ask for more while an earlier request is still
// being sent, and looks again only when it is called again. So no call may wait for long.
func each(ctx context.Context, messages jetstream.MessagesContext) iter.Seq2[jetstream.Msg, error] {
	return func(yield func(jetstream.Msg, error) bool) {
		for more := true; more && ctx.Err() == nil; {
			waiting, cancel := context.WithTimeout(ctx, checkEvery/4)
			for bound := jetstream.NextContext(waiting); more && waiting.Err() == nil; {
				if msg, err := messages.Next(bound); err == nil || waiting.Err() == nil {
					more = yield(msg, err)
				}
			}
			cancel()
		}
	}
}

// receive decodes a message, which must be the consumer's with this number, and come after a sequence.
func (l *Log) receive(msg jetstream.Msg, number, after uint64) *delivery {
	md, err := msg.Metadata()
	if err != nil || md.Sequence.Consumer != number || md.Sequence.Stream <= after {
		return &delivery{err: errBroken}
	}
	m, err := l.decode(msg.Subject(), msg.Headers(), msg.Data(), md.Sequence.Stream)
	return &delivery{m, md.NumPending, min(int64(len(msg.Data())+len(msg.Headers().Get(metaHeader))), readAheadBytes), err}
}

// take returns nil if nothing comes in time.
func (c *consumer) take(ctx context.Context, wait time.Duration) (d *delivery) {
	select {
	case d = <-c.deliveries: // without the cost of a timer
	default:
		select {
		case d = <-c.deliveries:
		case <-time.After(wait):
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	c.room.Release(d.weight)
	return d
}

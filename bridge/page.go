package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The stream is read a page at a time, each with a consumer of its own. So no consumer is held
// by a reader that waits, and none can lose its place.
const (
	firstPage    = 512 // messages; many readers want no more
	maxPage      = 4096
	pageBytes    = 2 << 20
	maxConsumers = 16 // of one connection, at once

	// maxGets is how many messages are got one by one sooner than a consumer is made.
	maxGets = 16
)

var errBroken = errors.New("NATS dropped messages on the way")

// getEach asks the leader for up to count messages from a sequence on, and reports whether they
// were the last.
func (l *Log) getEach(ctx context.Context, from uint64, count int) (messages []*message, atEnd bool, err error) {
	for size := 0; len(messages) < count && size < pageBytes; {
		m, err := l.atOrAfter(ctx, from)
		if m == nil {
			return messages, err == nil, err
		}
		messages, from, size = append(messages, m), m.sequence+1, size+m.size
	}
	return messages, false, nil
}

// pageFrom returns some messages from a sequence on, and none only at the stream's end.
func (l *Log) pageFrom(ctx context.Context, from uint64, headersOnly bool) ([]*message, error) {
	messages, _, err := l.consume(ctx, from, maxPage, headersOnly)
	if len(messages) == 0 && err == nil {
		messages, _, err = l.getEach(ctx, from, 1)
	}
	return messages, err
}

// consume is getEach in bulk, from any of the stream's servers. It returns no message if the first
// is larger than a page.
func (l *Log) consume(ctx context.Context, from uint64, count int, headersOnly bool) (messages []*message, atEnd bool, err error) {
	if err := l.conn.consumers.Acquire(ctx, 1); err != nil {
		return nil, false, err
	}
	defer l.conn.consumers.Release(1)

	// A request that is given up still makes its consumer, so the context does not end this one.
	stream := l.stream()
	consumer, err := stream.CreateConsumer(context.WithoutCancel(ctx), jetstream.ConsumerConfig{
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       from,
		AckPolicy:         jetstream.AckNonePolicy,
		HeadersOnly:       headersOnly,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: 2 * requestTimeout,
	})
	if codeOf(err) == tooManyConsumers {
		l.conn.warnOnce("NATS allows no further consumer, so logs are read slowly; raise the account's max_consumers")
		return l.getEach(ctx, from, count)
	} else if err != nil {
		return nil, false, l.conn.Explain(err)
	}
	info := consumer.CachedInfo()
	defer func() {
		deleting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = stream.DeleteConsumer(deleting, info.Name) // or else the server does so once it is idle
	}()
	if limit := info.Config.MaxRequestBatch; limit > 0 {
		count = min(count, limit)
	}
	messages, atEnd, err = l.pull(ctx, info.Name, count)
	return messages, atEnd, l.conn.Explain(err)
}

// pull makes one request of a consumer. The client's own calls bound either bytes or waiting.
func (l *Log) pull(ctx context.Context, consumer string, count int) (messages []*message, atEnd bool, err error) {
	nc, done, err := l.conn.forPage()
	if err != nil {
		return nil, false, err
	}
	defer done()
	replies := make(chan *nats.Msg, count+1)
	inbox, err := nc.ChanSubscribe(nc.NewInbox(), replies)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = inbox.Unsubscribe() }()
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"no_wait":true}`, count, pageBytes)
	if err := nc.PublishRequest(l.conn.apiPrefix()+"CONSUMER.MSG.NEXT."+l.streamName+"."+consumer, inbox.Subject, request); err != nil {
		return nil, false, err
	}

	timeout := time.After(requestTimeout)
	for len(messages) < count && !atEnd {
		select {
		case <-ctx.Done():
			return nil, false, ctx.Err()
		case <-timeout:
			if len(messages) == 0 {
				return nil, false, nats.ErrTimeout
			}
			return messages, false, nil
		case reply := <-replies:
			if reply.Reply == "" { // a status: there is no more, or no more that fits
				return messages, false, nil
			}
			md, err := reply.Metadata()
			if err != nil || md.Sequence.Consumer != uint64(len(messages)+1) {
				return nil, false, errBroken
			}
			m, err := l.decode(reply.Subject, reply.Header, reply.Data, md.Sequence.Stream)
			if err != nil {
				return nil, false, err
			}
			messages, atEnd = append(messages, m), md.NumPending == 0
		}
	}
	return messages, atEnd, nil
}

// forPage returns the client that a page should come by. Every answer on that client, such as a
// checkpoint's, waits behind the page. So it is one of its own where that costs no socket or login.
func (c *Conn) forPage() (nc *nats.Conn, done func(), err error) {
	if c.embedded == nil {
		return c.nc(), func() {}, nil
	}
	nc, err = nats.Connect("", nats.InProcessServer(c.embedded), nats.NoReconnect())
	return nc, nc.Close, err
}

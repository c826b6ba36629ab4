package bridge

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

// The bounds of one atomic batch. The server allows 1,000 messages.
const (
	maxBatch      = 1000
	maxBatchBytes = 16 << 20
	appendTimeout = 15 * time.Second

	// A fragment may retire a resource for each of its identifiers, all in one batch.
	maxIdentifiers = maxBatch - 1
)

// batch is the messages of one atomic append.
type batch struct {
	*Writer
	messages  []*nats.Msg
	fragments []*Fragment
	touched   map[Key]bool
	bytes     int
	logged    time.Time
}

// takes reports whether f may join the batch. The index knows only committed messages, so
// a fragment that depends on the open batch starts the next.
func (b *batch) takes(f *Fragment) bool {
	touches := b.index.touches(f)
	return len(b.messages)+len(touches) < maxBatch && b.bytes+len(f.Body) <= maxBatchBytes &&
		!slices.ContainsFunc(touches, func(key Key) bool { return b.touched[key] })
}

func (b *batch) addFragment(f *Fragment, retired []Key) {
	for _, key := range b.index.touches(f) {
		b.touched[key] = true
	}
	for _, key := range retired {
		b.add(key.String(), meta{Control: retiredControl})
	}
	f.InSnapshot = b.index.inSnapshot(f)
	b.fragments = append(b.fragments, f)
	b.add(f.Key().String(), meta{Fragment: f})
}

func (b *batch) add(subject string, m meta) {
	m.Logged = time.Now().UTC()
	if !m.Logged.After(b.logged) {
		m.Logged = b.logged.Add(1)
	}
	msg := b.log.encode(subject, m)
	b.messages, b.bytes, b.logged = append(b.messages, msg), b.bytes+msg.Size(), m.Logged
}

func (b *batch) commit(ctx context.Context) error {
	if len(b.messages) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	err := b.verify(ctx)
	if err != nil {
		return err
	}

	b.messages[0].Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(b.end.Sequence, 10))
	if len(b.messages) == 1 {
		_, err = b.log.conn.js.PublishMsg(ctx, b.messages[0]) // a batch costs milliseconds more
	} else {
		_, err = jetstreamext.PublishMsgBatch(ctx, b.log.conn.js, b.messages)
	}
	if err != nil {
		return fmt.Errorf("append to log %s: %w", b.log.name, b.log.conn.Explain(err))
	}

	for _, f := range b.fragments {
		b.index.put(f)
	}
	b.end.Sequence, b.end.Logged = b.end.Sequence+uint64(len(b.messages)), b.logged
	b.messages, b.fragments, b.bytes = nil, nil, 0
	clear(b.touched)
	return nil
}

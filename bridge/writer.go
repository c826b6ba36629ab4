package bridge

import (
	"context"
	"errors"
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
)

// ErrConflict means that another writer has appended to the log.
var ErrConflict = errors.New("another replica has written to the log")

// Writer appends to a log, on the condition that it has seen all that the log holds.
// It is not safe for concurrent use.
//
// After an error, call CatchUp before appending again, or drop the Writer.
type Writer struct {
	log   *Log
	index *index
	end   Position
}

// Writer reads the headers of the whole log, and returns a writer at its end.
func (l *Log) Writer(ctx context.Context) (*Writer, error) {
	w := &Writer{log: l, index: newIndex(), end: Position{Log: l.id}}
	return w, w.CatchUp(ctx)
}

// End returns the position of the last message that the writer knows of.
func (w *Writer) End() Position { return w.end }

// CatchUp reads what others have appended.
func (w *Writer) CatchUp(ctx context.Context) error {
	last, err := w.log.lastSequence(ctx)
	if err != nil {
		return err
	}
	r := &Reader{log: w.log, position: w.end, headersOnly: true}
	defer r.Close()
	for w.end.Sequence != last {
		m, err := r.next(ctx, time.Now().Add(checkEvery))
		switch {
		case err != nil:
			return err
		case m == nil:
			return w.skipRemovedTail(ctx, last)
		case m.fragment != nil:
			w.index.put(m.fragment)
		case m.control == retiredControl:
			w.index.remove(m.key)
		}
		w.end, last = m.Position, max(last, m.Sequence)
	}
	return nil
}

// skipRemovedTail moves to the log's last sequence if no message is left up to there,
// as after someone purged the stream.
func (w *Writer) skipRemovedTail(ctx context.Context, last uint64) error {
	if m, err := w.log.atOrAfter(ctx, w.end.Sequence+1); err != nil {
		return err
	} else if m != nil {
		return fmt.Errorf("read log %s: message %d does not arrive", w.log.name, m.Sequence)
	}
	w.end.Sequence = last
	return nil
}

// Fence makes every other writer's next append fail, and catches up with what they wrote.
func (w *Writer) Fence(ctx context.Context) error {
	for {
		err := w.control(ctx, fenceControl)
		if !errors.Is(err, ErrConflict) {
			return err
		}
		if err := w.CatchUp(ctx); err != nil {
			return err
		}
	}
}

// MarkLoaded records that the collection's first load is complete.
func (w *Writer) MarkLoaded(ctx context.Context) error { return w.control(ctx, loadedControl) }

func (w *Writer) control(ctx context.Context, name string) error {
	b := batch{Writer: w, logged: w.end.Logged}
	if err := b.add(name, meta{Control: name}); err != nil {
		return err
	}
	return b.commit(ctx)
}

// Confirm returns nil if the leader says that the writer is at the log's end.
func (w *Writer) Confirm(ctx context.Context) error {
	last, err := w.log.lastSequence(ctx)
	if err == nil && last != w.end.Sequence {
		return ErrConflict
	}
	return err
}

// Append logs, in order, the fragments that differ from what the log holds, and returns
// their number once they are on disk. Each must have passed Log.Check. After an error,
// some may have been logged.
func (w *Writer) Append(ctx context.Context, fragments []*Fragment) (appended int, err error) {
	b := batch{Writer: w, logged: w.end.Logged, touched: map[Key]bool{}}
	for _, f := range fragments {
		// The index knows only committed messages, so a fragment that depends on the
		// open batch starts the next.
		ids := keysOf(f.Identifiers)
		touches := append(w.index.sharing(ids), ids...)
		if len(b.messages)+len(touches) >= maxBatch || b.bytes+len(f.Body) > maxBatchBytes ||
			slices.ContainsFunc(touches, func(key Key) bool { return b.touched[key] }) {
			if err := b.commit(ctx); err != nil {
				return appended, err
			}
		}
		changed, retired := w.index.changes(f)
		if !changed {
			continue
		}
		if err := b.addFragment(f, retired); err != nil {
			return appended, err
		}
		for _, key := range touches {
			b.touched[key] = true
		}
		appended++
	}
	if len(b.messages) == 0 {
		// "Equal" holds only if the index is current.
		return appended, w.Confirm(ctx)
	}
	return appended, b.commit(ctx)
}

// batch is the messages of one atomic append.
type batch struct {
	*Writer
	messages  []*nats.Msg
	fragments []*Fragment
	touched   map[Key]bool
	bytes     int
	logged    time.Time
}

func (b *batch) addFragment(f *Fragment, retired []Key) error {
	for _, key := range retired {
		if err := b.add(key.String(), meta{Control: retiredControl}); err != nil {
			return err
		}
	}
	b.fragments = append(b.fragments, f)
	return b.add(f.Key().String(), meta{Fragment: f})
}

func (b *batch) add(subject string, m meta) error {
	if m.Logged = time.Now().UTC(); !m.Logged.After(b.logged) {
		m.Logged = b.logged.Add(1)
	}
	msg, err := b.log.encode(subject, m)
	if err != nil {
		return err
	}
	b.messages, b.bytes, b.logged = append(b.messages, msg), b.bytes+msg.Size(), m.Logged
	return nil
}

func (b *batch) commit(ctx context.Context) error {
	if len(b.messages) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()

	var err error
	b.messages[0].Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(b.end.Sequence, 10))
	if len(b.messages) == 1 {
		_, err = b.log.conn.js.PublishMsg(ctx, b.messages[0]) // a batch costs milliseconds more
	} else {
		_, err = jetstreamext.PublishMsgBatch(ctx, b.log.conn.js, b.messages)
	}
	if IsConflict(err) {
		return ErrConflict
	} else if err != nil {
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

// IsConflict reports whether NATS refused a write because its condition did not hold.
func IsConflict(err error) bool {
	const wrongSequence, wrongSequenceInFlight = 10071, 10164
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (api.ErrorCode == wrongSequence || api.ErrorCode == wrongSequenceInFlight)
}

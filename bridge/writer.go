package bridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sdgate/sdgate/fragment"
)

// ErrConflict means that someone else has written to a log, or a record, since it was read.
var ErrConflict = errors.New("another replica has written first")

// Writer appends to a log, on the condition that it has seen all that the log holds.
// It is not safe for concurrent use.
//
// After an error, call CatchUp before appending again, or drop the Writer.
type Writer struct {
	log   *Log
	index *index
	end   Position

	reconnects uint64 // of the connection, when end was last verified
}

// Writer reads the headers of the whole log, and returns a writer at its end.
func (l *Log) Writer(ctx context.Context) (*Writer, error) {
	w := &Writer{log: l, index: newIndex(), end: Position{Log: l.id}}
	return w, w.CatchUp(ctx)
}

// End returns the position of the last message that the writer knows of.
func (w *Writer) End() Position { return w.end }

// Resources returns the number of resources that are not deleted, as of End.
func (w *Writer) Resources() int { return w.index.live }

// verify looks for a rollback if the server may have restarted. Should the log have grown
// back to the same sequence, an append's condition would not show it.
func (w *Writer) verify(ctx context.Context) error {
	reconnects := w.log.conn.reconnects()
	if reconnects == w.reconnects {
		return nil
	}
	err := w.log.Verify(ctx, w.end)
	if err == nil {
		w.reconnects = reconnects
	}
	return err
}

// CatchUp reads what others have appended. After ErrLost, drop the Writer and its Log.
func (w *Writer) CatchUp(ctx context.Context) error {
	if err := w.verify(ctx); err != nil {
		return err
	}
	last, err := w.log.lastSequence(ctx)
	if err != nil {
		return err
	}
	r := w.log.Headers(w.end)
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
	b.add(name, meta{Control: name})
	return b.commit(ctx)
}

// Confirm returns nil if the leader says that the writer is at the log's end.
func (w *Writer) Confirm(ctx context.Context) error {
	if err := w.verify(ctx); err != nil {
		return err
	}
	last, err := w.log.lastSequence(ctx)
	if err == nil && last != w.end.Sequence {
		return ErrConflict
	}
	return err
}

// Append logs, in order, the fragments that differ from what the log holds, and returns
// their number once they are on disk. If one has no identifier, none is logged. After any
// other error some may have been, so use Log.Check on a fragment that may be too large.
func (w *Writer) Append(ctx context.Context, fragments []*Fragment) (appended int, err error) {
	for i, f := range fragments {
		if err := checkIdentifiers(f.Identifiers); err != nil {
			return 0, fmt.Errorf("fragment %d of %d: %w", i+1, len(fragments), err)
		}
	}
	b := batch{Writer: w, logged: w.end.Logged, touched: map[Key]bool{}}
	for _, f := range fragments {
		f, err := w.withDigest(ctx, f)
		if err != nil {
			return appended, err
		}
		if !b.takes(f) {
			if err := b.commit(ctx); err != nil {
				return appended, err
			}
		}
		changed, retired := w.index.changes(f)
		if !changed {
			continue
		}
		b.addFragment(f, retired)
		appended++
	}
	if len(b.messages) == 0 {
		// "Equal" holds only if the index is current.
		return appended, w.Confirm(ctx)
	}
	return appended, b.commit(ctx)
}

// withDigest gives a digest to a fragment that has none, or that was read from this log and
// edited. It returns a copy then, since the caller may edit and append the same one again.
func (w *Writer) withDigest(ctx context.Context, f *Fragment) (*Fragment, error) {
	missing := f.Digest == Key{}
	if !missing && f.Position.Log == w.log.id && f.Body != nil {
		stored, err := w.log.Get(ctx, f.Key())
		if err != nil {
			return nil, err
		}
		missing = stored == nil || stored.MediaType != f.MediaType || !bytes.Equal(stored.Body, f.Body)
	}
	if !missing || f.Deleted {
		return f, nil
	}
	digested := *f
	digested.Digest = fragment.DigestOf(f.MediaType, f.Body)
	return &digested, nil
}

// Holds reports whether a resource that is not deleted has this identifier, as of End.
func (w *Writer) Holds(id Identifier) bool {
	keys := w.index.sharing([]Key{id.Key()})
	return len(keys) > 0 && !w.index.records[keys[0]].deleted
}

package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// ErrConflict means that someone else has written to a log, or a record, since it was read.
var ErrConflict = errors.New("another replica has written first")

// Writer appends to a log, on the condition that it has seen all that the log holds.
// It is not safe for concurrent use.
//
// After an error, call CatchUp before appending again, or drop the Writer.
type Writer struct {
	log       *Log
	index     *index
	end       Position
	resources int
	edition   string
}

// Writer returns a writer at the log's end. From then on, this connection also sweeps the log
// whenever it has been the last to write.
func (l *Log) Writer(ctx context.Context) (*Writer, error) {
	w := &Writer{log: l, index: newIndex(l.id), end: Position{Log: l.id}}
	if err := w.CatchUp(ctx); err != nil {
		return w, err
	}
	l.startSweeping()
	return w, nil
}

// End returns the position of the last message that the writer knows of.
func (w *Writer) End() Position { return w.end }

// Resources returns the number of resources that are not deleted, as of End.
func (w *Writer) Resources() int { return w.resources }

// Holds reports whether a resource that is not deleted has this identifier. The answer is as of
// End, unless the next append will be refused.
func (w *Writer) Holds(id Identifier) bool {
	w.log.mu.RLock()
	defer w.log.mu.RUnlock()
	e, ok := w.index.owner(id.Key())
	return ok && !e.has(isDeleted)
}

// CatchUp reads what others have appended. After ErrLost, drop the Writer and its Log.
func (w *Writer) CatchUp(ctx context.Context) error {
	for {
		x, err := w.log.sync(ctx)
		if err == nil && x != w.index && w.end.Sequence > 0 {
			x, err = w.log.verify(ctx, w.end)
		}
		if err != nil {
			return err
		}
		if w.moveTo(x, true) {
			return nil
		}
	}
}

// moveTo goes to the end of an index that is in use. Unless it is told to, it passes only what
// concerns no writer, which is a seal, a release or the expiry of deletions.
func (w *Writer) moveTo(x *index, passAll bool) bool {
	w.log.mu.RLock()
	defer w.log.mu.RUnlock()
	if x != w.log.index || !passAll && (x != w.index || x.Written > w.end.Sequence) {
		return false
	}
	w.index, w.end, w.resources = x, x.End, x.resources()
	return true
}

// Confirm returns nil if the leader says that the writer is at the log's end.
func (w *Writer) Confirm(ctx context.Context) error {
	x, err := w.log.sync(ctx)
	if err == nil && x != w.index {
		err = w.log.Verify(ctx, w.end)
	}
	if err == nil && !w.moveTo(x, false) {
		return ErrConflict
	}
	return err
}

// write has fill make a batch, and commits it. It reports how many messages that took, but for one that
// ends an edition.
func (w *Writer) write(ctx context.Context, fill func(*batch) error) (int, error) {
	for dropped := false; ; {
		if !w.log.isCurrent(w.index) || !w.moveTo(w.index, false) {
			if err := w.Confirm(ctx); err != nil {
				return 0, err
			}
		}
		b := w.log.newBatch(w.index)
		if b.end != w.end {
			continue
		}
		b.edition = w.edition
		err := fill(b)
		count, before := len(b.messages)-b.ending, w.end
		switch {
		case err != nil:
		case count == 0:
			return 0, w.Confirm(ctx) // "equal" holds only if the index is current
		case !w.log.isCurrent(w.index):
			continue
		default:
			err = b.commit(ctx)
		}
		switch {
		case err == nil:
			w.end = b.end
			w.moveTo(w.index, false)
			w.log.sweeper.throttle(ctx, b.replaced)
			return count, nil
		case errors.Is(err, ErrConflict):
			if err := w.Confirm(ctx); err != nil {
				return 0, err
			} else if w.end == before {
				return 0, ErrConflict
			}
		case errors.Is(err, errDropped) && !dropped:
			dropped = true
		case !errors.Is(err, errSmaller):
			return 0, err
		}
	}
}

// Append logs, in order, the fragments that differ from what the log holds, and returns
// their number once they are on disk. It does not change them. If one is not as fragment.Fragment
// requires, none is logged. After any other error some may have been, so use Log.Check on a
// fragment that may be too large.
func (w *Writer) Append(ctx context.Context, fragments []*Fragment) (appended int, err error) {
	fragments = slices.Clone(fragments)
	for i, f := range fragments {
		fragments[i], err = prepare(f)
		if err != nil {
			return 0, fmt.Errorf("fragment %d of %d: %w", i+1, len(fragments), err)
		}
	}
	for {
		var rest []*Fragment
		count, err := w.write(ctx, func(b *batch) (err error) {
			rest, err = w.fill(ctx, b, fragments)
			return err
		})
		appended, fragments = appended+count, rest
		if err != nil || len(rest) == 0 {
			return appended, err
		}
	}
}

// fill returns the fragments that must wait for the next batch.
func (w *Writer) fill(ctx context.Context, b *batch, fragments []*Fragment) ([]*Fragment, error) {
	for i, f := range fragments {
		if err := w.log.checkDigest(ctx, f); err != nil {
			return nil, err
		}
		if taken, err := b.offer(ctx, f); !taken {
			return fragments[i:], err
		}
	}
	return nil, nil
}

// Settle makes sure that no earlier write, of any replica, can land after it. Call it before you
// tell someone that an Append which logged nothing has taken effect: a write that timed out may
// still be on its way.
func (w *Writer) Settle(ctx context.Context) error {
	if w.log.conn.embedded != nil && !w.log.uncertain.Load() {
		return nil
	}
	return w.control(ctx, fenceControl, nil)
}

// Fence makes every other writer's next append fail, and catches up with what they wrote.
func (w *Writer) Fence(ctx context.Context) error {
	for {
		err := w.control(ctx, fenceControl, nil)
		if !errors.Is(err, ErrConflict) {
			return err
		}
		if err := w.CatchUp(ctx); err != nil {
			return err
		}
	}
}

// MarkLoaded records that the collection's first load is complete.
func (w *Writer) MarkLoaded(ctx context.Context) error {
	return w.control(ctx, loadedControl, func(m *marks, at Position) { m.Loaded = at })
}

func (w *Writer) control(ctx context.Context, name string, change func(*marks, Position)) error {
	_, err := w.write(ctx, func(b *batch) error {
		b.addControl(name, change)
		return nil
	})
	return err
}

// appendControl writes what fill adds, if anything, wherever the log ends.
func (l *Log) appendControl(ctx context.Context, fill func(*batch) error) error {
	for {
		w := &Writer{log: l}
		if err := w.CatchUp(ctx); err != nil {
			return err
		}
		count, err := w.write(ctx, fill)
		if count > 0 {
			l.startSweeping() // it has written last
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

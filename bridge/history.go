package bridge

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/sdgate/sdgate/fragment"
)

// Revision is a state that a resource has or had.
type Revision struct {
	*Fragment
	// Replaced is when the next state was logged. It is zero if there is none, or that is gone.
	Replaced time.Time
	// Before is the states that it replaced, which are several if topics merged. If Forgotten is
	// set, there may have been one that the log no longer has.
	Before    []*Fragment
	Forgotten bool
}

// History yields the states of the resource that has or had an identifier, newest first. See
// SetHistory for how long a state that was replaced is sure to be among them.
func (l *Log) History(ctx context.Context, id Identifier) iter.Seq2[Revision, error] {
	return func(yield func(Revision, error) bool) {
		w := historyWalk{log: l, due: roaring64.New(), replaced: map[uint64]time.Time{}}
		err := w.start(ctx, id.Key())
		for err == nil && !w.due.IsEmpty() {
			var r Revision
			r, err = w.next(ctx)
			if err == nil && r.Fragment != nil && !yield(r, nil) {
				return
			}
		}
		if err != nil {
			yield(Revision{}, err)
		}
	}
}

// historyWalk follows each state to those that it replaced.
type historyWalk struct {
	log      *Log
	due      *roaring64.Bitmap
	replaced map[uint64]time.Time
	format1  uint64 // the last position from then, when no state said what it replaced
}

// start finds the last state of each line that has had the identifier. One that is not live ended
// its key, as an expired deletion or a renamed topic does.
func (w *historyWalk) start(ctx context.Context, id Key) error {
	var ended *roaring64.Bitmap
	live, _, err := w.log.pick(ctx, nil, func(x *index) uint64 {
		e, _ := x.owner(id)
		ended, w.format1 = x.Ordered.Clone(), x.Marks.Format1
		if x.Marks.Restore.At.Sequence == 0 {
			w.format1 = x.Marks.Migrated.Sequence
		}
		return e.sequence()
	})
	if live != nil {
		w.due.Add(live.sequence)
	}
	for err == nil && !ended.IsEmpty() {
		var messages []*message
		if ended.GetCardinality() > maxGets {
			messages, err = w.log.pageFrom(ctx, ended.Minimum(), true)
		} else {
			messages, _, err = w.log.getEach(ctx, ended.Minimum(), 1)
		}
		if len(messages) == 0 {
			break
		}
		for _, m := range messages {
			if m.Fragment != nil && ended.Contains(m.sequence) && slices.Contains(claims(m.Fragment, m.key), id) {
				w.due.Add(m.sequence)
				w.addSuccessors(m)
			}
		}
		ended.RemoveRange(0, messages[len(messages)-1].sequence+1)
	}
	return err
}

// addSuccessors finds what a topic is now, by the identifiers that it has kept.
func (w *historyWalk) addSuccessors(m *message) {
	w.log.mu.RLock()
	defer w.log.mu.RUnlock()
	if x := w.log.index; x != nil {
		for _, e := range x.sharing(fragment.KeysOf(m.Identifiers)) {
			w.due.Add(e.sequence())
		}
	}
}

// next returns no fragment if the sweep was first.
func (w *historyWalk) next(ctx context.Context) (Revision, error) {
	sequence := w.due.Maximum()
	w.due.Remove(sequence)
	m, err := w.log.get(ctx, sequence)
	if m == nil || m.Fragment == nil {
		return Revision{}, err
	}
	r := Revision{Fragment: m.fragment(w.log.id, true), Replaced: w.replaced[sequence], Forgotten: m.Was != 0 && m.Was <= w.format1}
	delete(w.replaced, sequence)
	for _, earlier := range m.Replaces {
		old, err := w.log.get(ctx, earlier)
		if err != nil {
			return r, err
		} else if old == nil || old.Fragment == nil {
			r.Forgotten = true
			continue
		}
		r.Before, w.replaced[earlier] = append(r.Before, old.fragment(w.log.id, true)), m.Logged
		w.due.Add(earlier)
	}
	return r, nil
}

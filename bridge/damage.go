package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

var errDamaged = errors.New("the log is damaged")

// Gaps is what a log is known to lack.
type Gaps struct {
	// Horizon is the position of the last deletion that has left the log, if any has.
	Horizon Position
	// Damage is where the log last recorded that it had lost something, and Loss says what. From
	// there on, a fragment is logged even if it equals an earlier one.
	Damage Position
	Loss   string
}

// Gaps returns them as they are now.
func (l *Log) Gaps(ctx context.Context) (Gaps, error) {
	m, err := l.marks(ctx)
	return Gaps{m.Horizon, m.Damage, m.Loss}, err
}

// finding is what the follower has found wrong, until that is explained or recorded.
type finding struct {
	rolledBack time.Time // when the last message that it had seen was logged
	difference totals    // between what a whole scan found and what the log stated
	fromFile   bool      // the index has not been checked since it was loaded
	askLeader  bool      // another server's copy lacks messages
}

// judge compares an index with its stream. It reports whether the index may be used, and otherwise
// prepares for another try.
func (l *Log) judge(ctx context.Context, x *index, info *jetstream.StreamInfo, atEnd bool) (done bool, err error) {
	f, state := &l.follower.finding, info.State
	l.mu.RLock()
	difference := totals{x.Stated.Count - x.Totals.Count, x.Stated.Sum ^ x.Totals.Sum}
	end, live, stored, inUse := x.End.Sequence, x.Totals.Count, x.stored(), x == l.index
	l.mu.RUnlock()
	if end < state.LastSeq {
		difference.Sum ^= mix(state.LastSeq) // no sweep takes the last message
	}
	sound, counted := difference == totals{}, end == state.LastSeq

	switch {
	case inUse && (!sound || counted && state.Msgs < live || l.follower.suspect.Swap(nil) == x):
		l.logger.Info("the log is not as its index has it, and is read again")
	case f.fromFile && (!sound || !counted || state.Msgs != stored):
		// Since the copy was made, something was swept or lost.
	case sound && (f.rolledBack.IsZero() || x.Marks.Damage.Logged.After(f.rolledBack) || x.Marks.Restore.At.Logged.After(f.rolledBack)):
		*f = finding{}
		return true, nil
	case sound:
		return l.recordDamage(ctx, x, info, end, cutShort(x.End.Logged))
	case !atEnd:
		return false, nil
	case difference != f.difference:
		// A sweep may have overtaken the scan. It would not do so twice in the same way.
		f.difference, f.askLeader = difference, info.Config.Replicas > 1 && stored < state.Msgs
	case end < state.LastSeq:
		return l.recordDamage(ctx, x, info, state.LastSeq, cutShort(x.End.Logged))
	default:
		return l.recordDamage(ctx, x, info, end, holed(int64(difference.Count), x.Sound))
	}
	l.startOver()
	return false, nil
}

func cutShort(after time.Time) string {
	return "the log was cut short or rolled back, and lacks " + changesAfter("all", after)
}

func holed(missing int64, after time.Time) string {
	text := "the log is damaged, and lacks " + changesAfter("some", after) + ": "
	if missing > 0 {
		return text + fmt.Sprintf("%d resources are missing and others may be out of date, but which is unknown", missing)
	}
	return text + "which resources are out of date is unknown"
}

func changesAfter(amount string, t time.Time) string {
	if t.IsZero() {
		return amount + " of its changes"
	}
	return amount + " of the changes that it had after " + t.Format(time.RFC3339)
}

// marksKey has a copy, in the stream's metadata, of the marks that no origin would set again if their
// message were lost.
const marksKey = "sdgate.marks"

func copyMarks(cfg *jetstream.StreamConfig, m marks) {
	text, _ := json.Marshal(marks{Horizon: m.Horizon, Migrated: m.Migrated}) // its times are our own
	cfg.Metadata[marksKey] = string(text)
}

// recordDamage appends to a stream that ends at a sequence. Another replica may be first.
func (l *Log) recordDamage(ctx context.Context, x *index, info *jetstream.StreamInfo, last uint64, loss string) (done bool, err error) {
	b := l.newBatch(x)
	b.end.Sequence = last
	var kept marks
	_ = json.Unmarshal([]byte(info.Config.Metadata[marksKey]), &kept) // most logs have none
	b.marks.Migrated = cmp.Or(b.marks.Migrated, kept.Migrated)
	if kept.Horizon.Sequence > last {
		// The lost sequences will be used again, and a deletion that gets one has not expired.
		kept.Horizon.Sequence = last
		if err := l.configure(ctx, func(cfg *jetstream.StreamConfig) { copyMarks(cfg, kept) }); err != nil {
			return false, fmt.Errorf("%s; %w", loss, err)
		}
	}
	if kept.Horizon.Sequence > b.marks.Horizon.Sequence {
		b.moveHorizon(kept.Horizon)
	}
	b.addDamage(loss, l.follower.finding.rolledBack)
	err = b.commit(ctx)
	if errors.Is(err, ErrConflict) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("%s; %w", loss, err)
	}
	l.follower.finding = finding{}
	l.logger.Error(loss)
	return true, nil
}

// addDamage is dated after the last change that is known to be lost, whatever the clock says.
func (b *batch) addDamage(loss string, lost time.Time) {
	if lost.After(b.end.Logged) {
		b.end.Logged = lost
	}
	b.addControl(damagedControl, func(m *marks, at Position) { m.Damage, m.Loss, m.Edition = at, loss, Edition{} })
}

// Require is Verify for a position that the log is known to have had, such as a stored checkpoint.
// If that is lost, the log records the damage, so that its origin comes to know.
func (l *Log) Require(ctx context.Context, p Position) error {
	if err := l.Verify(ctx, p); !errors.Is(err, ErrLost) || p.Log != l.id || p.Logged.IsZero() {
		return err
	}
	err := l.appendControl(ctx, func(b *batch) error {
		if !b.marks.Damage.Logged.After(p.Logged) {
			b.addDamage("the log was cut short or rolled back, and lacks the last changes that it had at "+p.Logged.Format(time.RFC3339), p.Logged)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return ErrLost
}

// load returns a message that was live in an index. It returns nil if that no longer holds.
func (l *Log) load(ctx context.Context, x *index, sequence uint64) (*message, error) {
	if m := l.cache.fromTail(sequence); m != nil {
		return m, nil
	}
	m, err := l.get(ctx, sequence)
	if m != nil && l.isCurrent(x) || err != nil {
		return m, err
	}
	now, err := l.sync(ctx)
	if err != nil || now != x || m != nil || !locked(l, func() bool { return x.Live.Contains(sequence) }) {
		return nil, err
	}
	l.follower.suspect.Store(x)
	now, err = l.sync(ctx)
	if err == nil && locked(l, func() bool { return now.Live.Contains(sequence) }) {
		return nil, fmt.Errorf("%w: NATS lists message %d of stream %s, and cannot read it", errDamaged, sequence, l.streamName)
	}
	return nil, err
}

package bridge

import (
	"context"
	"time"
)

// Restore says that a log has gone back in time. Subscribers may have newer states than those
// up to At, so from there on a fragment is logged even if it equals one of them.
type Restore struct {
	Taken time.Time `json:"taken"` // when the backup began
	At    Position  `json:"at"`
	// Held is set until Release is called. Meanwhile, pass on no state from before At.
	Held     bool      `json:"held,omitempty"`
	Released time.Time `json:"released,omitzero"`
}

// LastRestore returns the log's last one, as far as this connection has read. It is zero if there has been none.
func (l *Log) LastRestore(ctx context.Context) (r Restore, err error) {
	err = l.lookUp(ctx, func(x *index) { r = x.Marks.Restore })
	return r, err
}

// Release records that a restored log has caught up with its origin.
func (l *Log) Release(ctx context.Context) error {
	if r, err := l.LastRestore(ctx); err != nil || !r.Held {
		return err
	}
	err := l.appendControl(ctx, func(b *batch) error {
		b.addControl(releasedControl, func(m *marks, at Position) { m.Restore.Held, m.Restore.Released = false, at.Logged })
		return nil
	})
	if err == nil {
		l.logger.Info("the restored log has caught up, and holds nothing back any more")
	}
	return err
}

// Summary is what a status shows of a log.
type Summary struct {
	// Last is a sequence. Whoever has read that far has every fragment.
	Last    uint64    `json:"last"`
	Changed time.Time `json:"changed,omitzero"` // when its last fragment was logged
	Damaged time.Time `json:"damaged,omitzero"` // when it last recorded a loss
	Restore Restore   `json:"restore,omitzero"`
}

// Summary returns that of the log, with at least all that the writer has appended.
func (w *Writer) Summary() Summary {
	w.log.mu.RLock()
	defer w.log.mu.RUnlock()
	return w.index.summary()
}

// Summary returns that of the log, with at least all that any replica had appended before the call.
func (l *Log) Summary(ctx context.Context) (s Summary, err error) {
	_, _, err = l.pick(ctx, nil, func(x *index) uint64 { s = x.summary(); return 0 })
	return s, err
}

func (x *index) summary() Summary {
	s := Summary{Changed: x.LastChange, Damaged: x.Marks.Damage.Logged, Restore: x.Marks.Restore}
	if !x.Live.IsEmpty() {
		s.Last = x.Live.Maximum()
	}
	return s
}

package bridge

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/nats-io/nats.go/jetstream"
)

// historyKey is in the stream's metadata, so that it binds whoever sweeps.
const historyKey = "sdgate.history"

func historyOf(info *jetstream.StreamInfo) time.Duration {
	history, _ := time.ParseDuration(info.Config.Metadata[historyKey]) // zero if there is none
	return history
}

// SetHistory says how long a state stays in the stream after it has been replaced. No Reader
// yields such a state. The setting is stored with the log, and is zero at first.
func (l *Log) SetHistory(ctx context.Context, history time.Duration) error {
	info, err := l.info(ctx)
	if err != nil || historyOf(info) == history {
		return err
	}
	// A migration changes the same configuration, so it goes first.
	if _, err := l.sync(ctx); err != nil {
		return err
	}
	return l.configure(ctx, func(cfg *jetstream.StreamConfig) { cfg.Metadata[historyKey] = history.String() })
}

func (l *Log) configure(ctx context.Context, change func(*jetstream.StreamConfig)) error {
	info, err := l.info(ctx)
	if err != nil {
		return err
	}
	change(&info.Config)
	_, err = l.conn.JetStream().UpdateStream(ctx, info.Config)
	return l.conn.Explain(err)
}

// outOfHistory removes from a set of dead messages those that were replaced since a time.
func (l *Log) outOfHistory(ctx context.Context, x *index, dead *roaring64.Bitmap, since time.Time) error {
	// Seek goes by live fragments, so this may be early. Each message has its own time.
	start, err := l.Seek(ctx, since)
	if err != nil {
		return err
	}
	l.mu.RLock()
	after, last := x.inStream(start.Sequence), x.End.Sequence
	l.mu.RUnlock()
	for after < last {
		messages, err := l.pageFrom(ctx, after+1, true)
		if len(messages) == 0 {
			return err
		}
		for _, m := range messages {
			if !m.Logged.Before(since) {
				dead.Remove(m.sequence)
				for _, replaced := range m.Replaces {
					dead.Remove(replaced)
				}
			}
			after = m.sequence
		}
	}
	return nil
}

// ExpireDeletions lets the deletions up to a position leave the log. Gaps then gives the last of
// them as the horizon. Whoever had not read as far will never learn of them. A position in another
// log expires nothing.
func (l *Log) ExpireDeletions(ctx context.Context, through Position) error {
	if through.Log != l.id {
		return nil
	}
	return l.appendControl(ctx, func(b *batch) error {
		x := b.index
		last, _, err := l.pick(ctx, x, func(x *index) uint64 { return atOrBefore(x.Deleted, x.inStream(through.Sequence)) })
		if last == nil {
			return err
		}
		kept := b.marks
		kept.Horizon = last.position(l.id)
		if err := l.configure(ctx, func(cfg *jetstream.StreamConfig) { copyMarks(cfg, kept) }); err != nil {
			return err
		}
		b.moveHorizon(kept.Horizon)
		b.addControl(expiredControl, nil)
		return nil
	})
}

// moveHorizon takes the deletions up to a position out of the totals. A control message must follow.
func (b *batch) moveHorizon(to Position) {
	b.log.mu.RLock()
	defer b.log.mu.RUnlock()
	b.marks.Horizon = to
	through := b.index.inStreamAfter(b.marks.Migrated, to.Sequence)
	for sequence := range roaring64.Values(b.index.Deleted) {
		if sequence > through {
			break
		}
		b.totals.remove(sequence)
	}
}

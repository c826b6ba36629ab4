package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"regexp"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/internal/subject"
)

// Copy is one message of a log, as a backup holds it.
type Copy struct {
	Sequence uint64
	Header   string // to be kept as it is; its form may differ between releases
	Body     []byte
}

// Backup yields a log's messages, which together are the log as it was at one moment after the
// call. Writers and the sweep go on meanwhile.
func (l *Log) Backup(ctx context.Context) iter.Seq2[Copy, error] {
	return func(yield func(Copy, error) bool) {
		end, err := l.End(ctx)
		// A state that is swept ahead of the scan is made up for by the one that replaced it.
		x := newIndex(l.id)
		isWhole := func() bool { return x.End.Sequence >= end.Sequence && x.Totals == x.Stated }
		for err == nil && !isWhole() {
			var messages []*message
			messages, err = l.pageFrom(ctx, x.End.Sequence+1, false)
			if len(messages) == 0 {
				err = cmp.Or(err, errors.New("it does not hold all that it should, or changed too fast; see the status, and try again"))
			}
			for i := 0; i < len(messages) && !isWhole(); i++ {
				m := messages[i]
				x.apply(m)
				c := Copy{Sequence: m.sequence, Header: string(m.append(nil))}
				if m.Fragment != nil {
					c.Body = m.Body
				}
				if !yield(c, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(Copy{}, fmt.Errorf("back up log %s: %w", l.name, err))
		}
	}
}

// LogBackup is what RestoreLog must know beside the copies. All but History are required.
type LogBackup struct {
	Collection, ID string        // of the log that was backed up
	Taken          time.Time     // when the backup began
	End            uint64        // the sequence of the last copy
	History        time.Duration // as for SetHistory
}

// HasLog reports whether a collection has a log.
func (c *Conn) HasLog(ctx context.Context, collection string) (bool, error) {
	token, err := subject.Token(collection)
	if err == nil {
		_, err = c.JetStream().Stream(ctx, streamPrefix+token)
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return false, nil
	}
	return err == nil, c.Explain(err)
}

// RestoreLog makes a log from a backup. Every position keeps its meaning, and the log holds its
// states back until Release is called. Nothing else may use it meanwhile. It refuses a collection
// that has a log, and an ID that any log has. After another error, remove what it has made.
//
// NATS cannot be told to leave a gap, so the copies follow the old log's end, as in a migration.
func (c *Conn) RestoreLog(ctx context.Context, from LogBackup, copies iter.Seq2[Copy, error]) error {
	token, err := subject.Token(from.Collection)
	if err == nil {
		err = c.checkRestorable(ctx, from)
	}
	if err != nil {
		return err
	}
	cfg := c.logConfig(from.Collection, token, from.ID)
	cfg.FirstSeq = from.End + 1
	if _, err := c.create(ctx, c.JetStream(), cfg); err != nil {
		return c.Explain(err)
	}
	_ = os.Remove(c.indexPath(cfg.Name)) // there may be none
	l, err := c.Log(ctx, from.Collection)
	if err != nil {
		return err
	}
	r := restoration{batch: &batch{log: l, end: Position{Log: l.id, Sequence: from.End}}, index: newIndex(l.id), copied: roaring64.New(), start: from.End}
	for copied, err := range copies {
		if err == nil {
			err = r.add(ctx, copied)
		}
		if err != nil {
			return err
		}
	}
	if err := r.finish(ctx, from.Taken); err != nil {
		return err
	}
	return l.configure(ctx, func(cfg *jetstream.StreamConfig) {
		cfg.Metadata[historyKey] = from.History.String()
		copyMarks(cfg, r.batch.marks)
	})
}

var logID = regexp.MustCompile(`^[a-z0-9]+$`)

// checkRestorable keeps a restore away from the logs that exist. Two with one identity would be
// taken for the same.
func (c *Conn) checkRestorable(ctx context.Context, from LogBackup) error {
	if !logID.MatchString(from.ID) || from.Taken.IsZero() {
		return fmt.Errorf("the backup of %s needs the ID of its log, and the time when it was Taken", from.Collection)
	}
	found, err := c.HasLog(ctx, from.Collection)
	if found {
		return fmt.Errorf("%s has a log already, which is left as it is", from.Collection)
	} else if err != nil {
		return err
	}
	stream, err := c.JetStream().StreamNameBySubject(ctx, subjectsOf("*", from.ID)[0])
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	} else if err != nil {
		return c.Explain(err)
	}
	return fmt.Errorf("stream %s is the log that was backed up, so restore %s to another store", stream, from.Collection)
}

// restoration gives each copy its new sequence and totals.
type restoration struct {
	batch  *batch
	index  *index
	copied *roaring64.Bitmap // the old sequences
	start  uint64

	last   uint64 // the old sequence of the last copy
	stated totals // in that copy
}

func (r *restoration) add(ctx context.Context, c Copy) error {
	b := r.batch
	old, err := parseMeta(c.Header)
	if err != nil {
		return fmt.Errorf("message %d of log %s: %w", c.Sequence, b.log.name, err)
	}
	r.last, r.stated = c.Sequence, old.Totals
	if old.Fragment == nil {
		b.marks = *old.Marks
		return nil
	}
	m := &message{meta: meta{Fragment: old.Fragment, Was: cmp.Or(old.Was, c.Sequence)}, key: old.Key(), sequence: b.end.Sequence + 1}
	m.Body = c.Body
	for _, replaced := range old.Replaces {
		if r.copied.Contains(replaced) { // or else it stays a sequence that the new stream does not have
			replaced = r.start + r.copied.Rank(replaced)
		}
		m.Replaces = append(m.Replaces, replaced)
	}
	if !b.hasRoom(m.Fragment) {
		if err := r.flush(ctx); err != nil {
			return err
		}
	}
	r.copied.Add(c.Sequence)
	r.index.put(m)
	b.totals = r.index.Totals
	b.add(m, old.Logged)
	return nil
}

func (r *restoration) finish(ctx context.Context, taken time.Time) error {
	b := r.batch
	if b.marks.Restore.At.Sequence == 0 {
		b.marks.Format1 = b.marks.Migrated.Sequence
	}
	b.index, b.marks.Migrated = r.index, Position{Log: b.log.id, Sequence: r.start}
	b.moveHorizon(b.marks.Horizon)
	b.index = nil
	if r.last != r.start || b.totals.Count != r.stated.Count {
		return fmt.Errorf("the backup of %s is not whole: it has %d of %d states, and ends at %d of %d", b.log.name, b.totals.Count, r.stated.Count, r.last, r.start)
	}
	if taken.After(b.end.Logged) { // the old machine's clock may be ahead
		b.end.Logged = taken
	}
	b.addControl(restoredControl, func(m *marks, at Position) {
		m.Migrated.Logged, m.Restore = at.Logged, Restore{Taken: taken, At: at, Held: true}
	})
	return r.flush(ctx)
}

// flush commits the batch in as many parts as the server wants.
func (r *restoration) flush(ctx context.Context) error {
	b := r.batch
	for rest := b.messages; len(rest) > 0; {
		part := rest[:min(len(rest), int(b.log.conn.batchLimit.Load()))]
		if len(b.encoded) != len(part) {
			b.messages, b.encoded = part, nil
			for _, m := range part {
				b.encoded = append(b.encoded, b.log.encode(m))
			}
		}
		if err := b.commit(ctx); err == nil {
			rest = rest[len(part):]
		} else if !errors.Is(err, errSmaller) {
			return err
		}
	}
	return nil
}

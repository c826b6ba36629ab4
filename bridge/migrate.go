package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/internal/retry"
)

// Format 1 had a subject for each resource. It is migrated within its own stream:
//
//  1. The stream gets the subjects of format 2, so a replica of the old release can write no more.
//  2. A control message follows the last of the old ones, so no write that is under way can land.
//  3. Each fragment is copied to the end, in order, with its time and its old sequence. So every
//     position, and with it every checkpoint and entry id, keeps its meaning. What has been copied
//     is purged.
//  4. Another control message says that all is done, and what the log then holds.
//
// The stream's last message says how far that has come, and each append is conditional on it.
// So any replica may go on from a kill at any point.
const (
	migratingKey = "sdgate.migrating"

	copyGrowth = 250      // bytes that a message's headers gain
	purgeEvery = 16 << 20 // bytes
	turnTime   = 3 * time.Second
)

func (l *Log) migrate(ctx context.Context) error {
	for {
		info, err := l.info(ctx)
		switch {
		case err != nil:
			return err
		case info.Config.Metadata[formatKey] == "1":
			err = l.changeSubjects(ctx, info)
		case info.Config.Metadata[migratingKey] == "":
			return nil
		default:
			err = l.resumeMigration(ctx, info)
		}
		if errors.Is(err, ErrConflict) || errors.Is(err, errDropped) {
			err = retry.Sleep(ctx, time.Second) // another replica is at it
		}
		if err != nil && !errors.Is(err, errSmaller) {
			return err
		}
	}
}

func (l *Log) changeSubjects(ctx context.Context, info *jetstream.StreamInfo) error {
	need := int64(info.State.Msgs*copyGrowth + 3*min(info.State.Bytes, purgeEvery))
	free, err := l.conn.room(ctx, info)
	if err != nil {
		return err
	} else if free < need {
		return fmt.Errorf("storage format 2 needs %d MiB of room on the disk or in the NATS account, and there is %d MiB; nothing was changed", need>>20+1, max(free, 0)>>20)
	}
	if err := l.takeTurn(ctx); err != nil {
		return err
	}
	return l.configure(ctx, func(cfg *jetstream.StreamConfig) {
		cfg.Subjects, cfg.MaxMsgsPerSubject, cfg.Discard = subjectsOf(l.token, l.id), -1, jetstream.DiscardNew
		cfg.Description = "The changes to " + l.name
		cfg.Metadata[formatKey], cfg.Metadata[migratingKey] = strconv.Itoa(formatVersion), "true"
	})
}

// takeTurn returns ErrConflict if another replica is about to change the subjects. A server that is
// asked to by two at once subscribes twice, and from then on refuses every batch.
func (l *Log) takeTurn(ctx context.Context) error {
	if l.conn.embedded != nil {
		return nil
	}
	subject, sequence := l.oldSubject(migratingControl), uint64(0)
	taken, err := l.decodeAnswer(l.stream().GetLastMsgForSubject(ctx, subject))
	if err != nil {
		return err
	} else if taken != nil {
		sequence = taken.sequence
		for range 10 { // after that, its replica is taken to be dead
			if err := retry.Sleep(ctx, turnTime/10); err != nil {
				return err
			}
			if info, err := l.info(ctx); err != nil || info.Config.Metadata[formatKey] != "1" {
				return cmp.Or(err, ErrConflict)
			}
		}
	}
	claim := &nats.Msg{Subject: subject, Header: nats.Header{metaHeader: {"1 " + time.Now().UTC().Format(time.RFC3339Nano) + " " + migratingControl}}}
	_, err = l.conn.JetStream().PublishMsg(ctx, claim, jetstream.WithExpectLastSequencePerSubject(sequence))
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		return ErrConflict // the subjects have changed already
	}
	return l.conn.Explain(err)
}

func (l *Log) oldSubject(last string) string {
	return "sdgate.log." + l.token + "." + l.id + "." + last
}

// resumeMigration takes the next of the steps 2 to 4.
func (l *Log) resumeMigration(ctx context.Context, info *jetstream.StreamInfo) error {
	control, err := l.decodeAnswer(l.stream().GetLastMsgForSubject(ctx, l.controlSubject))
	if err != nil {
		return err
	}
	first, err := l.atOrAfter(ctx, 1)
	if err != nil {
		return err
	}
	last, err := l.get(ctx, max(info.State.LastSeq, 1))
	if err != nil {
		return err
	}
	b := &batch{log: l, end: Position{Log: l.id, Sequence: info.State.LastSeq}}
	if last != nil {
		b.end.Logged, b.totals = last.Logged, last.Totals
	}

	switch {
	case control == nil && (first != nil && first.Format == 1 || first == nil && info.State.LastSeq > 0):
		return l.beginCopying(ctx, b)
	case control == nil || control.Control != migratingControl:
		return l.configure(ctx, func(cfg *jetstream.StreamConfig) {
			delete(cfg.Metadata, migratingKey)
			if control != nil {
				copyMarks(cfg, *control.Marks)
			}
		})
	case last == nil || control.sequence > last.sequence:
		return ErrConflict
	}
	if last.sequence == control.sequence {
		if err := l.dropReplaced(ctx); err != nil {
			return err
		}
	}
	b.control, b.marks = control.sequence, *control.Marks
	if err := l.copyAll(ctx, b, last.Was, info.State.Msgs); err != nil {
		return err
	}
	if err := l.recount(ctx, b); err != nil {
		return err
	}
	b.end.Logged = control.Logged
	b.addControl(migratedControl, nil)
	if err := b.commit(ctx); err != nil {
		return err
	}
	l.logger.Info("migrated the log to storage format 2", "fragments", b.totals.Count)
	return nil
}

func (l *Log) beginCopying(ctx context.Context, b *batch) error {
	loaded, err := l.decodeAnswer(l.stream().GetLastMsgForSubject(ctx, l.oldSubject(loadedControl)))
	if err != nil {
		return err
	} else if loaded != nil {
		b.marks.Loaded = loaded.position(l.id)
	}
	b.addControl(migratingControl, func(m *marks, at Position) { m.Migrated = at.Before() })
	return b.commit(ctx)
}

// copyAll copies the fragments of format 1 that follow a sequence.
func (l *Log) copyAll(ctx context.Context, b *batch, after, total uint64) error {
	through := b.marks.Migrated.Sequence
	for unpurged := 0; after < through; {
		l.report("migrating the log to storage format 2", min(b.totals.Count, total), total)
		messages, err := l.pageFrom(ctx, after+1, false)
		if err != nil {
			return err
		} else if len(messages) == 0 {
			return ErrLost // the control message is gone
		}
		for _, old := range messages {
			if old.sequence <= through && old.Fragment != nil {
				if err := b.addCopy(ctx, old); err != nil {
					return err
				}
			}
			after, unpurged = min(old.sequence, through), unpurged+old.size
		}
		if err := b.commit(ctx); err != nil {
			return err
		}
		if unpurged > purgeEvery {
			unpurged = 0
			if err := l.purgeThrough(ctx, after); err != nil {
				return err
			}
		}
	}
	return l.purgeThrough(ctx, through)
}

// recount takes the copies that later ones replace out of the totals. NATS keeps no record of what
// the old limit for each subject removed, so a kill of the server after step 1 brings it back.
// If a copy is missing, the totals stay, and show that damage.
func (l *Log) recount(ctx context.Context, b *batch) error {
	x, found := newIndex(l.id), uint64(0)
	for after := b.marks.Migrated.Sequence; after < b.end.Sequence; after = x.End.Sequence {
		messages, err := l.pageFrom(ctx, after+1, true)
		if len(messages) == 0 {
			return err
		}
		for _, m := range messages {
			x.apply(m)
			found++
		}
	}
	if found == b.end.Sequence-b.marks.Migrated.Sequence {
		b.totals = x.Totals
	}
	return nil
}

func (b *batch) addCopy(ctx context.Context, old *message) error {
	if !b.hasRoom(old.Fragment) {
		if err := b.commit(ctx); err != nil {
			return err
		}
	}
	b.addFragment(&message{meta: meta{Fragment: old.Fragment, Was: old.sequence}}, old.Logged)
	if size := b.encoded[len(b.encoded)-1].Size() + natsHeaders/2; int64(size) > b.log.MaxBody() {
		return fmt.Errorf("%.200q takes %d bytes; raise the NATS max_payload from %d until the migration is done", old.Identifiers[0].IRI, size, b.log.MaxBody())
	}
	return nil
}

// dropReplaced removes what a write replaced that came between the change of subjects and step 2,
// when the stream no longer kept to one message for each subject.
func (l *Log) dropReplaced(ctx context.Context) error {
	stream := l.stream()
	msg, err := stream.GetLastMsgForSubject(ctx, l.oldSubject(migratingControl))
	for err == nil {
		err = stream.Purge(ctx, jetstream.WithPurgeSubject(msg.Subject), jetstream.WithPurgeKeep(1))
		if err == nil {
			msg, err = stream.GetMsg(ctx, msg.Sequence+1, jetstream.WithGetMsgSubject(l.oldSubject("*")))
		}
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	}
	return l.conn.Explain(err)
}

// purgeThrough first ends the reading of any replica of the old release, which would take the purged
// messages for replaced ones and pass them. Its consumers are those that last a minute.
func (l *Log) purgeThrough(ctx context.Context, sequence uint64) error {
	consumers := l.stream().ListConsumers(ctx)
	var failed error
	for c := range consumers.Info() {
		if c.Config.Durable != "" || c.Config.InactiveThreshold != time.Minute {
			continue
		}
		if err := l.stream().DeleteConsumer(ctx, c.Name); !errors.Is(err, jetstream.ErrConsumerNotFound) {
			failed = cmp.Or(failed, err)
		}
	}
	if err := cmp.Or(failed, consumers.Err(), ctx.Err()); err != nil {
		return l.conn.Explain(err)
	}
	return l.conn.Explain(l.stream().Purge(ctx, jetstream.WithPurgeSequence(sequence+1)))
}

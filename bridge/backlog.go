package bridge

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Backlog is what lies ahead of a position.
type Backlog struct {
	// Count is the number of fragments. It also counts each resource that is now logged
	// under other identifiers.
	Count  uint64
	Oldest time.Time // when the first was logged
}

// Backlog measures what was logged after a position, without reading it.
func (l *Log) Backlog(ctx context.Context, after Position) (Backlog, error) {
	first, err := l.fragmentAfter(ctx, after.Sequence)
	if first == nil {
		return Backlog{}, err
	}

	// Sequences overstate it, since replaced messages leave gaps. Only a consumer counts.
	consumer, err := l.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:   first.Sequence,
		AckPolicy:     jetstream.AckNonePolicy,
		MemoryStorage: true,
		Replicas:      1,
	})
	if err != nil {
		return Backlog{}, l.conn.Explain(err)
	}
	info := consumer.CachedInfo()
	_ = l.stream.DeleteConsumer(ctx, info.Name) // or else the server does so in seconds

	backlog := Backlog{info.NumPending, first.Logged}
	for _, control := range []string{fenceControl, loadedControl} {
		m, err := l.message(l.stream.GetLastMsgForSubject(ctx, l.subjects+control))
		if err != nil {
			return Backlog{}, err
		}
		if m != nil && m.Sequence > first.Sequence && backlog.Count > 1 {
			backlog.Count--
		}
	}
	return backlog, nil
}

// fragmentAfter returns the first message after a sequence that is no control message, or nil.
func (l *Log) fragmentAfter(ctx context.Context, sequence uint64) (*message, error) {
	m, err := l.atOrAfter(ctx, sequence+1)
	for m != nil && m.fragment == nil {
		m, err = l.atOrAfter(ctx, m.Sequence+1)
	}
	return m, err
}

// Recent returns one of the last fragments up to a position, or nil if there is none.
func (l *Log) Recent(ctx context.Context, end Position) (*Fragment, error) {
	for back := uint64(1); ; back *= 2 {
		m, err := l.fragmentAfter(ctx, end.Sequence-min(back, end.Sequence))
		if m != nil {
			return m.fragment, nil
		}
		if err != nil || back >= end.Sequence {
			return nil, err
		}
	}
}

// Seek returns the position from which a Reader reads what was logged at or after t.
func (l *Log) Seek(ctx context.Context, t time.Time) (Position, error) {
	found := Position{Log: l.id}
	high, err := l.lastSequence(ctx)
	for low := uint64(1); err == nil && low <= high; {
		probe := low + (high-low)/2
		var m *message
		m, err = l.atOrAfter(ctx, probe)
		if m != nil && m.Logged.Before(t) {
			found, low = m.Position, m.Sequence+1
		} else {
			high = probe - 1
		}
	}
	return found, err
}

package bridge

import (
	"context"
	"time"
)

// pick returns the live message that choose names, and the index that it was chosen from. It is
// nil if choose returns zero. If the message is swept before it is read, another is chosen.
func (l *Log) pick(ctx context.Context, x *index, choose func(*index) uint64) (*message, *index, error) {
	for {
		if !l.isCurrent(x) {
			var err error
			x, err = l.sync(ctx)
			if err != nil {
				return nil, nil, err
			}
		}
		l.mu.RLock()
		current, sequence := x == l.index, choose(x)
		l.mu.RUnlock()
		if !current {
			continue
		} else if sequence == 0 {
			return nil, x, nil
		}
		if m, err := l.load(ctx, x, sequence); m != nil || err != nil {
			return m, x, err
		}
	}
}

func (l *Log) pickFragment(ctx context.Context, choose func(*index) uint64) (*Fragment, error) {
	m, x, err := l.pick(ctx, nil, choose)
	if m == nil {
		return nil, err
	}
	return l.fragmentOf(x, m, true), nil
}

func (l *Log) marks(ctx context.Context) (m marks, err error) {
	_, _, err = l.pick(ctx, nil, func(x *index) uint64 { m = x.Marks; return 0 })
	return m, err
}

// End returns the position of the newest message.
func (l *Log) End(ctx context.Context) (Position, error) {
	end := Position{Log: l.id}
	_, _, err := l.pick(ctx, nil, func(x *index) uint64 { end = x.End; return 0 })
	return end, err
}

// Loaded returns the position at which the collection's first load was complete.
// It is the zero Position until then.
func (l *Log) Loaded(ctx context.Context) (Position, error) {
	m, err := l.marks(ctx)
	return m.Loaded, err
}

// Get returns the newest fragment logged under a key, or nil if there is none.
func (l *Log) Get(ctx context.Context, key Key) (*Fragment, error) {
	return l.pickFragment(ctx, func(x *index) uint64 {
		e, _ := x.table.get(key)
		return e.sequence()
	})
}

// Find returns the newest fragment that has an identifier, among any others, or nil.
func (l *Log) Find(ctx context.Context, id Identifier) (*Fragment, error) {
	return l.pickFragment(ctx, func(x *index) uint64 {
		e, _ := x.owner(id.Key())
		return e.sequence()
	})
}

// Holds reports whether a resource that is not deleted has an identifier. It reads no fragment.
func (l *Log) Holds(ctx context.Context, id Identifier) (held bool, err error) {
	err = l.lookUp(ctx, func(x *index) {
		e, found := x.owner(id.Key())
		held = found && !e.has(isDeleted)
	})
	return held, err
}

// Knows is like Holds, but counts a deletion too.
func (l *Log) Knows(ctx context.Context, id Identifier) (known bool, err error) {
	err = l.lookUp(ctx, func(x *index) { _, known = x.owner(id.Key()) })
	return known, err
}

// lookUp looks at the index, and asks the leader only if that is not current.
func (l *Log) lookUp(ctx context.Context, look func(*index)) error {
	if err := context.Cause(l.ctx); err != nil {
		return err
	}
	_, _, err := l.pick(ctx, locked(l, func() *index { return l.index }), func(x *index) uint64 { look(x); return 0 })
	return err
}

// Recent returns one of the last fragments up to a position, or nil if there is none.
func (l *Log) Recent(ctx context.Context, end Position) (*Fragment, error) {
	return l.pickFragment(ctx, func(x *index) uint64 {
		if last := atOrBefore(x.Live, x.inStream(end.Sequence)); last != 0 || end.Sequence == 0 {
			return last
		}
		return x.liveAfter(0) // all have been replaced since
	})
}

// Backlog is what lies ahead of a position.
type Backlog struct {
	Count  uint64    // of fragments
	Oldest time.Time // when the first was logged
}

// Backlog measures what was logged after a position, without reading it.
func (l *Log) Backlog(ctx context.Context, after Position) (Backlog, error) {
	var count uint64
	first, _, err := l.pick(ctx, nil, func(x *index) uint64 {
		at := x.inStream(after.Sequence)
		count = x.countAfter(at)
		return x.liveAfter(at)
	})
	if first == nil {
		return Backlog{}, err
	}
	return Backlog{count, first.Logged}, nil
}

// Seek returns the position from which a Reader reads what was logged at or after t.
func (l *Log) Seek(ctx context.Context, t time.Time) (Position, error) {
	found, low, high := Position{Log: l.id}, uint64(0), ^uint64(0)
	var x *index
	// Most look for a recent time, and each probe may load a block, so they start at the end.
	for step := uint64(1); ; step = min(8*step, 1<<40) {
		var m *message
		var err error
		m, x, err = l.pick(ctx, x, func(x *index) uint64 {
			first, last := x.Live.Rank(low)+1, x.Live.Rank(high)
			if first > last {
				return 0
			} else if low == 0 && step < (last-first)/2 {
				return nth(x.Live, last+1-step)
			}
			return nth(x.Live, first+(last-first)/2)
		})
		switch {
		case m == nil:
			return found, err
		case m.Logged.Before(t):
			found, low = m.position(l.id), m.sequence
		default:
			high = m.sequence - 1
		}
	}
}

// Verify returns ErrLost unless reading on from p misses nothing that the log holds.
func (l *Log) Verify(ctx context.Context, p Position) error {
	_, err := l.verify(ctx, p)
	return err
}

// verify looks for a message up to p's sequence that was logged after p's time. One that
// has been replaced does no harm, since its replacement lies ahead.
func (l *Log) verify(ctx context.Context, p Position) (*index, error) {
	if p.Log != "" && p.Log != l.id {
		return nil, ErrLost
	}
	lost := false
	m, x, err := l.pick(ctx, nil, func(x *index) uint64 {
		passes := func(mark Position) bool { return mark.Sequence <= p.Sequence && mark.Logged.After(p.Logged) }
		migrated := x.Marks.Migrated
		migrated.Sequence++
		lost = p.Sequence > x.End.Sequence || passes(x.End) || passes(x.Marks.Damage) || passes(migrated)
		if lost || p.Sequence == x.End.Sequence {
			return 0
		}
		return atOrBefore(x.Live, x.inStream(p.Sequence))
	})
	if err == nil && (lost && p.Sequence > 0 || m != nil && m.Logged.After(p.Logged)) {
		return nil, ErrLost
	}
	return x, err
}

package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/sdgate/sdgate/fragment"
)

// The bounds of one atomic batch. A server allows 1,000 messages, unless it is told otherwise.
const (
	maxBatch      = 1000
	maxBatchBytes = 16 << 20
	appendTimeout = 15 * time.Second
)

// errDropped means that the server did not store a batch, as when the stream's settings change meanwhile.
var errDropped = errors.New("NATS dropped the batch")

// errSmaller means that the server takes fewer messages at once. The next batch will have fewer.
var errSmaller = errors.New("the batch is over the server's limit")

// batch is the messages of one atomic append, on the condition that the log ends where it did.
type batch struct {
	log     *Log
	index   *index // nil during a migration
	edition string // of its writer

	// The log as it will be after the messages so far.
	end     Position
	totals  totals
	control uint64
	marks   marks

	messages []*message
	encoded  []*nats.Msg
	touched  map[Key]bool
	bytes    int
	replaced int
	ending   int // 1 if the first message ends an edition
}

func (l *Log) newBatch(x *index) *batch {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return &batch{log: l, index: x, end: x.End, totals: x.Totals, control: x.Control, marks: x.Marks, touched: map[Key]bool{}}
}

func (b *batch) hasRoom(f *Fragment) bool {
	return len(b.messages) == 0 || len(b.messages) < int(b.log.conn.batchLimit.Load()) && b.bytes+len(f.Body) <= maxBatchBytes
}

// offer adds a fragment if it is a change, and reports whether it has been dealt with. The index
// knows only committed messages, so one that depends on this batch must wait for the next.
func (b *batch) offer(ctx context.Context, f *Fragment) (taken bool, err error) {
	l, key := b.log, f.Key()
	m := &message{meta: meta{Fragment: f}, key: key}
	m.Fragment = m.fragment("", true) // readers will share it, and the caller may use f again
	m.Former, m.IfPresent, m.Position = l.fitFormer(f, m.Former), false, Position{}

	ids := claims(m.Fragment, key)
	l.mu.RLock()
	replaced := b.index.sharing(ids)
	isChange := b.index.isChange(f, key, replaced)
	l.mu.RUnlock()
	for _, e := range replaced {
		ids = append(ids, e.key)
	}
	if !b.hasRoom(f) || slices.ContainsFunc(ids, func(id Key) bool { return b.touched[id] }) {
		return false, nil
	} else if !isChange {
		return true, nil
	}

	b.endOtherEdition()
	if err := b.inherit(ctx, m, replaced); err != nil {
		return false, err
	}
	for _, id := range append(ids, claims(m.Fragment, key)...) {
		b.touched[id] = true
	}
	for _, e := range replaced {
		b.totals.remove(e.sequence())
	}
	b.replaced += len(replaced)
	b.addFragment(m, b.nextTime())
	return true, nil
}

// inherit notes in a message what it replaces, and the identifiers that those states went by.
func (b *batch) inherit(ctx context.Context, m *message, replaced []entry) error {
	l, own := b.log, b.end.Sequence+1
	given := m.Former
	for i := range given {
		given[i].Until = own
	}
	var inherited []fragment.Former
	spare := 0
	if len(replaced) > 1 {
		spare = l.spareRoom(m.Fragment) / 2
	}
	m.InSnapshot = m.Origin == FromSnapshot
	for _, e := range replaced {
		m.InSnapshot = m.InSnapshot || e.has(inSnapshot)
		if len(m.Replaces) == 0 || len(m.Replaces) < spare/replacesBytes {
			m.Replaces = append(m.Replaces, e.sequence())
		}
		if e.key == m.key && !e.has(hasFormer) {
			continue
		}
		old, err := l.load(ctx, b.index, e.sequence())
		if err != nil {
			return err
		} else if old == nil {
			return ErrConflict
		}
		inherited = append(inherited, formerOf(l.fragmentOf(b.index, old, false), m.Fragment, own)...)
	}
	if len(inherited)+len(given) == 0 {
		return nil
	}

	// What was given replaces something, so it goes last, where there is sure to be room.
	seen := map[Key]bool{}
	for _, id := range m.Identifiers {
		seen[id.Key()] = true
	}
	isRepeat := func(former fragment.Former) bool {
		repeat := seen[former.Key()]
		seen[former.Key()] = true
		return repeat
	}
	given = slices.DeleteFunc(given, isRepeat)
	inherited = slices.DeleteFunc(inherited, func(former fragment.Former) bool { return isRepeat(former) || b.touched[former.Key()] })
	m.Former = l.fitFormer(m.Fragment, append(inherited, given...))
	return nil
}

// formerOf returns all that an old state was known by. Whoever holds that state is reached by an
// identifier that the new one, at a sequence, shares with it, if it shares any.
func formerOf(old, next *Fragment, sequence uint64) []fragment.Former {
	kept := fragment.KeysOf(next.Identifiers)
	if slices.ContainsFunc(old.Identifiers, func(id Identifier) bool { return slices.Contains(kept, id.Key()) }) {
		sequence = old.Position.Sequence
	}
	former := old.Former
	for _, id := range old.Identifiers {
		former = append(former, fragment.Former{Identifier: id, Until: sequence})
	}
	return former
}

func (b *batch) nextTime() time.Time {
	if now := time.Now().UTC(); now.After(b.end.Logged) {
		return now
	}
	return b.end.Logged.Add(1)
}

func (b *batch) addFragment(m *message, logged time.Time) {
	b.totals.add(b.end.Sequence + 1)
	b.add(m, logged)
}

// addControl adds a control message. change may edit the marks, and is told the message's position.
func (b *batch) addControl(name string, change func(*marks, Position)) {
	at := Position{Log: b.log.id, Sequence: b.end.Sequence + 1, Logged: b.nextTime()}
	if change != nil {
		change(&b.marks, at)
	}
	b.totals.moveControl(b.control, at.Sequence)
	b.control = at.Sequence
	b.add(&message{meta: meta{Control: name, Marks: new(b.marks)}}, at.Logged)
}

func (b *batch) add(m *message, logged time.Time) {
	b.end.Sequence, b.end.Logged = b.end.Sequence+1, logged
	m.Format, m.Logged, m.Totals, m.sequence = formatVersion, logged, b.totals, b.end.Sequence
	b.messages, b.encoded = append(b.messages, m), append(b.encoded, b.log.encode(m))
	b.bytes += m.size
}

// commit stores the messages, and applies them to the index.
func (b *batch) commit(ctx context.Context) error {
	if len(b.messages) == 0 {
		return nil
	}
	l := b.log
	if err := b.publish(ctx); err != nil {
		return fmt.Errorf("append to log %s: %w", l.name, err)
	}
	if b.index != nil {
		l.apply(b.index, b.messages, true)
		l.sweeper.leads.Store(true)
		l.conn.announce(l.id, b.end.Sequence)
	}
	b.messages, b.encoded, b.bytes = nil, nil, 0
	return nil
}

func (b *batch) publish(ctx context.Context) error {
	conn, count := b.log.conn, len(b.encoded)
	if b.messages[count-1].Fragment != nil {
		if err := conn.embedded.admit(2 * int64(b.bytes)); err != nil { // a batch is staged on disk before it is stored
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	b.encoded[0].Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(b.messages[0].sequence-1, 10))
	var err error
	if count == 1 {
		_, err = conn.JetStream().PublishMsg(ctx, b.encoded[0]) // a batch costs milliseconds more
	} else {
		_, err = jetstreamext.PublishMsgBatch(ctx, conn.JetStream(), b.encoded)
	}
	b.log.uncertain.Store(err != nil)
	if codeOf(err) == batchDropped {
		return errDropped
	} else if codeOf(err) == batchTooLarge {
		conn.batchLimit.Store(int64(count / 2))
		return errSmaller
	}
	return conn.Explain(err)
}

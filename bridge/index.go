package bridge

import (
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/sdgate/sdgate/fragment"
)

// totals is what a log should hold: the number of live fragments, and a checksum of the live
// sequences. A sweep changes neither, and any other hole does.
type totals struct{ Count, Sum uint64 }

func (t *totals) add(sequence uint64)    { t.Count, t.Sum = t.Count+1, t.Sum^mix(sequence) }
func (t *totals) remove(sequence uint64) { t.Count, t.Sum = t.Count-1, t.Sum^mix(sequence) }

// moveControl takes in a new control message. Zero stands for none.
func (t *totals) moveControl(from, to uint64) { t.Sum ^= mix(from) ^ mix(to) }

// mix spreads the bits of a number, so that those of a run of sequences do not cancel out.
// It is part of the storage format.
func mix(n uint64) uint64 {
	for range 3 {
		n = (n ^ n>>32) * 0x9e3779b97f4a7c15
	}
	return n ^ n>>32
}

// index is what a log holds. Applying its messages in order rebuilds it, whichever of the dead
// ones have been swept. Its sequences are the stream's, and its exported fields are for its file.
type index struct {
	table table

	// A resource with one identifier has that identifier's key. These are for the others.
	Members map[Key][]Key // the identifiers of a resource
	Owners  map[Key]Key   // the resource of an identifier

	Live    *roaring64.Bitmap // the newest fragment of each resource
	Deleted *roaring64.Bitmap // those that are deletions
	Dead    *roaring64.Bitmap // all other messages that are not known to be swept
	// Ordered is those of the dead that must outlast all before them, since no later message
	// of their key would keep an earlier one from looking live.
	Ordered *roaring64.Bitmap

	// The nth of Was is the position of the migrated fragment at the nth of Copies.
	Was, Copies *roaring64.Bitmap

	End        Position
	Written    uint64    // the last message that a writer must have seen
	LastChange time.Time // when the last fragment was logged
	Control    uint64
	Marks      marks

	Bytes          uint64    // of the live fragments
	Totals, Stated totals    // as counted, and as the last message has them
	Sound          time.Time // when they last agreed
}

func newIndex(log string) *index {
	return &index{
		table: newTable(), Members: map[Key][]Key{}, Owners: map[Key]Key{}, End: Position{Log: log},
		Live: roaring64.New(), Deleted: roaring64.New(), Dead: roaring64.New(), Ordered: roaring64.New(),
		Was: roaring64.New(), Copies: roaring64.New(),
	}
}

func (x *index) resources() int { return x.table.count - int(x.Deleted.GetCardinality()) }

// owner returns the resource that has an identifier.
func (x *index) owner(id Key) (entry, bool) {
	if key, ok := x.Owners[id]; ok {
		id = key
	}
	return x.table.get(id)
}

// sharing returns the resources that have any of these identifiers.
func (x *index) sharing(ids []Key) (entries []entry) {
	for _, id := range ids {
		if e, ok := x.owner(id); ok && !slices.Contains(entries, e) {
			entries = append(entries, e)
		}
	}
	return entries
}

// claims returns the identifiers whose resources a fragment replaces. key is its own.
func claims(f *Fragment, key Key) []Key {
	ids := []Key{key}
	if len(f.Identifiers) > 1 {
		ids = fragment.KeysOf(f.Identifiers)
	}
	for _, former := range f.Former {
		ids = append(ids, former.Key())
	}
	return ids
}

// isChange reports whether logging f in place of some entries could tell a subscriber anything.
// What is older than the last damage or restore may be older than what subscribers hold, so it equals nothing.
func (x *index) isChange(f *Fragment, key Key, replaced []entry) bool {
	if f.Deleted && f.IfPresent && !slices.ContainsFunc(replaced, func(e entry) bool { return !e.has(isDeleted) }) {
		return false
	}
	if len(replaced) != 1 {
		return true
	}
	e := replaced[0]
	return e.key != key || e.has(isDeleted) != f.Deleted || !f.Deleted && e.digest != shorten(f.Digest) ||
		e.sequence() < max(x.Marks.Damage.Sequence, x.Marks.Restore.At.Sequence)
}

func (x *index) apply(m *message) {
	if m.Fragment != nil {
		x.put(m)
		x.LastChange = m.Logged
	} else {
		x.setControl(m)
	}
	if m.Control != expiredControl && m.Control != sealedControl && m.Control != releasedControl || m.sequence != x.End.Sequence+1 {
		x.Written = m.sequence
	}
	x.End.Sequence, x.End.Logged, x.Stated = m.sequence, m.Logged, m.Totals
	if x.Totals == x.Stated {
		x.Sound = m.Logged
	}
}

func (x *index) put(m *message) {
	var flags uint64
	ids := claims(m.Fragment, m.key)
	for _, e := range x.sharing(ids) {
		x.remove(e, e.key != m.key)
		if e.key != m.key {
			flags |= hasRetired
		}
	}
	if m.Deleted {
		flags |= isDeleted
		x.Deleted.Add(m.sequence)
	}
	if m.InSnapshot {
		flags |= inSnapshot
	}
	if len(m.Former) > 0 {
		flags |= hasFormer
	}
	e := newEntry(m.key, m.Digest, m.sequence, m.size, flags)
	x.table.add(e)
	x.Live.Add(m.sequence)
	x.Totals.add(m.sequence)
	x.Bytes += e.size()

	if own := ids[:len(ids)-len(m.Former)]; len(own) > 1 {
		x.Members[m.key] = own
		for _, id := range own {
			x.Owners[id] = m.key
		}
	}
	if m.Was != 0 {
		x.Was.Add(m.Was)
		x.Copies.Add(m.sequence)
	}
}

// remove makes an entry dead. endsKey is set if no message of its key follows.
func (x *index) remove(e entry, endsKey bool) {
	for _, id := range x.Members[e.key] {
		delete(x.Owners, id)
	}
	delete(x.Members, e.key)
	x.table.remove(e.key)
	x.Live.Remove(e.sequence())
	x.Deleted.Remove(e.sequence())
	x.Dead.Add(e.sequence())
	if endsKey || e.has(hasRetired) {
		x.Ordered.Add(e.sequence())
	}
	x.Totals.remove(e.sequence())
	x.Bytes -= e.size()
}

func (x *index) setControl(m *message) {
	if x.Control != 0 {
		x.Dead.Add(x.Control)
	}
	x.Totals.moveControl(x.Control, m.sequence)
	x.Control, x.Marks = m.sequence, *m.Marks

	horizon := x.inStream(x.Marks.Horizon.Sequence)
	if x.Deleted.Rank(horizon) == 0 {
		return
	}
	var expired []entry
	for e := range x.table.all {
		if e.has(isDeleted) && e.sequence() <= horizon {
			expired = append(expired, e)
		}
	}
	for _, e := range expired {
		x.remove(e, true)
	}
}

// inStream returns the stream's sequence up to which lies all that a position has passed.
func (x *index) inStream(position uint64) uint64 { return x.inStreamAfter(x.Marks.Migrated, position) }

func (x *index) inStreamAfter(migrated Position, position uint64) uint64 {
	if position > migrated.Sequence {
		return position
	}
	return nth(x.Copies, x.Was.Rank(position))
}

// nth counts from one, and returns zero if there is none.
func nth(set *roaring64.Bitmap, n uint64) uint64 {
	if n == 0 {
		return 0
	}
	sequence, _ := set.Select(n - 1)
	return sequence
}

// atOrBefore returns the last of a set up to a sequence, or zero.
func atOrBefore(set *roaring64.Bitmap, sequence uint64) uint64 { return nth(set, set.Rank(sequence)) }

// liveAfter returns the first live fragment after a sequence, or zero.
func (x *index) liveAfter(sequence uint64) uint64 {
	if sequence >= x.End.Sequence {
		return 0
	} else if x.Live.Contains(sequence + 1) {
		return sequence + 1
	}
	live := x.Live.Iterator()
	live.AdvanceIfNeeded(sequence + 1)
	if !live.HasNext() {
		return 0
	}
	return live.Next()
}

func (x *index) countAfter(sequence uint64) uint64 {
	if sequence >= x.End.Sequence {
		return 0
	}
	return x.Totals.Count - x.Live.Rank(sequence)
}

// stored returns the number of messages that the stream holds, if no one else has removed any.
func (x *index) stored() uint64 { return x.Totals.Count + x.Dead.GetCardinality() + min(x.Control, 1) }

// dropOwned removes the former identifiers that some resource has now.
func (x *index) dropOwned(f *Fragment) {
	f.Former = slices.DeleteFunc(f.Former, func(former fragment.Former) bool {
		_, owned := x.owner(former.Key())
		return owned
	})
}

package bridge

import (
	"slices"

	"github.com/sdgate/sdgate/fragment"
)

// index is what a log holds, in memory. Asking NATS for one subject loads a whole block
// from disk, which is far too slow to do for every change.
type index struct {
	records map[Key]record
	live    int // records that are not deletions

	// A resource with one identifier has that identifier's key. These are for the others.
	members map[Key][]Key // the identifiers of a resource
	owners  map[Key]Key   // the resource of an identifier
}

// record holds no pointer, so the garbage collector does not scan a large index.
type record struct {
	digest     Key
	deleted    bool
	inSnapshot bool
}

func newIndex() *index {
	return &index{records: map[Key]record{}, members: map[Key][]Key{}, owners: map[Key]Key{}}
}

func recordOf(f *Fragment) record { return record{f.Digest, f.Deleted, f.InSnapshot} }

// sharing returns the resources that have any of these identifiers.
func (x *index) sharing(ids []Key) []Key {
	var keys []Key
	for _, key := range ids {
		if owner, ok := x.owners[key]; ok {
			key = owner
		}
		if _, ok := x.records[key]; ok && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// touches returns the keys of f's identifiers, and of the resources that have any of them.
func (x *index) touches(f *Fragment) []Key {
	ids := fragment.KeysOf(f.Identifiers)
	return append(x.sharing(ids), ids...)
}

// changes reports whether logging f would tell a subscriber anything, and which other
// resources it would replace.
func (x *index) changes(f *Fragment) (changed bool, retired []Key) {
	own, live, same := f.Key(), false, false
	for _, key := range x.sharing(fragment.KeysOf(f.Identifiers)) {
		stored := x.records[key]
		live = live || !stored.deleted
		if key == own {
			same = stored.deleted == f.Deleted && (f.Deleted || stored.digest == f.Digest)
		} else {
			retired = append(retired, key)
		}
	}
	return !same && (live || !f.IfPresent), retired
}

// inSnapshot reports whether f, or a state that it replaces, came from a snapshot.
func (x *index) inSnapshot(f *Fragment) bool {
	return f.Origin == FromSnapshot ||
		slices.ContainsFunc(x.sharing(fragment.KeysOf(f.Identifiers)), func(key Key) bool { return x.records[key].inSnapshot })
}

// put records a fragment in place of all that share an identifier with it.
func (x *index) put(f *Fragment) {
	ids, own := fragment.KeysOf(f.Identifiers), f.Key()
	for _, key := range x.sharing(ids) {
		x.remove(key)
	}
	x.records[own] = recordOf(f)
	if !f.Deleted {
		x.live++
	}
	if len(ids) > 1 {
		x.members[own] = ids
		for _, id := range ids {
			x.owners[id] = own
		}
	}
}

func (x *index) remove(key Key) {
	if r, ok := x.records[key]; ok && !r.deleted {
		x.live--
	}
	for _, id := range x.members[key] {
		delete(x.owners, id)
	}
	delete(x.members, key)
	delete(x.records, key)
}

package bridge

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// entry is what the index knows of a resource. It takes 32 bytes and holds no pointer, so the
// garbage collector does not scan it.
type entry struct {
	key    Key
	digest uint64 // two states of one resource share it once in 2^64
	packed uint64 // from the top: 44 bits of sequence, 16 of size, and the flags
}

const (
	isDeleted  = 1 << iota
	inSnapshot // it, or a state that it replaced, came from a snapshot
	hasFormer  // it has former identifiers
	hasRetired // it replaced a resource that had another key
)

// Sizes are exact up to this, and in kilobytes above it.
const exactSize = 1 << 15

func newEntry(key, digest Key, sequence uint64, size int, flags uint64) entry {
	if size > exactSize {
		size = exactSize + min(size>>10, exactSize-1)
	}
	return entry{key, shorten(digest), sequence<<20 | uint64(size)<<4 | flags}
}

func shorten(digest Key) uint64 {
	return binary.BigEndian.Uint64(digest[:]) ^ mix(binary.BigEndian.Uint64(digest[8:]))
}

func (e entry) sequence() uint64     { return e.packed >> 20 }
func (e entry) has(flag uint64) bool { return e.packed&flag != 0 }

func (e entry) size() uint64 {
	size := e.packed >> 4 & 0xffff
	if size > exactSize {
		return (size - exactSize) << 10
	}
	return size
}

// table is a set of entries in order of key, which takes half the memory of a map. Keys are
// hashes, so their first bits spread them evenly over buckets that are short enough to insert into.
type table struct {
	buckets [][]entry
	bits    int
	count   int
}

const meanBucket = 128

func newTable() table { return table{buckets: make([][]entry, 1)} }

func prefixOf(key Key) uint64 { return binary.BigEndian.Uint64(key[:]) }

func (t *table) find(key Key) (bucket *[]entry, i int, found bool) {
	bucket = &t.buckets[prefixOf(key)>>(64-t.bits)]
	i, found = slices.BinarySearchFunc(*bucket, key, func(e entry, key Key) int {
		if order := cmp.Compare(prefixOf(e.key), prefixOf(key)); order != 0 {
			return order
		}
		return bytes.Compare(e.key[:], key[:])
	})
	return bucket, i, found
}

func (t *table) get(key Key) (entry, bool) {
	bucket, i, found := t.find(key)
	if !found {
		return entry{}, false
	}
	return (*bucket)[i], true
}

// add takes a key that the table lacks.
func (t *table) add(e entry) {
	if t.count >= meanBucket<<t.bits {
		t.split()
	}
	bucket, i, _ := t.find(e.key)
	if len(*bucket) == cap(*bucket) { // append would double it
		*bucket = append(slices.Grow([]entry(nil), len(*bucket)+meanBucket/16), *bucket...)
	}
	*bucket = slices.Insert(*bucket, i, e)
	t.count++
}

func (t *table) remove(key Key) {
	if bucket, i, found := t.find(key); found {
		*bucket = slices.Delete(*bucket, i, i+1)
		t.count--
	}
}

// split halves every bucket. It frees each as it goes, so the table is never held twice.
func (t *table) split() {
	halves := make([][]entry, 0, 2*len(t.buckets))
	for i, bucket := range t.buckets {
		middle := slices.IndexFunc(bucket, func(e entry) bool { return prefixOf(e.key)<<t.bits>>63 == 1 })
		if middle < 0 {
			middle = len(bucket)
		}
		halves = append(halves, slices.Clone(bucket[:middle]), slices.Clone(bucket[middle:]))
		t.buckets[i] = nil
	}
	t.buckets, t.bits = halves, t.bits+1
}

// all yields each entry, in order of key.
func (t *table) all(yield func(entry) bool) {
	for _, bucket := range t.buckets {
		for _, e := range bucket {
			if !yield(e) {
				return
			}
		}
	}
}

// reserve prepares for entries that come in order of key, and would otherwise crowd one bucket.
func (t *table) reserve(count int) {
	for count > meanBucket<<t.bits {
		t.split()
	}
}

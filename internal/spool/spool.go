// Package spool groups values by key on disk, so that memory does not grow with their number.
//
// Its files have no name from the moment they are made, so not even a crash leaves one behind.
package spool

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
)

// runBytes is how much is sorted in memory at a time.
const runBytes = 16 << 20

// Key is a hash, under which values are grouped.
type Key [16]byte

// KeyOf returns the key of a name.
func KeyOf(name string) Key {
	sum := sha256.Sum256([]byte(name))
	return Key(sum[:])
}

func compare(a, b Key) int { return bytes.Compare(a[:], b[:]) }

// Spool takes values in any order until Sort is called, and then gives them back by key,
// each key's in the order in which they came. Close it after use.
type Spool struct {
	dir      string
	runBytes int

	values []byte // the run that is being filled
	spans  []span
	runs   []int64 // where each of the written ones ends

	file   *file
	blocks []block
	keys   int
}

type span struct {
	key      Key
	from, to int
}

// New returns a spool that keeps its files in dir.
func New(dir string) *Spool { return &Spool{dir: dir, runBytes: runBytes} }

// Add stores a copy of value.
func (s *Spool) Add(key Key, value []byte) error {
	s.spans = append(s.spans, span{key, len(s.values), len(s.values) + len(value)})
	s.values = append(s.values, value...)
	if len(s.values)+32*len(s.spans) < s.runBytes {
		return nil
	}
	return s.writeRun()
}

func (s *Spool) writeRun() (err error) {
	if s.file == nil {
		s.file, err = create(s.dir)
		if err != nil {
			return err
		}
	}
	slices.SortFunc(s.spans, func(a, b span) int { return cmp.Or(compare(a.key, b.key), a.from-b.from, a.to-b.to) })
	for _, span := range s.spans {
		s.file.write(span.key, s.values[span.from:span.to])
	}
	s.values, s.spans, s.runs = s.values[:0], s.spans[:0], append(s.runs, s.file.size)
	return s.file.flush()
}

// Sort merges the runs into one file, and indexes that.
func (s *Spool) Sort(ctx context.Context) error {
	if err := s.writeRun(); err != nil {
		return err
	}
	unsorted := s.file
	defer unsorted.close()
	sorted, err := create(s.dir)
	s.file, s.values, s.spans = sorted, nil, nil
	if err != nil {
		return err
	}

	// heads holds the runs that have values left, the one whose value comes next last.
	var heads []head
	advance := func(h head) error {
		if h.next() {
			at, _ := slices.BinarySearchFunc(heads, h, func(a, b head) int { return cmp.Or(compare(b.key, a.key), b.run-a.run) })
			heads = slices.Insert(heads, at, h)
		}
		return cmp.Or(h.err, ctx.Err())
	}
	start := int64(0)
	for run, end := range s.runs {
		err, start = cmp.Or(err, advance(head{unsorted.reader(start, end, 32<<10), run})), end
	}
	for last := (Key{}); len(heads) > 0 && err == nil; {
		h := heads[len(heads)-1]
		heads = heads[:len(heads)-1]
		if s.keys == 0 || h.key != last {
			s.index(h.key)
			last = h.key
		}
		sorted.write(h.key, h.value)
		err = advance(h)
	}
	return cmp.Or(err, sorted.flush())
}

// head is a run, read up to its next value.
type head struct {
	*reader
	run int
}

// Close frees the disk space.
func (s *Spool) Close() {
	if s.file != nil {
		s.file.close()
	}
}

package spool

import (
	"iter"
	"slices"
)

// blockBytes is about how much is read to find one key.
const blockBytes = 4 << 10

// block is a part of the sorted file. A key's values all lie in one block.
type block struct {
	first   Key
	ordinal int // of the first key
	offset  int64
}

// index notes that a new key's values are about to be written.
func (s *Spool) index(key Key) {
	if n := len(s.blocks); n == 0 || s.file.size-s.blocks[n-1].offset >= blockBytes {
		s.blocks = append(s.blocks, block{key, s.keys, s.file.size})
	}
	s.keys++
}

// Group is the values of one key.
type Group struct {
	Ordinal int    // of the key, from 0 to Keys
	Values  []byte // joined; only the first ones if the group is Cut
	Cut     bool   // its values are over the limit that was given
}

func (g *Group) add(value []byte, limit int) {
	g.Cut = g.Cut || len(g.Values) > 0 && len(g.Values)+len(value) > limit
	if !g.Cut {
		g.Values = append(g.Values, value...)
	}
}

// Keys returns the number of distinct keys, once the spool is sorted.
func (s *Spool) Keys() int { return s.keys }

// Get returns a key's group, or nil if it has no values. It is safe for concurrent use.
func (s *Spool) Get(key Key, limit int) (*Group, error) {
	i, exact := slices.BinarySearchFunc(s.blocks, key, func(b block, key Key) int { return compare(b.first, key) })
	if !exact {
		i--
	}
	if i < 0 {
		return nil, nil
	}
	end := s.file.size
	if i+1 < len(s.blocks) {
		end = s.blocks[i+1].offset
	}
	var g *Group
	r, last, ordinal := s.file.reader(s.blocks[i].offset, end, blockBytes), s.blocks[i].first, s.blocks[i].ordinal
	for (g == nil || !g.Cut) && r.next() && compare(r.key, key) <= 0 {
		if r.key != last {
			last, ordinal = r.key, ordinal+1
		}
		if r.key == key {
			if g == nil {
				g = &Group{Ordinal: ordinal}
			}
			g.add(r.value, limit)
		}
	}
	return g, r.err
}

// All yields every group, in the order of the keys.
func (s *Spool) All(limit int) iter.Seq2[*Group, error] {
	return func(yield func(*Group, error) bool) {
		r := s.file.reader(0, s.file.size, 256<<10)
		for more, ordinal := r.next(), 0; more; ordinal++ {
			g := &Group{Ordinal: ordinal}
			for key := r.key; more && r.key == key; more = r.next() {
				g.add(r.value, limit)
			}
			if r.err == nil && !yield(g, nil) {
				return
			}
		}
		if r.err != nil {
			yield(nil, r.err)
		}
	}
}

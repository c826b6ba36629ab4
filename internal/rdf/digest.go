package rdf

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// refinements is how many steps away a blank node's surroundings are looked at.
const refinements = 16

var scratches = sync.Pool{New: func() any { return new([]byte) }}

// Digest returns a hash of what the statements say. Their order, repeats, the labels
// of blank nodes and the case of language tags make no difference.
//
// Equal digests always mean equal graphs. Equal graphs can differ in digest, but only
// if they have blank nodes that look alike for many steps and are not interchangeable.
func Digest(statements []Statement) [sha256.Size]byte {
	labels := canonicalLabels(statements)
	size := 0
	for _, s := range statements {
		size += s.Size() + 16
	}
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	*scratch = slices.Grow((*scratch)[:0], size)
	buf := *scratch
	keys := make([][]byte, len(statements))
	for i, s := range statements {
		start := len(buf)
		buf = appendKey(buf, s, labels)
		keys[i] = buf[start:]
	}
	slices.SortFunc(keys, bytes.Compare)
	sum := sha256.New()
	for _, key := range slices.CompactFunc(keys, bytes.Equal) {
		sum.Write(key)
	}
	return [sha256.Size]byte(sum.Sum(buf[:0]))
}

// appendKey appends a statement so that no other sequence of statements gives the same bytes.
func appendKey(dst []byte, s Statement, labels map[string]string) []byte {
	for _, t := range []Term{s.Subject, named(s.Predicate), s.Object} {
		if t.Kind == Blank {
			t.Value = labels[t.Value]
		}
		if t.Language != "" {
			t.Language = strings.ToLower(t.Language)
		}
		dst = append(dst, byte(t.Kind))
		for _, part := range []string{t.Value, t.Datatype, t.Language} {
			dst = append(binary.AppendUvarint(dst, uint64(len(part))), part...)
		}
	}
	return dst
}

// canonicalLabels numbers the blank nodes by their place in the graph: it colours each
// by its surroundings, then walks the graph in the order of the colours.
func canonicalLabels(statements []Statement) map[string]string {
	var edges []edge
	seen := map[Statement]bool{}
	for _, s := range statements {
		if s.Subject.Kind != Blank && s.Object.Kind != Blank {
			continue
		}
		s.Object.Language = strings.ToLower(s.Object.Language)
		if !seen[s] {
			seen[s] = true
			h := fnv.New64a()
			h.Write(appendKey(nil, s, nil))
			edges = append(edges, edge{from: blankLabel(s.Subject), to: blankLabel(s.Object), shape: h.Sum64()})
		}
	}
	if len(edges) == 0 {
		return nil
	}
	colour(edges)
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.colour, b.colour) })

	children := map[string][]string{}
	for _, e := range edges {
		children[e.from] = append(children[e.from], e.to)
	}
	queue := children[""] // what named resources point to; then whatever they do not reach
	labels := map[string]string{"": ""}
	for _, e := range append([]edge{{}}, edges...) {
		for queue = append(queue, e.from); len(queue) > 0; queue = queue[1:] {
			if _, done := labels[queue[0]]; !done {
				labels[queue[0]] = strconv.Itoa(len(labels))
				queue = append(queue, children[queue[0]]...)
			}
		}
	}
	return labels
}

// edge is a statement with a blank node at one end or both. Any other end is "".
type edge struct {
	from, to string
	shape    uint64 // a hash of all but the blank nodes
	colour   uint64
}

func blankLabel(t Term) string {
	if t.Kind == Blank {
		return t.Value
	}
	return ""
}

func colour(edges []edge) {
	nodes, distinct := map[string]uint64{}, 0
	for range refinements {
		next, colours := map[string]uint64{}, map[uint64]bool{}
		for i := range edges {
			e := &edges[i]
			e.colour = mix(mix(e.shape+nodes[e.from]) + nodes[e.to])
			next[e.from] += mix(e.colour + 1)
			next[e.to] += mix(e.colour + 2)
			colours[e.colour] = true
		}
		if len(colours) == distinct {
			return
		}
		delete(next, "")
		nodes, distinct = next, len(colours)
	}
}

// mix scatters the bits of x, so that sums of results rarely collide.
func mix(x uint64) uint64 {
	x = (x ^ x>>32) * 0x9E3779B97F4A7C15
	x = (x ^ x>>29) * 0xD6E8FEB86659FD93
	return x ^ x>>32
}

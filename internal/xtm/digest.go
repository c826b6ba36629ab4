package xtm

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/sdgate/sdgate/internal/strictxml"
)

// Digest returns a hash of what the map says. Layout, prefixes, comments and the order
// of elements make no difference, except inside a value.
func (m *Map) Digest() [sha256.Size]byte {
	root := digest(m.root)
	return sha256.Sum256(append(root[:], m.base...))
}

func digest(n *strictxml.Node) [sha256.Size]byte {
	var parts [][]byte
	for _, a := range n.Attrs {
		parts = append(parts, []byte("@"+a.Space+" "+a.Local+" "+a.Value))
	}
	if isValue(n) {
		parts = append(parts, appendValue([]byte("="), n))
	} else {
		for child := range n.Elements() {
			sum := digest(child)
			parts = append(parts, []byte("<"+string(sum[:])))
		}
	}
	slices.SortFunc(parts, bytes.Compare)
	return sha256.Sum256(append([]byte(n.Name.Space+" "+n.Name.Local+"\x00"), bytes.Join(parts, []byte{0})...))
}

// appendValue appends the content of a value, where every character counts.
func appendValue(dst []byte, n *strictxml.Node) []byte {
	for _, child := range n.Children {
		if child.Kind != strictxml.Start {
			dst = child.Append(dst)
			continue
		}
		dst = append(child.Token.Append(dst), child.Name.Space...)
		dst = append(appendValue(append(dst, '>'), child), "</>"...)
	}
	return dst
}

package fragment

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
)

// Kind says how an identifier names its resource.
type Kind string

// The kinds of identifier: that of SDShare 1.0, and the three of Topic Maps.
const (
	Resource          Kind = "resource"
	SubjectIdentifier Kind = "si"
	SubjectLocator    Kind = "sl"
	ItemIdentifier    Kind = "ii"
)

// Identifier is one name of a resource.
type Identifier struct {
	Kind Kind   `json:"kind"`
	IRI  string `json:"iri"`
}

// Key returns the hash by which identifiers are compared. A subject locator names the
// document at its IRI, which is another thing than the other kinds name with that IRI.
func (id Identifier) Key() Key {
	class := byte('I')
	if id.Kind == SubjectLocator {
		class = 'L'
	}
	return hash(append(append(make([]byte, 0, 128), class), id.IRI...))
}

// Key stands for a set of identifiers in a log.
type Key [16]byte

// KeyOf returns the key of a set of identifiers. That of a single one is its own Key.
func KeyOf(ids []Identifier) Key {
	if len(ids) == 1 {
		return ids[0].Key()
	}
	keys := KeysOf(ids)
	if len(keys) == 1 {
		return keys[0]
	}
	joined := []byte("S")
	for _, key := range keys {
		joined = append(joined, key[:]...)
	}
	return hash(joined)
}

// KeysOf returns the key of each identifier, sorted and without repeats.
func KeysOf(ids []Identifier) []Key {
	keys := make([]Key, len(ids))
	for i, id := range ids {
		keys[i] = id.Key()
	}
	slices.SortFunc(keys, func(a, b Key) int { return bytes.Compare(a[:], b[:]) })
	return slices.Compact(keys)
}

func hash(b []byte) Key {
	sum := sha256.Sum256(b)
	return Key(sum[:])
}

// String returns the key in hexadecimal.
func (k Key) String() string { return hex.EncodeToString(k[:]) }

// MarshalText returns the key in hexadecimal.
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

// UnmarshalText reads a key in hexadecimal.
func (k *Key) UnmarshalText(text []byte) error {
	if len(text) != 2*len(k) {
		return fmt.Errorf("%.40q is not a key", text)
	}
	_, err := hex.Decode(k[:], text)
	return err
}

// Package bridge keeps each collection's log on NATS JetStream.
//
// A fragment is the whole state of one resource, and a log holds only the newest
// fragment of each. So the log is at once the collection's change feed, its snapshot,
// and the backlog of every subscriber.
package bridge

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"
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
	keys := keysOf(ids)
	if len(keys) == 1 {
		return keys[0]
	}
	joined := []byte("S")
	for _, key := range keys {
		joined = append(joined, key[:]...)
	}
	return hash(joined)
}

func keysOf(ids []Identifier) []Key {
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

// Origin says how a fragment came to the log.
type Origin string

// The origins of a fragment.
const (
	FromSnapshot Origin = "snapshot"
	FromFeed     Origin = "feed"
	FromPush     Origin = "push"
)

// Fragment is the state of one resource, ready to be sent on.
type Fragment struct {
	Identifiers []Identifier
	Deleted     bool
	MediaType   string
	Prefix      string    // the source's ServerSrcLocatorPrefix
	Updated     time.Time // by the source's clock
	Origin      Origin
	Via         []string // the other logs that it has passed through

	// InSnapshot is set by the log if this or an earlier state came from a snapshot.
	InSnapshot bool

	// Digest is a hash of what Body means. Fragments with the same identifiers and
	// digest are equal.
	Digest Key

	// Body is UTF-8 for XML and text. XML is one element that can stand inside any other.
	Body []byte

	// IfPresent marks a deletion that is logged only if it replaces a live fragment.
	IfPresent bool

	// Position is set when the fragment is read from a log.
	Position Position
}

// Key returns the key that the fragment is logged under.
func (f *Fragment) Key() Key { return KeyOf(f.Identifiers) }

// Position is a place in a log. The zero Position is the beginning of every log.
type Position struct {
	Log      string `json:"log,omitempty"` // a log that is made again has a new identity
	Sequence uint64 `json:"sequence,omitempty"`

	// Logged rises with every message. A store that lost its tail uses sequence
	// numbers again, but not times.
	Logged time.Time `json:"logged,omitzero"`
}

// Before returns the position from which a Reader reads the message at p.
func (p Position) Before() Position {
	p.Sequence = max(p.Sequence, 1) - 1
	return p
}

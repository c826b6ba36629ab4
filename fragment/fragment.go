// Package fragment is what sdgate moves: the whole state of one resource, with the
// identifiers that name it. It depends on neither NATS nor any wire format.
package fragment

import "time"

// Origin says how a fragment came to the log.
type Origin string

// The origins of a fragment.
const (
	FromSnapshot Origin = "snapshot"
	FromFeed     Origin = "feed"
	FromPush     Origin = "push"
)

// Fragment is the state of one resource, ready to be sent on. One that you make needs
// Identifiers, and either Deleted or a MediaType and a Body.
//
// A log checks it, and refuses what would reach a subscriber as something else. It skips the check
// of a new fragment that has an Origin and, unless it is a deletion, a Digest. So leave those to a
// program that has parsed the Body.
type Fragment struct {
	Identifiers []Identifier
	Deleted     bool
	MediaType   string    // in SDShare, text/plain is N-Triples
	Prefix      string    // the source's ServerSrcLocatorPrefix
	Updated     time.Time // by the source's clock
	Origin      Origin
	Via         []string // the other logs that it has passed through

	// Former is the identifiers that its resource once had, and that no other has now. The log
	// keeps this list. A fragment also replaces whatever has one of these.
	Former []Former

	// InSnapshot is set by the log if this or an earlier state came from a snapshot.
	InSnapshot bool

	// Digest is a hash of what Body means. Fragments with the same identifiers and
	// digest are equal. The log uses DigestOf if it is zero, or if the fragment was read from a log
	// and its Body may have been edited since.
	Digest Key

	// Body is UTF-8 for text, and well-formed for XML. The log keeps XML as one element that can
	// stand inside any other, so it drops a declaration and may add xmlns="".
	Body []byte

	// IfPresent marks a deletion that is logged only if it replaces a live fragment.
	IfPresent bool

	// Position is set when the fragment is read from a log.
	Position Position
}

// Former is an identifier that a resource no longer has.
type Former struct {
	Identifier
	// Until is a sequence in the log. Whoever was up to date there knows a later identifier.
	Until uint64 `json:"-"`
}

// Key returns the key that the fragment is logged under.
func (f *Fragment) Key() Key { return KeyOf(f.Identifiers) }

// DigestOf returns the digest of a body whose meaning is unknown, so that every byte counts.
func DigestOf(mediaType string, body []byte) Key {
	return hash(append([]byte(mediaType+"\n"), body...))
}

// Position is a place in a log. The zero Position is the beginning of every log. Take any other
// from the log, since one with a wrong time counts as lost.
type Position struct {
	Log      string `json:"log,omitempty"` // a log that is made again has a new identity
	Sequence uint64 `json:"sequence,omitempty"`

	// Logged rises with every message. A store that lost its tail uses sequence
	// numbers again, but not times.
	Logged time.Time `json:"logged,omitzero"`
}

// Before returns the position from which a reader reads the message at p.
func (p Position) Before() Position {
	p.Sequence = max(p.Sequence, 1) - 1
	return p
}

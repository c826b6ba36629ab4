// Package bridge keeps each collection's log on NATS JetStream.
//
// A fragment is the whole state of one resource, and a log yields only the newest
// fragment of each. So the log is at once the collection's change feed, its snapshot,
// and the backlog of every subscriber.
//
// Underneath, a log is a stream that is only appended to. An index in memory says which of its
// messages are live, and a sweep removes the others in the background.
package bridge

import "github.com/sdgate/sdgate/fragment"

// What a log holds is defined in package fragment.
type (
	Fragment   = fragment.Fragment
	Identifier = fragment.Identifier
	Key        = fragment.Key
	Kind       = fragment.Kind
	Origin     = fragment.Origin
	Position   = fragment.Position
)

// The kinds of identifier, and the origins of a fragment.
const (
	Resource          = fragment.Resource
	SubjectIdentifier = fragment.SubjectIdentifier
	SubjectLocator    = fragment.SubjectLocator
	ItemIdentifier    = fragment.ItemIdentifier

	FromSnapshot = fragment.FromSnapshot
	FromFeed     = fragment.FromFeed
	FromPush     = fragment.FromPush
)

// KeyOf returns the key of a set of identifiers. That of a single one is its own Key.
func KeyOf(ids []Identifier) Key { return fragment.KeyOf(ids) }

// Package receipt is the record of deliveries: a stream for each collection, with a message for
// each request that a subscriber accepted, and for each time that delivery went on without a state.
package receipt

import (
	"fmt"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/sdgate/sdgate/fragment"
)

// Outcome is what became of some states.
type Outcome string

// The outcomes.
const (
	Accepted Outcome = "accepted"
	Skipped  Outcome = "skipped"
	Parked   Outcome = "parked"
	GivenUp  Outcome = "given up"
)

// The reasons for skipping a state.
const (
	BeforeStart   = "it was logged before the subscriber started, with start: now"
	BeforeJoining = "it had left the view before the subscriber started"
)

// Event is an outcome at one subscriber.
type Event struct {
	Subscriber string    `json:"subscriber"`
	Outcome    Outcome   `json:"outcome"`
	Time       time.Time `json:"time,omitzero"`
	URL        string    `json:"url,omitempty"` // without its secrets
	Reason     string    `json:"reason,omitempty"`
}

// Receipt is an event, and the states that it concerns.
type Receipt struct {
	Event

	Sequences []byte `json:"sequences,omitempty"` // a bitmap in the portable format of Roaring
	// Last is the newest of them. A log that is rolled back uses sequences again, but at later times.
	Last          fragment.Position `json:"last"`
	OnlyDeletions bool              `json:"onlyDeletions,omitempty"`
	// Pruned is the identifiers for which a deletion was sent that is in no log.
	Pruned []fragment.Key `json:"pruned,omitempty"`

	first uint64
}

// For returns the receipt for the states at some positions.
func For(e Event, positions ...fragment.Position) Receipt {
	r, set := Receipt{Event: e}, roaring64.New()
	for _, p := range positions {
		set.Add(p.Sequence)
		if p.Sequence > r.Last.Sequence {
			r.Last = p
		}
	}
	return r.with(set)
}

// UpTo returns the receipt for all states up to a position.
func UpTo(e Event, last fragment.Position) Receipt {
	set := roaring64.New()
	set.AddRange(0, last.Sequence+1)
	return Receipt{Event: e, Last: last}.with(set)
}

func (r Receipt) with(set *roaring64.Bitmap) Receipt {
	set.RunOptimize()
	r.Sequences, _ = set.ToBytes() // it writes to memory
	r.first = set.Minimum()
	return r
}

// Concerns reports whether a state is one of the receipt's.
func (r Receipt) Concerns(f *fragment.Fragment) bool {
	p, set := f.Position, roaring64.New()
	if p.Log != r.Last.Log || p.Logged.After(r.Last.Logged) || r.OnlyDeletions && !f.Deleted {
		return false
	}
	return set.UnmarshalBinary(r.Sequences) == nil && set.Contains(p.Sequence)
}

// Prunes reports whether the receipt is for the deletion of a resource that the log did not know.
func (r Receipt) Prunes(id fragment.Identifier) bool { return slices.Contains(r.Pruned, id.Key()) }

// A receipt is filed under the smallest block of sequences that holds all of its own. Blocks have
// 256 sequences, 16 times that, and so on. So those of a state are found under a few subjects,
// however long the record is.
const (
	smallestShift = 8
	levelShift    = 4
	prunedBlock   = "pruned"
)

func (r Receipt) block() string {
	if r.Pruned != nil {
		return prunedBlock
	}
	shift := smallestShift
	for r.first>>shift != r.Last.Sequence>>shift {
		shift += levelShift
	}
	return blockOf(r.first, shift)
}

func blocksAround(sequence uint64) (blocks []string) {
	for shift := smallestShift; shift <= 64; shift += levelShift {
		blocks = append(blocks, blockOf(sequence, shift))
	}
	return blocks
}

func blockOf(sequence uint64, shift int) string { return fmt.Sprintf("%d-%x", shift, sequence>>shift) }

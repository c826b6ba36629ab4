package pusher

import (
	"maps"
	"time"

	"github.com/sdgate/sdgate/internal/retry"
)

// maxStrikes is how often an entry is rejected before the pusher goes on without it.
const maxStrikes = 3

var pushBackoff = retry.Backoff{First: 250 * time.Millisecond, Last: time.Minute}

// action is what to do after a request.
type action int

const (
	pass    action = iota // go on to the next batch
	resend                // some entry may be at fault, so try again
	backOff               // the subscriber is at fault, so try again
	suspect               // go on without the culprit, and try it again later
	park                  // let the checkpoint pass the culprit
	block                 // wait at the culprit
)

type decision struct {
	action action
	level  int // of the backoff; zero for none
}

func (d decision) backoff() time.Duration {
	if d.level == 0 {
		return 0
	}
	return pushBackoff.After(d.level)
}

// blame decides whether a failure is the subscriber's or an entry's.
type blame struct {
	strikes map[uint64]int // by sequence

	// Both count since the last accepted request.
	failures int // that blamed no new entry
	blamed   int // entries that have had a first strike
}

// decide takes in an outcome. retried is the stage of a fragment that was being tried again,
// and hasRoom tells whether the pusher may go on without one more.
func (b *blame) decide(o outcome, retried stage, hasRoom bool) decision {
	switch {
	case o.verdict == accepted:
		b.endBackoff()
		return decision{action: pass}
	case o.verdict == refused || o.verdict == tooLarge:
		return decision{action: resend} // the next batch is smaller
	case o.culprit == nil:
		b.failures++
		return decision{backOff, b.failures}
	case retried == suspected:
		b.failures++
		return decision{suspect, maxStrikes + b.failures}
	case retried != notRejected, o.verdict == unsendable && hasRoom:
		return decision{action: park}
	}

	// In an outage one entry after another is rejected, or one state after another of a busy
	// resource, so each slows the search; less so if the subscriber is well enough to name them.
	strikes := b.strike(o.culprit.Position.Sequence)
	others := max(b.blamed-1, 0)
	if o.id != "" {
		others /= 4
	}
	switch {
	case strikes < maxStrikes && o.verdict != unsendable:
		return decision{resend, strikes + others}
	case hasRoom:
		return decision{suspect, strikes + others}
	}
	return decision{block, strikes + others}
}

// strike counts a rejection, and returns how many the entry has had.
func (b *blame) strike(sequence uint64) int {
	if b.strikes == nil {
		b.strikes = map[uint64]int{}
	}
	if b.strikes[sequence] == 0 {
		b.blamed++
	}
	b.strikes[sequence]++
	return b.strikes[sequence]
}

func (b *blame) endBackoff() { b.failures, b.blamed = 0, 0 }

// forget drops the strikes up to a sequence.
func (b *blame) forget(handled uint64) {
	maps.DeleteFunc(b.strikes, func(sequence uint64, _ int) bool { return sequence <= handled })
}

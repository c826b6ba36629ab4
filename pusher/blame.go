package pusher

import (
	"time"

	"github.com/sdgate/sdgate/internal/retry"
)

// maxStrikes is how often an entry fails before the pusher goes on without it, if it is the first.
// It is also how many last tries one gets that fails without being rejected.
const maxStrikes = 3

// shortRun is how many entries in a row may fail with no rejection, before the backoff grows as in an outage.
const shortRun = 20

var pushBackoff = retry.Backoff{First: 250 * time.Millisecond, Last: time.Minute}

// backoff returns the wait at a level, of which zero is none.
func backoff(level int) time.Duration {
	if level == 0 {
		return 0
	}
	return pushBackoff.After(level)
}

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
	pause  int // the level of backoff before the next request
}

// room is how many fragments the pusher is going on without.
type room int

const (
	roomEmpty room = iota
	roomLeft
	roomFull
)

// blame decides whether a failure is the subscriber's or an entry's.
type blame struct {
	// All count since the last accepted request.
	failures int // that are followed by a wait
	strikes  int // that were of one entry
	probes   int // tries of suspects, since the newest became one
}

// decide takes in an outcome. retried is the fragment that was being tried again, if any.
func (b *blame) decide(o outcome, retried *reject, r room) decision {
	switch {
	case o.verdict == accepted:
		b.reset()
		return decision{action: pass}
	case o.verdict == refused, o.verdict == oversize:
		return decision{action: resend} // the next batch is smaller
	case o.verdict == failed && o.culprit == nil:
		return decision{backOff, b.failures} // so is that, and the backoff grows once it has one entry
	case o.culprit == nil:
		return b.wait(backOff)
	case o.verdict == unsendable && (r != roomFull || retried != nil):
		return decision{action: park}
	case retried != nil:
		return b.decideRetry(o, retried)
	}

	// The first culprit gets time, which rides out a short outage. Any further one costs only its
	// request, unless it was not even rejected.
	b.strikes, b.probes = b.strikes+1, 0
	switch {
	case r == roomFull && o.verdict == failed:
		return b.wait(backOff)
	case r != roomLeft && b.strikes < maxStrikes && o.verdict != unsendable:
		return b.wait(resend)
	case r == roomFull:
		return b.wait(block)
	case o.verdict == failed && b.strikes <= shortRun:
		return decision{suspect, maxStrikes}
	case o.verdict == failed:
		return b.wait(suspect)
	}
	return decision{action: suspect}
}

func (b *blame) decideRetry(o outcome, retried *reject) decision {
	switch isRejected := o.verdict == rejected; {
	case retried.stage == suspected:
		b.probes++ // which puts off the next such try, and no new change
		return decision{action: suspect}
	case retried.stage == renewed && isRejected:
		return decision{action: suspect}
	case isRejected, retried.stage == lastTry && retried.lastTries >= maxStrikes:
		return decision{action: park}
	case retried.stage == parked:
		return b.wait(backOff)
	}
	return b.wait(suspect)
}

func (b *blame) reset() { *b = blame{} }

// retryNow starts the backoff anew.
func (b *blame) retryNow() { b.failures, b.probes = 0, 0 }

func (b *blame) wait(a action) decision {
	b.failures++
	return decision{a, b.failures}
}

package pusher

import (
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/state"
)

var parkedBackoff = retry.Backoff{First: 5 * time.Second, Last: time.Hour}

// stage is how far a rejected fragment has come toward being parked. At first it is only
// suspected, because a subscriber that is down rejects everything.
type stage int

const (
	suspected stage = iota
	renewed         // it is a newer state of a suspect, and has yet to be sent
	lastTry         // the subscriber has accepted something else since
	parked          // it is stored, so the checkpoint may pass it
)

// reject is a fragment that the pusher has gone on without.
type reject struct {
	*state.Parked
	stage stage
	due   time.Time // of one that is renewed or parked

	tries     int // at this stage, for a parked one
	lastTries int
	renewals  int // since the subscriber last accepted anything
}

func newReject(o outcome) *reject {
	e := o.culprit
	return &reject{Parked: &state.Parked{
		Key: e.Key(), Resource: e.Identifiers[0].IRI, Position: e.Position, Live: !e.Deleted, Reason: o.err.Error(), Since: time.Now().UTC(),
	}}
}

func (r *reject) postpone() {
	r.tries++
	r.due = time.Now().Add(parkedBackoff.After(r.tries))
}

// renew takes a newer state in a suspect's place. It is tried at once the first time, and then
// ever later, or a busy resource would hammer a subscriber that is down.
func (r *reject) renew(f *bridge.Fragment) {
	if r.stage != renewed {
		r.due = time.Now().Add(backoff(r.renewals))
		r.renewals++
	}
	r.stage, r.Position, r.Live, r.lastTries = renewed, f.Position, !f.Deleted, 0
}

// isDue reports whether it should be tried now, even if there is a batch to send.
func (r *reject) isDue(now time.Time) bool {
	return r.stage == lastTry || r.stage != suspected && !r.due.After(now)
}

func (r *reject) status(next time.Time) Parked {
	return Parked{r.Resource, r.Reason, r.Since, next.UTC()}
}

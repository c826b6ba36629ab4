package feeds

import (
	"context"
	"time"

	"github.com/sdgate/sdgate/bridge"
)

// Dates are in whole seconds, and many clients keep only the entries that are later than the
// last date that they saw. So no feed shows a second in which more can be logged.

const (
	// inFlight is more than the time between the dating of a change and its being in the log,
	// with room for replicas' clocks to differ.
	inFlight = time.Minute

	sealTimeout = 3 * time.Second
)

// openSecond returns the start of the first second that can still get entries.
func openSecond(end bridge.Position) time.Time { return end.Logged.Truncate(time.Second) }

// dateOf returns a date such that whatever is not listed yet will be later.
func dateOf(end bridge.Position) time.Time {
	if end.Logged.IsZero() {
		return time.Now().Add(-inFlight)
	}
	return openSecond(end).Add(-time.Second)
}

// seal waits until all that the log holds can be listed.
func (q *request) seal() {
	ctx, cancel := context.WithTimeout(q.ctx, sealTimeout)
	defer cancel()
	_ = q.log.Seal(ctx) // if the log takes no writes, its last second is listed once it does
}

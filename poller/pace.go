package poller

import (
	"errors"
	"net/http"
	"time"

	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/source"
)

var sourceBackoff = retry.Backoff{First: time.Second, Last: time.Minute}

// pace decides when the feed is walked next, and backs off from a source that is down.
type pace struct {
	nextWalk time.Time
	failure  error // what was last wrong with the source
	outages  int   // in a row
}

func (p *pace) walkIsDue(now time.Time) bool { return !now.Before(p.nextWalk) }

func (p *pace) isBackingOff() bool { return p.outages > 0 }

func (p *pace) allowsRequest(now time.Time) bool { return !p.isBackingOff() || p.walkIsDue(now) }

func (p *pace) walkAt(next time.Time) { p.nextWalk = next }

func (p *pace) walkNow() { p.walkAt(time.Time{}) }

// walked takes in a walk. One that got further than the last shows that the source is up.
func (p *pace) walked(next time.Time, w *source.Walk) {
	p.nextWalk, p.failure = next, w.Err
	if w.Advanced {
		p.outages = 0
	}
}

// endRound takes in whether a round walked the feed, and the outage that its fetches met.
// A feed that loops is a failure, but its source is up.
func (p *pace) endRound(walked bool, outage error, now time.Time) {
	switch {
	case outage != nil:
		if status := source.StatusOf(outage); status/100 == 4 && status != http.StatusTooManyRequests {
			p.outages = 0 // it answers, so the next walk may list what can be had
		}
		p.backOff(outage, now)
	case walked && p.failure != nil && !errors.Is(p.failure, source.ErrLoop):
		p.backOff(p.failure, now)
	case walked:
		p.outages = 0
	}
}

func (p *pace) backOff(outage error, now time.Time) {
	p.outages++
	p.nextWalk, p.failure = now.Add(max(sourceBackoff.After(p.outages), source.AskedWait(outage))), outage
}

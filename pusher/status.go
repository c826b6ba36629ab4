package pusher

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
)

// State is what a pusher is doing, in a word.
type State string

// The states of a pusher.
const (
	Starting State = "starting"
	Current  State = "current" // nothing is waiting to be sent
	Sending  State = "sending"
	Waiting  State = "waiting" // it starts now, and the first load is not in yet
	Paused   State = "paused"
	Failing  State = "failing"
	Blocked  State = "blocked" // at a fragment that is rejected and may not be parked
)

// Status is how the delivery of a collection to a subscriber goes. Its counts start at
// zero with each Pusher.
type Status struct {
	State      State  `json:"state"`
	Checkpoint uint64 `json:"checkpoint"`

	Backlog uint64    `json:"backlog"`         // changes not yet delivered, beside the parked ones
	Oldest  time.Time `json:"oldest,omitzero"` // when the first of them was logged

	Delivered int `json:"delivered"` // entries accepted
	Requests  int `json:"requests"`
	Failures  int `json:"failures"` // requests not accepted

	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	LastFailure time.Time `json:"lastFailure,omitzero"`
	LastError   string    `json:"lastError,omitempty"` // kept after it has passed
	NextRetry   time.Time `json:"nextRetry,omitzero"`

	ParkedCount int      `json:"parkedCount"`
	Parked      []Parked `json:"parked,omitempty"`

	// Warning says what the subscriber may lack.
	Warning string `json:"warning,omitempty"`
}

// Parked is a resource that the subscriber rejects while it accepts others.
type Parked struct {
	Resource  string    `json:"resource"`
	Reason    string    `json:"reason"`
	Since     time.Time `json:"since"`
	NextRetry time.Time `json:"nextRetry,omitzero"`
}

// report is the status as the last round left it, with what is needed to bring it up to date.
type report struct {
	Status
	log      *bridge.Log
	handled  bridge.Position
	suspects bridge.Backlog // those at or before handled
	ahead    bridge.Backlog // all after it, as the reader knew at read
	read     time.Time
}

// Status returns the status. If the pusher is not reading the log, as during a pause, the
// backlog is asked of NATS.
func (p *Pusher) Status(ctx context.Context) Status {
	p.mu.Lock()
	r := p.report
	p.mu.Unlock()
	if r.log != nil && time.Since(r.read) > 2*glance {
		if ahead, err := r.log.Backlog(ctx, r.handled); err == nil {
			r.ahead = ahead
		}
	}
	r.Backlog, r.Oldest = r.suspects.Count+r.ahead.Count, cmp.Or(r.suspects.Oldest, r.ahead.Oldest)
	if r.State = cmp.Or(r.State, Starting); r.State == Current && r.Backlog > 0 {
		r.State = Sending
	}
	return r.Status
}

func (p *Pusher) count(o outcome, entries int) {
	if o.verdict == unsendable {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	r := &p.report
	if r.Requests++; o.verdict == accepted {
		r.Delivered += entries
	} else {
		r.Failures, r.LastFailure, r.LastError = r.Failures+1, time.Now().UTC(), o.err.Error()
	}
}

// publish brings the report up to date with the session.
func (s *session) publish(pause time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, c := &s.report, s.checkpoint
	r.State, r.Checkpoint, r.LastSuccess = s.state(), c.Position.Sequence, s.accepted
	r.log, r.handled = s.log, s.handled
	if r.ahead, r.read = s.queue.backlog(s.reader), time.Now(); !s.reading {
		r.read = time.Time{}
	}

	r.Parked, r.suspects = nil, bridge.Backlog{}
	byPosition := func(a, b *aside) int { return cmp.Compare(a.Position.Sequence, b.Position.Sequence) }
	for _, a := range slices.SortedFunc(maps.Values(s.aside.byKey), byPosition) {
		if a.parked {
			r.Parked = append(r.Parked, Parked{a.Resource, a.Reason, a.Since, a.due.UTC()})
		} else if a.Position.Sequence <= s.handled.Sequence {
			r.suspects = bridge.Backlog{Count: r.suspects.Count + 1, Oldest: cmp.Or(r.suspects.Oldest, a.Position.Logged)}
		}
	}
	r.ParkedCount = len(r.Parked)

	if r.NextRetry = (time.Time{}); s.trouble != nil {
		if r.NextRetry = time.Now().Add(pause).UTC(); pause == 0 && s.aside.probeAt.After(r.NextRetry) {
			r.NextRetry = s.aside.probeAt.UTC()
		}
	}
	if r.Warning = ""; !c.Rebuilt.IsZero() {
		r.Warning = "the log was recreated or rolled back, and was sent again from " + c.Rebuilt.Format(time.RFC3339) +
			"; deletions that were lost with it cannot be rebuilt; sdgate replay ends this warning"
	}
}

func (s *session) state() State {
	switch _, blocked := errors.AsType[*blockedError](s.trouble); {
	case s.cfg.Paused:
		return Paused
	case s.checkpoint.AwaitsLoad:
		return Waiting
	case blocked:
		return Blocked
	case s.trouble != nil:
		return Failing
	}
	return Current
}

// backlog returns what is queued and what the reader has yet to read.
func (q *queue) backlog(reader *bridge.Reader) bridge.Backlog {
	b := bridge.Backlog{Count: uint64(len(q.entries)) + reader.Pending()}
	if q.next != nil {
		b.Count++
	}
	switch {
	case len(q.entries) > 0:
		b.Oldest = q.entries[0].Position.Logged
	case b.Count > 0:
		b.Oldest = reader.Position().Logged
	}
	return b
}

package pusher

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

// State is what a pusher is doing, in a word.
type State string

// The states of a pusher.
const (
	Starting    State = "starting"
	Current     State = "current" // nothing is waiting to be sent
	Sending     State = "sending"
	Waiting     State = "waiting"      // for the first load, if it starts now; or for the log's edition or release
	RateLimited State = "rate-limited" // it has something to send, and waits for its turn
	Paused      State = "paused"
	Failing     State = "failing"
	Blocked     State = "blocked" // at a fragment that is rejected and may not be parked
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

	// Suspects failed at their last try, but may be innocent, since the subscriber has not been
	// seen to accept others meanwhile. They count in the backlog.
	SuspectCount int      `json:"suspectCount"`
	Suspects     []Parked `json:"suspects,omitempty"`

	// Verification is the last one, and Repairs how many of those that it asked for have yet to be sent.
	Verification *state.Verification `json:"verification,omitempty"`
	Repairs      int                 `json:"repairs,omitempty"`

	// Warning says what the subscriber may lack.
	Warning string `json:"warning,omitempty"`
}

// Parked is a resource that the subscriber rejects while it accepts others, or a suspect.
type Parked struct {
	Resource  string    `json:"resource"`
	Reason    string    `json:"reason"`
	Since     time.Time `json:"since"`
	NextRetry time.Time `json:"nextRetry,omitzero"`
}

// report is the status as the last round left it, with what is needed to bring it up to date.
type report struct {
	Status
	log     *bridge.Log
	held    bool // the log holds its restored states back
	handled bridge.Position
	passed  bridge.Backlog // the suspects at or before handled
	ahead   bridge.Backlog // all after it, as the reader knew at read
	read    time.Time
	// unchanged, if it is set, is open for as long as ahead stays true.
	unchanged <-chan struct{}
}

func (r *report) isStale() bool {
	select {
	case <-r.unchanged:
	default:
		if r.unchanged != nil {
			return false
		}
	}
	return r.log != nil && time.Since(r.read) > 2*idleWait
}

var errBlocked = errors.New("delivery waits here")

// monitor keeps the status, which any goroutine may read.
type monitor struct {
	report  worker.Shared[report]
	failure error // from a failed request until one is accepted or nothing waits
}

func (m *monitor) status(ctx context.Context) Status {
	r := m.report.Get()
	if r.isStale() {
		if ahead, err := r.log.Backlog(ctx, r.handled); err == nil {
			r.ahead = ahead
		}
	}
	r.Backlog, r.Oldest = r.passed.Count+r.ahead.Count, cmp.Or(r.passed.Oldest, r.ahead.Oldest)
	r.State = cmp.Or(r.State, Starting)
	if r.State == Current && (r.Backlog > 0 || r.Repairs > 0) {
		r.State = Sending
	} else if r.State == Current && r.held {
		r.State = Waiting
	}
	return r.Status
}

func (m *monitor) failed(err error) { m.failure = err }

func (m *monitor) recovered() { m.failure = nil }

func (m *monitor) count(o outcome, entries int) {
	m.report.Update(func(r *report) {
		switch o.verdict {
		case unsendable, oversize:
		case accepted:
			r.Requests, r.Delivered = r.Requests+1, r.Delivered+entries
		default:
			r.Requests, r.Failures, r.LastFailure, r.LastError = r.Requests+1, r.Failures+1, time.Now().UTC(), o.err.Error()
		}
	})
}

// show tells of the failure, which is tried again after a pause or, with none, when suspects are due.
func (m *monitor) show(r *report, pause time.Duration, suspectsDue time.Time) {
	if m.failure == nil {
		r.State, r.NextRetry = Current, time.Time{}
		return
	}
	r.State, r.NextRetry = Failing, time.Now().Add(pause).UTC()
	if errors.Is(m.failure, errBlocked) {
		r.State = Blocked
	}
	if pause == 0 && suspectsDue.After(r.NextRetry) {
		r.NextRetry = suspectsDue.UTC()
	}
}

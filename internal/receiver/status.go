package receiver

import (
	"fmt"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/state"
)

// Status is how a collection's receiving goes on one replica. Its counts start at zero
// with the process.
type Status struct {
	Resources int `json:"resources"`
	Logged    int `json:"logged"` // changes appended
	Accepted  int `json:"accepted"`
	Refused   int `json:"refused"`

	LastAccepted time.Time `json:"lastAccepted,omitzero"`
	LastRefusal  Refusal   `json:"lastRefusal,omitzero"`

	LastExport *state.Resync `json:"lastExport,omitempty"` // the last PUT that was applied

	Log bridge.Summary `json:"log,omitzero"`

	Error   string `json:"error,omitempty"`   // why the log cannot be written
	Warning string `json:"warning,omitempty"` // why it may be incomplete
}

// Refusal is a push that was not stored.
type Refusal struct {
	Time     time.Time `json:"time"`
	Status   int       `json:"status"`
	Resource string    `json:"resource,omitempty"`
	Reason   string    `json:"reason"`
}

// Status returns a collection's status, or nil if it is not received.
func (r *Receiver) Status(collection string) *Status {
	if in, _ := r.inbox(collection); in != nil {
		return new(in.status.Get())
	}
	return nil
}

// showLog takes in that so many changes were appended.
func (in *inbox) showLog(logged int) {
	in.status.Update(func(s *Status) {
		s.Logged, s.Resources, s.Log = s.Logged+logged, in.writer.Resources(), in.writer.Summary()
	})
}

// count takes in a push that was refused, or nil for one that was stored. A sender that
// keeps trying the same is logged once.
func (in *inbox) count(refused *refusal) {
	in.status.Update(func(s *Status) {
		now := time.Now().UTC()
		if refused == nil {
			s.Accepted, s.LastAccepted = s.Accepted+1, now
			return
		}
		this, last := Refusal{now, refused.status, fmt.Sprintf("%.1000s", refused.resource), refused.reason()}, s.LastRefusal
		if this.Reason != last.Reason || this.Resource != last.Resource || now.Sub(last.Time) > 5*time.Minute {
			in.logger.Warn("refused a push", "status", this.Status, "entry", fmt.Sprintf("%.300s", refused.entryID), "resource", this.Resource, "error", this.Reason)
		}
		s.Refused, s.LastRefusal = s.Refused+1, this
	})
}

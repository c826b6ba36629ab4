// Package history tells what states a resource has had, and what became of each at the subscribers.
package history

import (
	"cmp"
	"context"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/receipt"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// One answer has at most so many states of a collection, with so many bytes of content.
const (
	maxStates = 1000
	maxBytes  = 16 << 20
)

// State is a fragment, as the admin port shows it.
type State struct {
	Identifiers []bridge.Identifier `json:"identifiers"`
	Deleted     bool                `json:"deleted"`
	MediaType   string              `json:"mediaType"`
	Origin      bridge.Origin       `json:"origin"`
	Updated     time.Time           `json:"updated,omitzero"` // by the source's clock
	Logged      time.Time           `json:"logged"`
	Body        string              `json:"body,omitempty"`
	BodyBase64  []byte              `json:"bodyBase64,omitempty"` // if it is not text
}

// StateOf returns a logged fragment as it is shown.
func StateOf(f *bridge.Fragment) State {
	s := State{
		Identifiers: f.Identifiers, Deleted: f.Deleted, MediaType: f.MediaType,
		Origin: f.Origin, Updated: f.Updated, Logged: f.Position.Logged, BodyBase64: f.Body,
	}
	if utf8.Valid(f.Body) {
		s.Body, s.BodyBase64 = string(f.Body), nil
	}
	return s
}

// Revision is a state with its story.
type Revision struct {
	ID string `json:"id"` // of its entry, as subscribers got it
	State
	First      bool            `json:"first,omitempty"` // it replaced no state, or only a deletion
	Replaced   time.Time       `json:"replaced,omitzero"`
	Difference *Difference     `json:"difference,omitempty"` // nil if it cannot be told
	Deliveries []receipt.Event `json:"deliveries"`           // oldest first

	Fragment *bridge.Fragment `json:"-"`
}

// Timeline is a resource's history in one collection.
type Timeline struct {
	Collection string     `json:"collection"`
	States     []Revision `json:"states"`         // oldest first
	More       bool       `json:"more,omitempty"` // earlier ones were too many to list
	// Pruned is who accepted a deletion from verify, at a time when the log did not know the resource.
	Pruned []receipt.Event `json:"pruned,omitempty"`
	// Kept is the collection's history, or empty if it has none.
	Kept string `json:"kept,omitempty"`
}

// Period is a stretch of time, whose ends are open if they are zero.
type Period struct{ Since, Until time.Time }

func (p Period) endsBefore(t time.Time) bool { return !p.Until.IsZero() && t.After(p.Until) }

// Read lists the states that a resource was in at any time of a period. record may be nil.
func Read(ctx context.Context, log *bridge.Log, record *receipt.Record, id bridge.Identifier, period Period) (t Timeline, err error) {
	t.States = []Revision{}
	var fragments []*bridge.Fragment
	size := 0
	for r, err := range log.History(ctx, id) {
		switch {
		case err != nil:
			return t, err
		case period.endsBefore(r.Position.Logged):
			continue
		case !r.Replaced.IsZero() && r.Replaced.Before(period.Since):
			continue
		}
		t.More = len(t.States) == maxStates || size > maxBytes
		if t.More {
			break
		}
		revision := Revision{ID: sdshare.EntryID(r.Fragment), State: StateOf(r.Fragment), Replaced: r.Replaced, Deliveries: []receipt.Event{}, Fragment: r.Fragment}
		if !r.Forgotten {
			revision.Difference = differenceOf(r.Before, r.Fragment)
			revision.First = !slices.ContainsFunc(r.Before, func(f *bridge.Fragment) bool { return !f.Deleted })
		}
		t.States, fragments, size = append(t.States, revision), append(fragments, r.Fragment), size+len(r.Body)
	}
	if record != nil {
		err = t.addEvents(ctx, record, fragments, id)
	}
	t.Pruned = slices.DeleteFunc(t.Pruned, func(e receipt.Event) bool { return e.Time.Before(period.Since) || period.endsBefore(e.Time) })
	slices.Reverse(t.States)
	return t, err
}

func (t *Timeline) addEvents(ctx context.Context, record *receipt.Record, fragments []*bridge.Fragment, id bridge.Identifier) error {
	events, err := record.Of(ctx, fragments)
	if err != nil {
		return err
	}
	for i := range t.States {
		t.States[i].Deliveries = inOrder(events[i])
	}
	pruned, err := record.Pruned(ctx, id)
	t.Pruned = inOrder(pruned)
	return err
}

// inOrder also drops what was recorded twice, and a skip that follows a skip.
func inOrder(events []receipt.Event) []receipt.Event {
	slices.SortFunc(events, func(a, b receipt.Event) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Subscriber, b.Subscriber))
	})
	ordered, last := []receipt.Event{}, map[string]receipt.Event{}
	for _, e := range events {
		if before := last[e.Subscriber]; e.Outcome != before.Outcome || e.Outcome != receipt.Skipped && !e.Time.Equal(before.Time) {
			ordered = append(ordered, e)
		}
		last[e.Subscriber] = e
	}
	return ordered
}

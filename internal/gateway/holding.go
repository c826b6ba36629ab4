package gateway

import (
	"context"
	"slices"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/receipt"
	"github.com/sdgate/sdgate/state"
)

// Holding says whether a subscriber has a fragment.
type Holding struct {
	Name   string `json:"name"`
	State  string `json:"state"` // delivered, out of date, waiting, parked, given up or skipped
	Reason string `json:"reason,omitempty"`
}

const delivered = "delivered"

// progress is all that is stored of one subscriber's way through one log.
type progress struct {
	subscriber      string
	checkpoint      *state.Checkpoint
	parked, givenUp []*state.Parked
}

func progressOf(ctx context.Context, store *state.Store, subscriber, collection string) (p progress, err error) {
	p.subscriber = subscriber
	// A fragment is parked or given up before the checkpoint passes it, so this order misses none.
	p.checkpoint, err = store.Checkpoint(ctx, subscriber, collection)
	if err == nil {
		p.parked, err = store.Parked(ctx, subscriber, collection)
	}
	if err == nil {
		p.givenUp, err = store.GivenUp(ctx, subscriber, collection)
	}
	return p, err
}

// holding is for a resource's newest state.
func (p progress) holding(f *bridge.Fragment) Holding {
	c, at := p.checkpoint, f.Position
	// A log that was rolled back uses its sequences again, and one append may share a time.
	same := func(p *state.Parked) bool {
		return p.Position.Sequence == at.Sequence && p.Position.Logged.Equal(at.Logged)
	}
	parked, givenUp := slices.IndexFunc(p.parked, same), slices.IndexFunc(p.givenUp, same)
	switch {
	case at.Sequence <= c.Skipped && !c.Verified.IsZero():
		return Holding{p.subscriber, "skipped", receipt.BeforeStart + "; a repair may have sent it since"}
	case c.AwaitsLoad || at.Sequence <= c.Skipped:
		return Holding{p.subscriber, "skipped", receipt.BeforeStart}
	case f.Deleted && (c.AwaitsEdition || at.Sequence <= c.Joined):
		return Holding{p.subscriber, "skipped", receipt.BeforeJoining}
	case parked >= 0:
		return Holding{p.subscriber, "parked", p.parked[parked].Reason}
	case givenUp >= 0:
		return Holding{p.subscriber, "given up", p.givenUp[givenUp].Reason}
	case !c.HasPassed(at):
		return Holding{Name: p.subscriber, State: "waiting"}
	}
	return Holding{Name: p.subscriber, State: delivered}
}

package state

import (
	"context"

	"github.com/sdgate/sdgate/bridge"
)

// Received is the Source in the cursor of a collection that is pushed to the gateway. Such a
// cursor only records how far the log has come, so that a loss is noticed.
const Received = "received"

// Completeness says whether a log holds all of its collection.
type Completeness struct {
	Warning string // why it may not, as the status gives it
	Loading bool   // its first load is not in yet
	Lost    bool   // it lacks what no source can be asked for
}

// Completeness returns what a collection's origin has stored about its log.
func (s *Store) Completeness(ctx context.Context, collection string, log *bridge.Log) (Completeness, error) {
	c, err := s.Cursor(ctx, collection)
	if err != nil {
		return Completeness{}, err
	}
	if c.Source == Received {
		return Completeness{Warning: c.Warning(), Lost: c.Incomplete != "" || c.Position.Log != log.ID()}, nil
	}
	loaded, err := log.Loaded(ctx)
	return Completeness{Warning: c.Warning(), Loading: loaded.Sequence == 0}, err
}

// Warning words Incomplete for the status.
func (c *Cursor) Warning() string {
	if c.Incomplete == "" || c.Source == Received {
		return c.Incomplete
	}
	return "may be incomplete: " + c.Incomplete
}

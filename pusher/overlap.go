package pusher

import (
	"context"
	"fmt"
	"time"

	"github.com/sdgate/sdgate/bridge"
)

// overlapWait is how long another collection's log may hold up a batch.
const overlapWait = time.Second

// overlaps finds a resource that another collection writes to the same graph.
type overlaps struct {
	cfg  *Config
	conn *bridge.Conn
	logs map[string]*bridge.Log
}

// find returns a warning, or "". A log that cannot be asked just now is passed over.
func (o *overlaps) find(ctx context.Context, entries []*entry) string {
	for _, other := range o.cfg.SharesGraphWith {
		resource, err := o.findIn(ctx, other, entries)
		if err != nil {
			delete(o.logs, other)
		} else if resource != "" {
			return fmt.Sprintf("the collection %s writes %.200q to the same graph, so each removes what the other says of it; "+
				"give them a graph each, or run sdgate replay to end this warning", other, resource)
		}
	}
	return ""
}

func (o *overlaps) findIn(ctx context.Context, collection string, entries []*entry) (resource string, err error) {
	ctx, cancel := context.WithTimeout(ctx, overlapWait)
	defer cancel()
	if o.logs[collection] == nil {
		o.logs[collection], err = o.conn.Log(ctx, collection)
		if err != nil {
			return "", err
		}
	}
	for _, e := range entries {
		if held, err := o.logs[collection].Holds(ctx, e.Identifiers[0]); held || err != nil {
			return e.Identifiers[0].IRI, err
		}
	}
	return "", nil
}

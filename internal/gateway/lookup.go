package gateway

import (
	"context"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/state"
)

// Lookup is what the collections hold of one resource.
type Lookup struct {
	URI   string  `json:"uri"`
	Found []Found `json:"found"`
}

// Found is a resource's current fragment in one collection.
type Found struct {
	Collection  string              `json:"collection"`
	Identifiers []bridge.Identifier `json:"identifiers"`
	Deleted     bool                `json:"deleted"`
	MediaType   string              `json:"mediaType"`
	Origin      bridge.Origin       `json:"origin"`
	Updated     time.Time           `json:"updated,omitzero"` // by the source's clock
	Logged      time.Time           `json:"logged"`
	Body        string              `json:"body,omitempty"`
	BodyBase64  []byte              `json:"bodyBase64,omitempty"` // if it is not text

	Subscribers []Holding `json:"subscribers"`
}

// Holding says whether a subscriber has a fragment.
type Holding struct {
	Name   string `json:"name"`
	State  string `json:"state"` // delivered, waiting, parked, given up or skipped
	Reason string `json:"reason,omitempty"`
}

// Lookup finds a resource by any of its identifiers.
func (o *Operator) Lookup(ctx context.Context, uri string) (Lookup, error) {
	cfg, result := o.current.config(), Lookup{URI: uri, Found: []Found{}}
	store, err := o.current.readyStore()
	if err != nil {
		return result, err
	}
	for _, collection := range slices.Sorted(maps.Keys(cfg.Collections)) {
		f, err := o.find(ctx, collection, uri)
		if err != nil {
			return result, err
		} else if f == nil {
			continue
		}
		found := Found{
			Collection: collection, Identifiers: f.Identifiers, Deleted: f.Deleted, MediaType: f.MediaType,
			Origin: f.Origin, Updated: f.Updated, Logged: f.Position.Logged, BodyBase64: f.Body, Subscribers: []Holding{},
		}
		if utf8.Valid(f.Body) {
			found.Body, found.BodyBase64 = string(f.Body), nil
		}
		for _, name := range slices.Sorted(maps.Keys(cfg.Subscribers)) {
			if slices.Contains(cfg.CollectionsOf(cfg.Subscribers[name]), collection) {
				h, err := holding(ctx, store, name, collection, f)
				if err != nil {
					return result, err
				}
				found.Subscribers = append(found.Subscribers, h)
			}
		}
		result.Found = append(result.Found, found)
	}
	return result, nil
}

func (o *Operator) find(ctx context.Context, collection, uri string) (*bridge.Fragment, error) {
	log, err := o.conn.Log(ctx, collection)
	if err != nil {
		return nil, err
	}
	f, err := log.Find(ctx, bridge.Identifier{Kind: bridge.Resource, IRI: uri})
	if f != nil || err != nil {
		return f, err
	}
	return log.Find(ctx, bridge.Identifier{Kind: bridge.SubjectLocator, IRI: uri})
}

func holding(ctx context.Context, store *state.Store, subscriber, collection string, f *bridge.Fragment) (Holding, error) {
	at := f.Position
	c, err := store.Checkpoint(ctx, subscriber, collection)
	switch {
	case err != nil:
		return Holding{}, err
	case c.AwaitsLoad || at.Sequence <= c.Skipped:
		return Holding{subscriber, "skipped", "it was logged before the subscriber started, with start: now"}, nil
	case f.Deleted && (c.AwaitsEdition || at.Sequence <= c.Joined):
		return Holding{subscriber, "skipped", "it had left the view before the subscriber started"}, nil
	}
	parked, err := store.Parked(ctx, subscriber, collection)
	if err != nil {
		return Holding{}, err
	}
	givenUp, err := store.GivenUp(ctx, subscriber, collection)
	if err != nil {
		return Holding{}, err
	}
	// A log that was rolled back uses its sequences again, and one append may share a time.
	same := func(p *state.Parked) bool {
		return p.Position.Sequence == at.Sequence && p.Position.Logged.Equal(at.Logged)
	}
	if i := slices.IndexFunc(parked, same); i >= 0 {
		return Holding{subscriber, "parked", parked[i].Reason}, nil
	}
	if i := slices.IndexFunc(givenUp, same); i >= 0 {
		return Holding{subscriber, "given up", givenUp[i].Reason}, nil
	}
	if c.Position.Log != at.Log || c.Position.Sequence < at.Sequence {
		return Holding{Name: subscriber, State: "waiting"}, nil
	}
	return Holding{Name: subscriber, State: "delivered"}, nil
}

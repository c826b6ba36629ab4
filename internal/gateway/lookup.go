package gateway

import (
	"context"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/state"
)

// alwaysSearched is the length up to which any log is searched for a resource's other
// identifiers. A longer one is only if its newest fragment suggests that it holds topics.
const alwaysSearched = 50_000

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
				h, err := holding(ctx, store, name, collection, f.Position)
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
	for _, kind := range []bridge.Kind{bridge.Resource, bridge.SubjectLocator} {
		if f, err := log.Get(ctx, bridge.Identifier{Kind: kind, IRI: uri}.Key()); f != nil || err != nil {
			return f, err
		}
	}

	// A topic with several identifiers is logged under them all together, so it takes a search.
	end, err := log.End(ctx)
	if err != nil {
		return nil, err
	}
	recent, err := log.Recent(ctx, end)
	if recent == nil || end.Sequence > alwaysSearched && len(recent.Identifiers) == 1 && sdshare.SyntaxOf(recent.MediaType) != sdshare.XTM {
		return nil, err
	}
	for f, err := range log.Scan(ctx, end) {
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(f.Identifiers, func(id bridge.Identifier) bool { return id.IRI == uri }) {
			return log.Get(ctx, f.Key())
		}
	}
	return nil, nil
}

func holding(ctx context.Context, store *state.Store, subscriber, collection string, at bridge.Position) (Holding, error) {
	c, err := store.Checkpoint(ctx, subscriber, collection)
	switch {
	case err != nil:
		return Holding{}, err
	case c.AwaitsLoad || at.Sequence <= c.Skipped:
		return Holding{subscriber, "skipped", "it was logged before the subscriber started, with start: now"}, nil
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

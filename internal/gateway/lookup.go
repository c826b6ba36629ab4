package gateway

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/history"
	"github.com/sdgate/sdgate/internal/reconcile"
	"github.com/sdgate/sdgate/state"
)

// Lookup is what the collections hold of one resource.
type Lookup struct {
	URI   string  `json:"uri"`
	Found []Found `json:"found"`
	Stuck []Stuck `json:"stuck,omitempty"`
}

// Found is a resource's current fragment in one collection.
type Found struct {
	Collection string `json:"collection"`
	history.State

	Subscribers []Holding `json:"subscribers"`
}

// Stuck is a change to a resource that has not come into a collection's log.
type Stuck struct {
	Collection string    `json:"collection"`
	Reason     string    `json:"reason"`
	Since      time.Time `json:"since,omitzero"`
}

// Lookup finds a resource by any of its identifiers.
func (o *Operator) Lookup(ctx context.Context, uri string) (Lookup, error) {
	cfg, result := o.current.config(), Lookup{URI: uri, Found: []Found{}}
	store, err := o.current.readyStore()
	if err != nil {
		return result, err
	}
	collections, logged := slices.Sorted(maps.Keys(cfg.Collections)), map[string]*bridge.Fragment{}
	for _, collection := range collections {
		logged[collection], err = o.find(ctx, collection, uri)
		if err != nil {
			return result, err
		}
		if stuck, err := stuckIn(ctx, store, collection, namesOf(uri, logged[collection])); err != nil {
			return result, err
		} else if stuck != nil {
			result.Stuck = append(result.Stuck, *stuck)
		}
	}
	for _, collection := range collections {
		f := logged[collection]
		if f == nil {
			continue
		}
		found := Found{collection, history.StateOf(f), []Holding{}}
		isStuck := slices.ContainsFunc(result.Stuck, func(s Stuck) bool { return slices.Contains(cfg.Lineage(collection), s.Collection) })
		for _, name := range cfg.SubscribersOf(collection) {
			p, err := progressOf(ctx, store, name, collection)
			if err != nil {
				return result, err
			}
			h := p.holding(f)
			if h.State == delivered && isStuck {
				h.State, h.Reason = "out of date", "it has this state, but a later change is stuck on its way in"
			}
			found.Subscribers = append(found.Subscribers, h)
		}
		result.Found = append(result.Found, found)
	}
	return result, nil
}

// identifiersOf returns what a URI may stand for. The first also finds a topic by its subject or item identifier.
func identifiersOf(uri string) []bridge.Identifier {
	return []bridge.Identifier{{Kind: bridge.Resource, IRI: uri}, {Kind: bridge.SubjectLocator, IRI: uri}}
}

func (o *Operator) find(ctx context.Context, collection, uri string) (f *bridge.Fragment, err error) {
	log, err := o.conn.Log(ctx, collection)
	for _, id := range identifiersOf(uri) {
		if f == nil && err == nil {
			f, err = log.Find(ctx, id)
		}
	}
	return f, err
}

func namesOf(uri string, logged *bridge.Fragment) map[string]bool {
	names := map[string]bool{uri: true}
	if logged != nil {
		for _, id := range logged.Identifiers {
			names[id.IRI] = true
		}
	}
	return names
}

// stuckIn looks among the fragments that cannot be fetched, and among what a view, a snapshot or an
// export has left out. It returns nil if none has one of the names.
func stuckIn(ctx context.Context, store *state.Store, collection string, names map[string]bool) (*Stuck, error) {
	failing, err := store.Failing(ctx, collection)
	if err != nil {
		return nil, err
	}
	for _, f := range failing {
		for _, link := range f.Links {
			if slices.ContainsFunc(link.Identifiers, func(id bridge.Identifier) bool { return names[id.IRI] }) {
				return &Stuck{collection, f.Reason, f.Since}, nil
			}
		}
	}
	cursor, err := store.Cursor(ctx, collection)
	if err != nil {
		return nil, err
	}
	if view := cursor.View; view != nil {
		if i := slices.IndexFunc(view.LeftOut, func(l state.LeftOut) bool { return names[l.Resource] }); i >= 0 {
			return &Stuck{collection, view.LeftOut[i].Reason, view.LeftOut[i].Since}, nil
		}
	}
	last, err := store.Resync(ctx, collection)
	for _, note := range last.Notes {
		if resource, reason, _ := strings.Cut(note, ": "); names[resource] && strings.HasPrefix(reason, reconcile.LeftOut) {
			return &Stuck{collection, reason, last.Finished}, nil
		}
	}
	return nil, err
}

package gateway

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/history"
	"github.com/sdgate/sdgate/internal/receipt"
	"github.com/sdgate/sdgate/state"
)

// History is what has become of one resource, in each collection that knows of it.
type History struct {
	URI       string             `json:"uri"`
	Timelines []history.Timeline `json:"collections"`
}

// History finds a resource by any identifier that it has or had.
func (o *Operator) History(ctx context.Context, uri string, period history.Period) (History, error) {
	cfg, result := o.current.config(), History{URI: uri, Timelines: []history.Timeline{}}
	store, err := o.current.readyStore()
	if err != nil {
		return result, err
	}
	for _, collection := range slices.Sorted(maps.Keys(cfg.Collections)) {
		t, err := o.timeline(ctx, collection, uri, period)
		if err != nil {
			return result, err
		} else if len(t.States)+len(t.Pruned) == 0 {
			continue
		}
		t.Collection = collection
		if kept := cfg.Collections[collection].History; kept > 0 {
			t.Kept = strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(kept.String())
		}
		if err := o.addUnrecorded(ctx, store, cfg, &t); err != nil {
			return result, err
		}
		result.Timelines = append(result.Timelines, t)
	}
	return result, nil
}

func (o *Operator) timeline(ctx context.Context, collection, uri string, period history.Period) (t history.Timeline, err error) {
	log, err := o.conn.Log(ctx, collection)
	if err != nil {
		return t, err
	}
	record, err := receipt.Find(ctx, o.conn, collection)
	for _, id := range identifiersOf(uri) {
		if err == nil && len(t.States)+len(t.Pruned) == 0 {
			t, err = history.Read(ctx, log, record, id, period)
		}
	}
	return t, err
}

// addUnrecorded says what can be told of the configured subscribers that the record does not name.
func (o *Operator) addUnrecorded(ctx context.Context, store *state.Store, cfg *config.Config, t *history.Timeline) error {
	recordedSince := time.Now()
	if record, err := receipt.Find(ctx, o.conn, t.Collection); err != nil {
		return err
	} else if record != nil {
		recordedSince = record.Since()
	}
	for _, name := range cfg.SubscribersOf(t.Collection) {
		p, err := progressOf(ctx, store, name, t.Collection)
		if err != nil {
			return err
		}
		for i, r := range t.States {
			if slices.ContainsFunc(r.Deliveries, func(e receipt.Event) bool { return e.Subscriber == name }) {
				continue
			}
			h := Holding{name, "unknown", "the record of deliveries does not reach back to it"}
			switch {
			case r.Replaced.IsZero():
				h = p.holding(r.Fragment)
			case r.Logged.After(recordedSince):
				h = Holding{name, "skipped", "it was replaced, and no acceptance of it is recorded"}
			}
			if h.State == delivered {
				h.Reason = "when, and at what URL, is not recorded"
			}
			t.States[i].Deliveries = append(t.States[i].Deliveries, receipt.Event{Subscriber: name, Outcome: receipt.Outcome(h.State), Reason: h.Reason})
		}
	}
	return nil
}

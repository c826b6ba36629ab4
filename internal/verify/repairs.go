package verify

import (
	"context"
	"crypto/rand"

	"github.com/sdgate/sdgate/state"
)

// One record of repairs stays well below the smallest usual max_payload, even with all of its text escaped.
const (
	recordResources = 1000
	recordBytes     = 100_000
)

// Repairs stores findings for a subscriber's pushers to mend.
type Repairs struct {
	Store      *state.Store
	Subscriber string
	Comparison *Comparison
	// Repair is for what is missing or different, and Prune for what is extra.
	Repair, Prune bool

	open  map[int]*state.Repair
	bytes int
}

// Add takes a finding, if it is of a kind that was asked for.
func (r *Repairs) Add(ctx context.Context, f Finding) error {
	prunes := f.Kind == Extra && r.Prune
	if !prunes && (!r.Repair || f.Kind != Missing && f.Kind != Different) {
		return nil
	}
	resources := []state.RepairResource{{Identifier: f.id, Prune: prunes}}
	for _, id := range f.resend {
		resources = append(resources, state.RepairResource{Identifier: id})
	}
	for _, resource := range resources {
		if err := r.add(ctx, f.collection, resource); err != nil {
			return err
		}
	}
	return nil
}

func (r *Repairs) add(ctx context.Context, i int, resource state.RepairResource) error {
	collection := r.Comparison.collections[i]
	if r.open == nil {
		r.open = map[int]*state.Repair{}
	}
	if r.open[i] == nil {
		r.open[i] = &state.Repair{ID: rand.Text(), Of: collection.Target, Position: collection.end, Before: collection.Result.Repairs}
	}
	r.open[i].Resources, r.bytes = append(r.open[i].Resources, resource), r.bytes+len(resource.IRI)
	collection.Result.Repairs++
	if len(r.open[i].Resources) < recordResources && r.bytes < recordBytes {
		return nil
	}
	return r.Flush(ctx)
}

// Flush stores what has been added.
func (r *Repairs) Flush(ctx context.Context) error {
	for i, record := range r.open {
		if err := r.Store.SaveRepair(ctx, r.Subscriber, r.Comparison.collections[i].Name, record); err != nil {
			return err
		}
	}
	r.open, r.bytes = nil, 0
	return nil
}

package pusher

import (
	"context"
	"fmt"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/receipt"
)

// receipts writes the record of deliveries, if there is to be one. A receipt is stored before
// whatever would keep its states from being sent again.
type receipts struct {
	cfg     *Config
	record  *receipt.Record
	pending []receipt.Receipt // which outlast an error of the store
}

func (r *receipts) open(ctx context.Context, conn *bridge.Conn) error {
	if r.cfg.History <= 0 {
		return nil
	}
	record, err := receipt.Open(ctx, conn, r.cfg.Collection, r.cfg.History)
	if err != nil {
		return err
	}
	r.record = record
	return r.add(ctx)
}

func (r *receipts) event(outcome receipt.Outcome, reason string) receipt.Event {
	return receipt.Event{Subscriber: r.cfg.Subscriber, Outcome: outcome, Time: time.Now().UTC(), URL: iri.Public(r.cfg.URL), Reason: fmt.Sprintf("%.1000s", reason)}
}

func (r *receipts) accepted(ctx context.Context, entries []*entry, reason string) error {
	if r.record == nil {
		return nil
	}
	event := r.event(receipt.Accepted, reason)
	positions, pruned := make([]bridge.Position, 0, len(entries)), []bridge.Key(nil)
	for _, e := range entries {
		if e.Position.Sequence == 0 {
			pruned = append(pruned, fragment.KeysOf(e.Identifiers)...)
		} else {
			positions = append(positions, e.Position)
		}
	}
	if pruned != nil {
		r.pending = append(r.pending, receipt.Receipt{Event: event, Pruned: pruned})
	}
	if len(positions) > 0 {
		r.pending = append(r.pending, receipt.For(event, positions...))
	}
	return r.add(ctx)
}

func (r *receipts) notDelivered(ctx context.Context, outcome receipt.Outcome, rejected *reject) error {
	return r.add(ctx, receipt.For(r.event(outcome, rejected.Reason), rejected.Position))
}

func (r *receipts) skipped(ctx context.Context, through bridge.Position) error {
	return r.add(ctx, receipt.UpTo(r.event(receipt.Skipped, receipt.BeforeStart), through))
}

func (r *receipts) skippedDeletions(ctx context.Context, through bridge.Position) error {
	skipped := receipt.UpTo(r.event(receipt.Skipped, receipt.BeforeJoining), through)
	skipped.OnlyDeletions = true
	return r.add(ctx, skipped)
}

// add stores these, after any that could not be stored before.
func (r *receipts) add(ctx context.Context, more ...receipt.Receipt) error {
	if r.record == nil {
		return nil
	}
	for r.pending = append(r.pending, more...); len(r.pending) > 0; r.pending = r.pending[1:] {
		if err := r.record.Add(ctx, r.pending[0]); err != nil {
			return err
		}
	}
	return nil
}

package poller

import (
	"context"
	"slices"
	"time"
)

// order is something that an operator has asked for.
type order struct {
	resync, confirmed bool
	retry             bool
	giveUp            string // a resource
}

// Resync has the next round compare the log with a new snapshot. Only a confirmed one may
// delete over half of the collection.
func (p *Poller) Resync(confirmed bool) {
	p.update(func(status *Status) { status.Snapshot = Progress{Reason: asked, Phase: Queued} })
	p.orders.Add(order{resync: true, confirmed: confirmed})
}

// Retry has the next round poll, and try every failing fragment again.
func (p *Poller) Retry() { p.orders.Add(order{retry: true}) }

// GiveUp has the next round drop a failing fragment, which the log then lacks until the
// source lists it again. It reports whether the resource is failing.
func (p *Poller) GiveUp(resource string) bool {
	failing := slices.ContainsFunc(p.Status().Failing, func(f Failing) bool { return f.Resource == resource })
	if failing {
		p.orders.Add(order{giveUp: resource})
	}
	return failing
}

func (s *session) obey(ctx context.Context, o order) error {
	if o.resync || o.retry {
		s.nextWalk, s.attempt.due = time.Time{}, time.Time{}
	}
	if o.resync {
		s.cursor.Resync, s.attempt = asked, attempt{confirmed: o.confirmed}
		return s.saveCursor(ctx)
	}
	for t := range s.tasks.all {
		switch {
		case t.failures == 0:
		case o.retry:
			t.due = time.Time{}
		case t.links[0].Identifiers[0].IRI == o.giveUp:
			if err := s.finish(ctx, t); err != nil {
				return err
			}
			s.cfg.Logger.Warn("gave up on a failing fragment, as asked", "resource", o.giveUp, "error", t.reason)
		}
	}
	return nil
}

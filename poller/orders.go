package poller

import (
	"context"
	"slices"
	"time"
)

// orders is what an operator has asked for since the last round.
type orders struct {
	resync, confirmed bool
	retry             bool
	giveUp            []string
}

// Resync has the next round compare the log with a new snapshot. Only a confirmed one may
// delete over half of the collection.
func (p *Poller) Resync(confirmed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.orders.resync, p.orders.confirmed = true, confirmed
	p.status.Snapshot = Progress{Reason: asked, Phase: Queued}
}

// Retry has the next round poll, and try every failing fragment again.
func (p *Poller) Retry() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.orders.retry = true
}

// GiveUp has the next round drop a failing fragment, which the log then lacks until the
// source lists it again. It reports whether the resource is failing.
func (p *Poller) GiveUp(resource string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	failing := slices.ContainsFunc(p.status.Failing, func(f Failing) bool { return f.Resource == resource })
	if failing {
		p.orders.giveUp = append(p.orders.giveUp, resource)
	}
	return failing
}

// obey carries out the orders. If the store fails, they stand for the next round.
func (s *session) obey(ctx context.Context) error {
	s.mu.Lock()
	o := s.orders
	s.orders = orders{}
	s.mu.Unlock()

	err := s.carryOut(ctx, o)
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.orders.resync {
			s.orders.resync, s.orders.confirmed = o.resync, o.confirmed
		}
		s.orders.retry, s.orders.giveUp = s.orders.retry || o.retry, append(s.orders.giveUp, o.giveUp...)
	}
	return err
}

func (s *session) carryOut(ctx context.Context, o orders) error {
	if !o.resync && !o.retry && o.giveUp == nil {
		return nil
	}

	if o.resync || o.retry {
		s.nextWalk, s.attempt.due = time.Time{}, time.Time{}
	}
	for t := range s.tasks.all {
		if t.failures > 0 && o.retry {
			t.due = time.Time{}
		}
		if resource := t.links[0].Identifiers[0].IRI; t.failures > 0 && slices.Contains(o.giveUp, resource) {
			if err := s.finish(ctx, t); err != nil {
				return err
			}
			s.cfg.Logger.Warn("gave up on a failing fragment, as asked", "resource", resource, "error", t.reason)
		}
	}
	if !o.resync {
		return nil
	}
	s.cursor.Resync, s.attempt = asked, attempt{confirmed: o.confirmed}
	return s.saveCursor(ctx)
}

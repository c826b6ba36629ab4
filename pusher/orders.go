package pusher

import (
	"context"
	"slices"
	"time"
)

// order is something that an operator has asked for.
type order struct {
	retry  bool
	giveUp string // a resource
}

// Retry has the next round try every parked resource again, and start any backoff anew.
func (p *Pusher) Retry() { p.orders.Add(order{retry: true}) }

// GiveUp has the next round drop a parked resource, which the subscriber then lacks until it
// changes again. It reports whether the resource is parked.
func (p *Pusher) GiveUp(resource string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	parked := slices.ContainsFunc(p.report.Parked, func(a Parked) bool { return a.Resource == resource })
	if parked {
		p.orders.Add(order{giveUp: resource})
	}
	return parked
}

func (s *session) obey(ctx context.Context, o order) error {
	if o.retry {
		s.search.failures, s.search.blamed, s.aside.probeAt = 0, 0, time.Time{}
		s.refreshed = time.Time{} // a replay may have been asked for
	}
	for _, a := range s.aside.byKey {
		switch {
		case o.retry:
			a.tries, a.due = 0, time.Time{}
		case a.parked && a.Resource == o.giveUp:
			if err := s.store.SaveGivenUp(ctx, s.cfg.Subscriber, s.cfg.Collection, *a.Parked); err != nil {
				return err
			}
			if err := s.release(ctx, a); err != nil {
				return err
			}
			s.cfg.Logger.Warn("gave up on a parked resource, as asked", "resource", a.Resource, "error", a.Reason)
		}
	}
	return nil
}

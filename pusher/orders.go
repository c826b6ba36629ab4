package pusher

import (
	"context"
	"slices"
	"time"
)

// orders is what an operator has asked for since the last round.
type orders struct {
	retry  bool
	giveUp []string
}

// Retry has the next round try every parked resource again, and start any backoff anew.
func (p *Pusher) Retry() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.orders.retry = true
}

// GiveUp has the next round drop a parked resource, which the subscriber then lacks until it
// changes again. It reports whether the resource is parked.
func (p *Pusher) GiveUp(resource string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	parked := slices.ContainsFunc(p.report.Parked, func(a Parked) bool { return a.Resource == resource })
	if parked {
		p.orders.giveUp = append(p.orders.giveUp, resource)
	}
	return parked
}

func (s *session) obey(ctx context.Context) error {
	s.mu.Lock()
	o := s.orders
	s.orders = orders{}
	s.mu.Unlock()
	if !o.retry && o.giveUp == nil {
		return nil
	}

	if o.retry {
		s.search.failures, s.search.blamed, s.aside.probeAt = 0, 0, time.Time{}
		s.refreshed = time.Time{} // a replay may have been asked for
	}
	for _, a := range s.aside.byKey {
		if o.retry {
			a.tries, a.due = 0, time.Time{}
		}
		if a.parked && slices.Contains(o.giveUp, a.Resource) {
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

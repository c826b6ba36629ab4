package pusher

import (
	"context"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/state"
)

// maxAside is how many fragments a pusher goes on without.
const maxAside = 1000

// aside is a fragment that the pusher has gone on without.
//
// At first it is only a suspect, because a subscriber that is down rejects everything. It
// is parked if it fails once more after the subscriber has accepted something else.
type aside struct {
	*state.Parked
	parked     bool // it is stored, so the checkpoint may pass it
	singledOut bool // a suspect, and something else has been accepted since

	tries int
	due   time.Time // of a parked one
}

func (a *aside) postpone() {
	a.tries++
	a.due = time.Now().Add(parkedBackoff.After(a.tries))
}

// asides is the set of them, and decides when each is tried again.
type asides struct {
	byKey   map[bridge.Key]*aside
	probeAt time.Time // when to try a suspect though nothing else has been accepted
	hadTurn bool      // a parked one was tried since the last batch
}

func (as *asides) add(e *entry, cause error) *aside {
	a := &aside{Parked: &state.Parked{
		Key: e.Key(), Resource: e.Identifiers[0].IRI, Position: e.Position, Reason: cause.Error(), Since: time.Now().UTC(),
	}}
	as.byKey[a.Key] = a
	return a
}

// of returns the state of f's resource that is set aside, or nil.
func (as *asides) of(f *bridge.Fragment) *aside {
	if len(as.byKey) == 0 {
		return nil
	}
	return as.byKey[f.Key()]
}

// trust notes that the subscriber works, and doubt that it may not.
func (as *asides) trust() { as.singleOut(true) }
func (as *asides) doubt() { as.singleOut(false) }

func (as *asides) singleOut(yes bool) {
	for _, a := range as.byKey {
		a.singledOut = yes && !a.parked
	}
}

// due returns a fragment to try before the next batch, or nil. Parked ones take turns with
// batches, so that a thousand of them hold up nothing.
func (as *asides) due(now time.Time) *aside {
	a := as.first(func(a *aside) bool { return a.singledOut })
	if a == nil && !as.hadTurn {
		a = as.first(func(a *aside) bool { return a.parked && !a.due.After(now) })
		as.hadTurn = a != nil
	}
	return a
}

// probe returns a suspect to try when there is nothing else to send, or nil.
func (as *asides) probe(now time.Time) *aside {
	return as.first(func(a *aside) bool { return !a.parked && !as.probeAt.After(now) })
}

func (as *asides) hasSuspect() bool {
	return as.first(func(a *aside) bool { return !a.parked }) != nil
}

// waiting reports whether any is ready to be tried.
func (as *asides) waiting(now time.Time) bool {
	return as.probe(now) != nil || as.first(func(a *aside) bool { return a.parked && !a.due.After(now) }) != nil
}

// first returns the least tried of those that match, and of those the oldest.
func (as *asides) first(match func(*aside) bool) (first *aside) {
	for _, a := range as.byKey {
		if match(a) && (first == nil || a.tries < first.tries || a.tries == first.tries && a.Position.Sequence < first.Position.Sequence) {
			first = a
		}
	}
	return first
}

// recall returns a fragment that was set aside as a batch, unless a newer state has replaced it.
func (s *session) recall(ctx context.Context, a *aside) (batch, error) {
	f, err := s.log.Get(ctx, a.Key)
	if err != nil {
		return batch{}, err
	}
	if f == nil || f.Position.Sequence != a.Position.Sequence {
		// Get finds nothing in a log that was made again, either.
		if err := s.log.Verify(ctx, a.Position); err != nil {
			return batch{}, err
		}
		return batch{}, s.release(ctx, a)
	}
	return batch{entries: []*entry{s.encode(f)}, retry: a}, nil
}

func (s *session) park(ctx context.Context, a *aside) error {
	if err := s.store.SaveParked(ctx, s.cfg.Subscriber, s.cfg.Collection, a.Parked); err != nil {
		return err
	}
	a.parked, a.singledOut, a.tries = true, false, 0
	a.postpone()
	s.cfg.Logger.Warn("parked a resource", "resource", a.Resource, "error", a.Reason)
	return nil
}

// release forgets a fragment that has been accepted, replaced or given up.
func (s *session) release(ctx context.Context, a *aside) error {
	delete(s.aside.byKey, a.Key)
	return s.store.RemoveParked(ctx, s.cfg.Subscriber, s.cfg.Collection, a.Parked)
}

// adopt takes in the parked records. One that lies ahead of the checkpoint is dropped,
// because its fragment is about to be read again.
func (s *session) adopt(ctx context.Context, records []*state.Parked) error {
	s.aside.byKey = map[bridge.Key]*aside{}
	for _, record := range records {
		kept := s.aside.byKey[record.Key]
		obsolete := record
		if record.Position.Log == s.log.ID() && record.Position.Sequence <= s.checkpoint.Position.Sequence &&
			(kept == nil || kept.Position.Sequence < record.Position.Sequence) {
			s.aside.byKey[record.Key] = &aside{Parked: record, parked: true}
			if kept == nil {
				continue
			}
			obsolete = kept.Parked
		}
		if err := s.store.RemoveParked(ctx, s.cfg.Subscriber, s.cfg.Collection, obsolete); err != nil {
			return err
		}
	}
	return nil
}

package pusher

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/state"
)

// maxRejects is how many fragments a pusher goes on without.
const maxRejects = 1000

var parkedBackoff = retry.Backoff{First: 5 * time.Second, Last: time.Hour}

// stage is how far a rejected fragment has come toward being parked. At first it is only
// suspected, because a subscriber that is down rejects everything.
type stage int

const (
	notRejected stage = iota
	suspected
	lastTry // the subscriber has accepted something else since
	parked  // it is stored, so the checkpoint may pass it
)

// reject is a fragment that the pusher has gone on without.
type reject struct {
	*state.Parked
	stage stage
	tries int
	due   time.Time // of a parked one
}

func (r *reject) postpone() {
	r.tries++
	r.due = time.Now().Add(parkedBackoff.After(r.tries))
}

func (r *reject) isDueParked(now time.Time) bool { return r.stage == parked && !r.due.After(now) }

// rejects is the set of them, and decides when each is tried again.
type rejects struct {
	cfg   *Config
	store *state.Store

	byKey       map[bridge.Key]*reject
	suspectsDue time.Time // when to try a suspect though nothing else has been accepted
	hadTurn     bool      // a parked one was tried since the last batch
}

// load takes in the parked records. One that lies ahead of the checkpoint is dropped,
// because its fragment is about to be read again.
func (rs *rejects) load(ctx context.Context, records []*state.Parked, log string, checkpoint uint64) error {
	rs.byKey = map[bridge.Key]*reject{}
	slices.SortFunc(records, func(a, b *state.Parked) int { return cmp.Compare(b.Position.Sequence, a.Position.Sequence) })
	for _, record := range records {
		if record.Position.Log == log && record.Position.Sequence <= checkpoint && rs.byKey[record.Key] == nil {
			rs.byKey[record.Key] = &reject{Parked: record, stage: parked}
		} else if err := rs.store.RemoveParked(ctx, rs.cfg.Subscriber, rs.cfg.Collection, record); err != nil {
			return err
		}
	}
	return nil
}

func (rs *rejects) hasRoom() bool { return !rs.cfg.Block && len(rs.byKey) < maxRejects }

// add returns the reject for an outcome's culprit, which may be known already.
func (rs *rejects) add(o outcome) *reject {
	e := o.culprit
	r := rs.byKey[e.Key()]
	if r == nil {
		r = &reject{Parked: &state.Parked{Key: e.Key(), Resource: e.Identifiers[0].IRI, Position: e.Position, Live: !e.Deleted, Since: time.Now().UTC()}}
		rs.byKey[r.Key] = r
	}
	r.Reason = o.err.Error()
	return r
}

func (rs *rejects) suspect(r *reject, wait time.Duration) {
	r.stage, rs.suspectsDue = suspected, time.Now().Add(wait)
	r.tries++
}

// park stores a fragment, unless it is parked already, and sets its next try.
func (rs *rejects) park(ctx context.Context, r *reject) error {
	if r.stage != parked {
		if err := rs.store.SaveParked(ctx, rs.cfg.Subscriber, rs.cfg.Collection, r.Parked); err != nil {
			return err
		}
		r.stage, r.tries = parked, 0
		rs.cfg.Logger.Warn("parked a resource", "resource", r.Resource, "error", r.Reason)
	}
	r.postpone()
	return nil
}

// remove forgets a fragment that has been accepted, replaced or given up.
func (rs *rejects) remove(ctx context.Context, r *reject) error {
	delete(rs.byKey, r.Key)
	return rs.store.RemoveParked(ctx, rs.cfg.Subscriber, rs.cfg.Collection, r.Parked)
}

// holds reports whether a fragment from the log is among the rejects. If it replaces one, that
// one is removed. The checkpoint has yet to pass the newer state, so nothing is lost.
func (rs *rejects) holds(ctx context.Context, f *bridge.Fragment) (bool, error) {
	if len(rs.byKey) == 0 {
		return false, nil // which spares hashing its identifiers
	}
	r := rs.byKey[f.Key()]
	if r == nil || r.Position.Sequence >= f.Position.Sequence {
		return r != nil, nil
	}
	return false, rs.remove(ctx, r)
}

func (rs *rejects) giveUp(ctx context.Context, resource string) error {
	for _, r := range rs.byKey {
		if r.stage != parked || r.Resource != resource {
			continue
		}
		if err := rs.store.SaveGivenUp(ctx, rs.cfg.Subscriber, rs.cfg.Collection, *r.Parked); err != nil {
			return err
		}
		if err := rs.remove(ctx, r); err != nil {
			return err
		}
		rs.cfg.Logger.Warn("gave up on a parked resource, as asked", "resource", r.Resource, "error", r.Reason)
	}
	return nil
}

func (rs *rejects) retryNow() {
	rs.suspectsDue = time.Time{}
	for _, r := range rs.byKey {
		r.tries, r.due = 0, time.Time{}
	}
}

func (rs *rejects) subscriberWorks() { rs.restage(suspected, lastTry) }

// subscriberFailed takes in a failure that blames no entry, with the fragment that was being
// tried again, if any.
func (rs *rejects) subscriberFailed(retried *reject) {
	if retried != nil && retried.stage == parked {
		retried.postpone() // it may be what makes the subscriber hang
	}
	rs.restage(lastTry, suspected)
}

func (rs *rejects) restage(from, to stage) {
	for _, r := range rs.byKey {
		if r.stage == from {
			r.stage = to
		}
	}
}

// beforeBatch returns a fragment to try before the next batch, or nil. Parked ones take turns
// with batches, so that a thousand of them hold up nothing.
func (rs *rejects) beforeBatch(now time.Time) *reject {
	r := rs.first(func(r *reject) bool { return r.stage == lastTry })
	if r == nil && !rs.hadTurn {
		r = rs.first(func(r *reject) bool { return r.isDueParked(now) })
		rs.hadTurn = r != nil
	}
	return r
}

// dueSuspect returns a suspect to try when there is nothing else to send, or nil.
func (rs *rejects) dueSuspect(now time.Time) *reject {
	return rs.first(func(r *reject) bool { return r.stage != parked && !rs.suspectsDue.After(now) })
}

func (rs *rejects) hasSuspect() bool { return rs.dueSuspect(rs.suspectsDue) != nil }

func (rs *rejects) anyDue(now time.Time) bool {
	return rs.dueSuspect(now) != nil || rs.first(func(r *reject) bool { return r.isDueParked(now) }) != nil
}

// first returns the least tried of those that match, and of those the oldest.
func (rs *rejects) first(match func(*reject) bool) (first *reject) {
	for _, r := range rs.byKey {
		if match(r) && (first == nil || r.tries < first.tries || r.tries == first.tries && r.Position.Sequence < first.Position.Sequence) {
			first = r
		}
	}
	return first
}

// beforeSuspects returns how far the checkpoint may go. A suspect is remembered nowhere else.
func (rs *rejects) beforeSuspects(handled bridge.Position) bridge.Position {
	for _, r := range rs.byKey {
		if r.stage != parked && r.Position.Sequence <= handled.Sequence {
			handled = r.Position.Before()
		}
	}
	return handled
}

func (rs *rejects) show(to *report) {
	to.Parked, to.suspects = nil, bridge.Backlog{}
	byPosition := func(a, b *reject) int { return cmp.Compare(a.Position.Sequence, b.Position.Sequence) }
	for _, r := range slices.SortedFunc(maps.Values(rs.byKey), byPosition) {
		if r.stage == parked {
			to.Parked = append(to.Parked, Parked{r.Resource, r.Reason, r.Since, r.due.UTC()})
		} else if r.Position.Sequence <= to.handled.Sequence {
			to.suspects = bridge.Backlog{Count: to.suspects.Count + 1, Oldest: cmp.Or(to.suspects.Oldest, r.Position.Logged)}
		}
	}
	to.ParkedCount = len(to.Parked)
}

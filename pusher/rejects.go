package pusher

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/receipt"
	"github.com/sdgate/sdgate/state"
)

const (
	// maxRejects is how many fragments a pusher goes on without.
	maxRejects = 1000
	// manySuspects is how many are worth reading again, to be sent in batches.
	manySuspects = 10
)

// rejects is the set of them, and decides when each is tried again.
type rejects struct {
	cfg      *Config
	store    *state.Store
	receipts *receipts

	byKey   map[bridge.Key]*reject
	blocker *reject                        // one that failed and is neither parked nor a suspect, so that delivery waits at it
	givenUp map[bridge.Key]bridge.Position // which may be read again, until the checkpoint has passed them

	suspectsDue time.Time // when to try a suspect though nothing else has been accepted
	hadTurn     bool      // one was tried since the last batch
}

// load takes in the stored records. A parked one that lies ahead of the checkpoint is dropped,
// because its fragment is about to be read again.
func (rs *rejects) load(ctx context.Context, records, givenUp []*state.Parked, checkpoint bridge.Position) error {
	rs.byKey, rs.givenUp = map[bridge.Key]*reject{}, map[bridge.Key]bridge.Position{}
	for _, record := range givenUp {
		if record.Position.Sequence > checkpoint.Sequence {
			rs.givenUp[record.Key] = record.Position
		}
	}
	slices.SortFunc(records, func(a, b *state.Parked) int { return cmp.Compare(b.Position.Sequence, a.Position.Sequence) })
	for _, record := range records {
		if record.Position.Log == checkpoint.Log && record.Position.Sequence <= checkpoint.Sequence && rs.byKey[record.Key] == nil {
			rs.byKey[record.Key] = &reject{Parked: record, stage: parked}
		} else if err := rs.store.RemoveParked(ctx, rs.cfg.Subscriber, rs.cfg.Collection, record); err != nil {
			return err
		}
	}
	return nil
}

func (rs *rejects) room() room {
	switch {
	case rs.cfg.Block || len(rs.byKey) >= maxRejects:
		return roomFull
	case len(rs.byKey) == 0:
		return roomEmpty
	}
	return roomLeft
}

// add returns the reject for an outcome's culprit, which may be known already.
func (rs *rejects) add(o outcome) *reject {
	key := o.culprit.Key()
	if rs.byKey[key] == nil {
		rs.byKey[key], rs.blocker = newReject(o), nil
	}
	rs.byKey[key].Reason = o.err.Error()
	return rs.byKey[key]
}

// waitAt notes the culprit of a batch that will be sent again.
func (rs *rejects) waitAt(o outcome) {
	r := newReject(o)
	if rs.blocker != nil && rs.blocker.Key == r.Key {
		r.Since = rs.blocker.Since
	}
	rs.blocker = r
}

func (rs *rejects) suspect(r *reject, wait time.Duration) {
	r.stage, rs.suspectsDue = suspected, time.Now().Add(wait)
	r.tries++
}

// park stores a fragment, unless it is parked already, and sets its next try.
func (rs *rejects) park(ctx context.Context, r *reject) error {
	if r.stage != parked {
		if err := rs.receipts.notDelivered(ctx, receipt.Parked, r); err != nil {
			return err
		}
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
	if r.stage != parked {
		return nil
	}
	return rs.store.RemoveParked(ctx, rs.cfg.Subscriber, rs.cfg.Collection, r.Parked)
}

// holds reports whether a fragment from the log must stay out of batches. If it replaces a parked
// one, that one is removed. The checkpoint has yet to pass the newer state, so nothing is lost.
func (rs *rejects) holds(ctx context.Context, f *bridge.Fragment) (bool, error) {
	if len(rs.byKey)+len(rs.givenUp) == 0 {
		return false, nil // which spares hashing its identifiers
	}
	key := f.Key()
	switch r, dropped := rs.byKey[key], rs.givenUp[key]; {
	case dropped.Sequence == f.Position.Sequence && dropped.Logged.Equal(f.Position.Logged):
		return true, nil
	case r == nil || r.Position.Sequence >= f.Position.Sequence:
		return r != nil, nil
	case r.stage == parked:
		return false, rs.remove(ctx, r)
	default:
		r.renew(f)
		return true, nil
	}
}

// all returns them in the log's order, with the blocker.
func (rs *rejects) all() []*reject {
	all := slices.Collect(maps.Values(rs.byKey))
	if rs.blocker != nil {
		all = append(all, rs.blocker)
	}
	slices.SortFunc(all, func(a, b *reject) int { return cmp.Compare(a.Position.Sequence, b.Position.Sequence) })
	return all
}

func (rs *rejects) giveUp(ctx context.Context, resource string) error {
	for _, r := range rs.all() {
		if r.Resource != resource || r.stage == renewed {
			continue
		}
		if err := rs.receipts.notDelivered(ctx, receipt.GivenUp, r); err != nil {
			return err
		}
		if err := rs.store.SaveGivenUp(ctx, rs.cfg.Subscriber, rs.cfg.Collection, *r.Parked); err != nil {
			return err
		}
		rs.givenUp[r.Key] = r.Position
		if r == rs.blocker {
			rs.blocker = nil
		} else if err := rs.remove(ctx, r); err != nil {
			return err
		}
		rs.cfg.Logger.Warn("gave up on a rejected resource, as asked", "resource", r.Resource, "error", r.Reason)
	}
	return nil
}

// clearGivenUp forgets that any of these were given up, since they have been accepted after all.
func (rs *rejects) clearGivenUp(ctx context.Context, entries []*entry) error {
	records, err := rs.store.GivenUp(ctx, rs.cfg.Subscriber, rs.cfg.Collection)
	for _, record := range records {
		if err == nil && slices.ContainsFunc(entries, func(e *entry) bool { return e.Position.Sequence == record.Position.Sequence }) {
			err = rs.store.RemoveGivenUp(ctx, rs.cfg.Subscriber, rs.cfg.Collection, record)
		}
	}
	return err
}

func (rs *rejects) isEmpty() bool { return len(rs.byKey) == 0 }

// batchHadTurn lets one be tried before the next batch.
func (rs *rejects) batchHadTurn() { rs.hadTurn = false }

// nothingWaits takes in that the log has been read to its end, so the blocker is gone from it.
func (rs *rejects) nothingWaits() { rs.blocker = nil }

func (rs *rejects) retryNow() {
	rs.suspectsDue = time.Time{}
	for _, r := range rs.byKey {
		r.tries, r.due = 0, time.Time{}
	}
}

func (rs *rejects) subscriberWorks() {
	rs.blocker = nil
	for _, r := range rs.byKey {
		r.renewals = 0
		switch r.stage {
		case suspected:
			r.stage = lastTry
		case renewed:
			r.due = time.Time{}
		case lastTry, parked:
		}
	}
}

// subscriberFailed takes in a failure that is no rejection, with the fragment that was being
// tried again, if any.
func (rs *rejects) subscriberFailed(retried *reject) {
	if retried != nil && retried.stage == parked {
		retried.postpone() // it may be what makes the subscriber hang
	}
	for _, r := range rs.byKey {
		if r.stage == lastTry {
			r.stage = suspected
		}
	}
}

// release forgets the suspects if they make up much of the log up to handled, and then returns
// where to read them again. That is for when an outage has ended, and they were its victims.
func (rs *rejects) release(handled bridge.Position) (from bridge.Position, released bool) {
	from, suspects := rs.beforeSuspects(handled), uint64(0)
	for _, r := range rs.byKey {
		if r.stage != parked {
			suspects++
		}
	}
	if suspects < manySuspects || handled.Sequence-from.Sequence > manySuspects*suspects {
		return handled, false
	}
	maps.DeleteFunc(rs.byKey, func(_ bridge.Key, r *reject) bool { return r.stage != parked })
	return from, true
}

// beforeBatch returns a fragment to try before the next batch, or nil. They take turns with
// batches, so that a thousand of them hold up nothing.
func (rs *rejects) beforeBatch(now time.Time) *reject {
	if rs.hadTurn {
		return nil
	}
	r := cmp.Or(
		rs.first(func(r *reject) bool { return r.stage != parked && r.isDue(now) }),
		rs.first(func(r *reject) bool { return r.isDue(now) }))
	if r == nil && rs.room() == roomFull {
		r = rs.dueSuspect(now) // the next batch may never be accepted
	}
	rs.hadTurn = r != nil
	return r
}

// dueSuspect returns a suspect to try when there is nothing else to send, or nil. Of the least
// tried it is the newest, which may be a good change that has failed once by chance.
func (rs *rejects) dueSuspect(now time.Time) (due *reject) {
	if rs.suspectsDue.After(now) {
		return nil
	}
	for _, r := range rs.byKey {
		if r.stage == suspected && (due == nil || cmp.Or(cmp.Compare(r.tries, due.tries), cmp.Compare(due.Position.Sequence, r.Position.Sequence)) < 0) {
			due = r
		}
	}
	return due
}

func (rs *rejects) hasSuspect() bool {
	return rs.first(func(r *reject) bool { return r.stage != parked }) != nil
}

func (rs *rejects) anyDue(now time.Time) bool {
	return rs.dueSuspect(now) != nil || rs.first(func(r *reject) bool { return r.isDue(now) }) != nil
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
	to.Parked, to.Suspects, to.passed = nil, nil, bridge.Backlog{}
	for _, r := range rs.all() {
		if r.stage == parked {
			to.Parked = append(to.Parked, r.status(r.due))
			continue
		}
		if r.stage != renewed { // that state has not been rejected
			to.Suspects = append(to.Suspects, r.status(to.NextRetry))
		}
		if r != rs.blocker && r.Position.Sequence <= to.handled.Sequence {
			to.passed = bridge.Backlog{Count: to.passed.Count + 1, Oldest: cmp.Or(to.passed.Oldest, r.Position.Logged)}
		}
	}
	to.ParkedCount, to.SuspectCount = len(to.Parked), len(to.Suspects)
}

package pusher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/state"
)

// repairs is the resources that a verification has found to be wrong at the subscriber. They take
// turns with the batches, and each is sent as the log has it at that moment, so none can undo a change.
type repairs struct {
	cfg   *Config
	store *state.Store

	verification *state.Verification // nil if there has been none
	record       *state.Repair       // nil if none waits
	done         int                 // of its resources
	size         repairSize
	hadTurn      bool
}

func (r *repairs) load(ctx context.Context) (err error) {
	r.verification, err = r.store.Verification(ctx, r.cfg.Subscriber, r.cfg.Collection)
	if err != nil {
		return err
	}
	return r.pass(ctx, 0)
}

// pass counts so many more as done, and goes on to the next record after the last.
func (r *repairs) pass(ctx context.Context, count int) (err error) {
	r.done += count
	if r.record != nil && r.done < len(r.record.Resources) {
		return nil
	} else if r.record != nil {
		if err := r.store.RemoveRepair(ctx, r.cfg.Subscriber, r.cfg.Collection, r.record); err != nil {
			return err
		}
	}
	r.done = 0
	r.record, err = r.store.NextRepair(ctx, r.cfg.Subscriber, r.cfg.Collection)
	return err
}

func (r *repairs) target() state.Target {
	return state.Target{URL: iri.Public(r.cfg.URL), Graph: r.cfg.Graph}
}

func (r *repairs) anyWaits() bool { return r.record != nil }

func (r *repairs) takeTurn() bool {
	r.hadTurn = r.anyWaits() && !r.hadTurn
	return r.hadTurn
}

func (r *repairs) show(to *report) {
	to.Verification, to.Repairs = nil, 0
	if r.verification != nil && r.verification.Of == r.target() {
		to.Verification = r.verification
	}
	if r.record != nil {
		to.Repairs = max(r.verification.Repairs-r.record.Before, len(r.record.Resources)) - r.done
	}
}

// repair is a round that sends the next of the repairs.
func (s *session) repair(ctx context.Context) (pause time.Duration, err error) {
	done, isTurn, err := s.awaitRate(ctx)
	defer done()
	if !isTurn {
		return 0, err
	}
	r := &s.repairs
	entries, covered, err := s.repairBatch(ctx)
	if err != nil {
		return 0, err
	} else if len(entries) == 0 {
		return 0, r.pass(ctx, covered)
	}
	s.checkpoint.sendingAfter(s.batcher.handled)
	o, valid, err := s.sendWithinEdition(ctx, entries)
	if err := cmp.Or(ctx.Err(), err); err != nil || !valid {
		return 0, err
	}
	s.monitor.count(o, len(entries))

	switch r.size.decide(o, len(entries)) {
	case repaired:
		s.blame.reset()
		s.monitor.recovered()
		s.checkpoint.noteAccepted()
		err = cmp.Or(s.receipts.accepted(ctx, entries, "verify had it sent"), s.rejects.clearGivenUp(ctx, entries))
	case dropRepair:
		s.cfg.Logger.Warn("a repair is not taken, and is dropped", "resource", entries[0].Identifiers[0].IRI, "error", o.err)
		pause = backoff(1)
	case splitRepairs:
		covered = 0
	case retryRepairs:
		s.monitor.failed(fmt.Errorf("the repair of %.200q fails: %w", entries[0].Identifiers[0].IRI, o.err))
		covered, pause = 0, backoff(s.blame.wait(backOff).pause)
	}
	if err == nil {
		err = s.checkpoint.advance(ctx, s.checkpoint.Position)
	}
	if err == nil {
		err = r.pass(ctx, covered)
	}
	return max(pause, o.wait), err
}

// repairBatch returns the next request's entries, and how many of the resources those stand for.
func (s *session) repairBatch(ctx context.Context) (entries []*entry, covered int, err error) {
	r := &s.repairs
	rest := r.record.Resources[r.done:]
	// What was found says nothing of another subscriber, or of a log that has lost something since.
	lost := s.log.Verify(ctx, r.record.Position)
	gaps, err := s.log.Gaps(ctx)
	if r.record.Of != r.target() || errors.Is(lost, bridge.ErrLost) || gaps.Damage.Logged.After(r.record.Position.Logged) {
		return nil, len(rest), nil
	} else if err := cmp.Or(lost, err); err != nil {
		return nil, 0, err
	}
	var q queue
	for ; covered < len(rest) && len(q.entries) < r.size.most; covered++ {
		f, err := s.toRepair(ctx, rest[covered])
		if err != nil {
			return nil, 0, err
		} else if f == nil {
			continue
		}
		e := encode(s.sender.format, f)
		if !q.fits(e, s.cfg.MaxBytes) {
			break
		}
		q.add(e)
	}
	return q.entries, covered, nil
}

// toRepair returns nil if nothing may be sent, or if delivery is about to see to the resource.
func (s *session) toRepair(ctx context.Context, r state.RepairResource) (*bridge.Fragment, error) {
	f, err := s.log.Find(ctx, r.Identifier)
	switch {
	case err != nil:
		return nil, err
	case f != nil && (f.Position.Sequence > s.batcher.handled.Sequence || s.rejects.byKey[f.Key()] != nil):
		return nil, nil
	case f != nil && !f.Deleted:
		return f, nil
	case !r.Prune:
		return nil, nil
	case f == nil:
		f, err = s.deletionOf(ctx, r.Identifier)
	}
	for _, other := range s.cfg.SharesGraphWith {
		if err != nil {
			return nil, err
		}
		var theirs string
		theirs, err = s.overlaps.findIn(ctx, other, []*entry{{Fragment: f}})
		if theirs != "" {
			return nil, err
		}
	}
	return f, err
}

// deletionOf is for a resource that the log does not know. It has no sequence.
func (s *session) deletionOf(ctx context.Context, id bridge.Identifier) (*bridge.Fragment, error) {
	like, err := s.log.Recent(ctx, s.repairs.record.Position)
	if like == nil {
		like = &bridge.Fragment{MediaType: sdshare.RDFXMLType}
	}
	f := sdshare.Deletion([]bridge.Identifier{id}, like.MediaType, like.Prefix)
	f.Position = bridge.Position{Log: s.log.ID(), Logged: time.Now().UTC()}
	return f, err
}

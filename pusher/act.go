package pusher

import (
	"context"
	"fmt"
	"time"

	"github.com/sdgate/sdgate/internal/sdshare"
)

// act carries out what was decided about a batch, and returns how long to pause.
func (s *session) act(ctx context.Context, b batch, o outcome, d decision) (pause time.Duration, err error) {
	if o.culprit != nil {
		// An earlier state of it may have been rejected since it was read.
		if _, err := s.rejects.holds(ctx, o.culprit.Fragment); err != nil {
			return 0, err
		}
	}
	switch d.action {
	case pass:
		return 0, s.accept(ctx, b)
	case park:
		s.goOnWithout(b)
		return o.wait, s.rejects.park(ctx, s.rejects.add(o))
	case suspect:
		s.goOnWithout(b)
		s.rejects.suspect(s.rejects.add(o), backoff(maxStrikes+s.blame.probes))
	case resend, backOff, block:
		s.batcher.reread()
		if b.retry == nil && o.culprit != nil {
			s.rejects.waitAt(o)
		}
	}
	if d.action == backOff || o.verdict == failed {
		s.rejects.subscriberFailed(b.retry)
	}
	if o.verdict != oversize {
		s.monitor.failed(s.explain(ctx, o, d.action == block))
	}
	return max(backoff(d.pause), o.wait), nil
}

// goOnWithout moves on from a batch whose culprit is being parked or suspected.
func (s *session) goOnWithout(b batch) {
	switch {
	case b.retry != nil:
	case len(b.entries) == 1:
		s.batcher.pass()
	default:
		s.batcher.reread()
	}
}

func (s *session) accept(ctx context.Context, b batch) error {
	if err := s.receipts.accepted(ctx, b.entries, ""); err != nil {
		return err
	}
	s.monitor.recovered()
	s.checkpoint.noteAccepted()
	if s.checkpoint.Overlap == "" {
		s.checkpoint.Overlap = s.overlaps.find(ctx, b.entries)
	}
	s.rejects.subscriberWorks()
	if b.retry == nil {
		s.batcher.pass()
		return nil
	}
	if err := s.rejects.remove(ctx, b.retry); err != nil {
		return err
	}
	if b.retry.stage == parked {
		s.cfg.Logger.Info("parked resource was accepted", "resource", b.retry.Resource)
	} else if from, released := s.rejects.release(s.batcher.handled); released {
		s.size = newSize(s.size.ceiling)
		s.batcher.rewindTo(from)
	} else if s.sender.format.needsOrder() {
		s.batcher.rewindTo(b.retry.Position) // what overtook it is sent again
	}
	return nil
}

// explain words a failed request for an operator.
func (s *session) explain(ctx context.Context, o outcome, blocked bool) error {
	if o.culprit != nil && o.verdict != failed {
		err := fmt.Errorf("%.200q is rejected: %w", o.culprit.Identifiers[0].IRI, o.err)
		switch {
		case !blocked:
			return err
		case s.cfg.Block:
			return fmt.Errorf("%w; %w because onReject is block", err, errBlocked)
		}
		return fmt.Errorf("%w; %w because %d resources are already set aside", err, errBlocked, maxRejects)
	}
	if o.verdict != stuck {
		return o.err
	}
	// Such a subscriber applies feeds after it has answered.
	what := "not from this collection"
	if key, ours := sdshare.ResourceOf(o.id, s.log.ID()); ours {
		what = "from an earlier push"
		if f, _ := s.log.Get(ctx, key); f != nil { // the id is shown in any case
			what = fmt.Sprintf("for %.200q, from an earlier push", f.Identifiers[0].IRI)
		}
	}
	return fmt.Errorf("the subscriber is stuck on an entry %s: %w", what, o.err)
}

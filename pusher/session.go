package pusher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/worker"
)

// session is the parts of a pusher, and the order in which they act. No part knows it.
type session struct {
	cfg *Config
	log *bridge.Log

	batcher    batcher
	sender     sender
	size       size
	blame      blame
	rejects    rejects
	repairs    repairs
	overlaps   overlaps
	gate       gate
	checkpoint *checkpoint
	monitor    *monitor
	receipts   *receipts

	stopping    context.Context
	rateLimited bool // it waits for its turn

	changed <-chan struct{} // the log's, from before the last round
	idle    bool            // that round found nothing to do until then
}

// Round is one push.
func (s *session) Round(ctx context.Context) (pause time.Duration, err error) {
	defer func() {
		if errors.Is(err, bridge.ErrLost) {
			err = worker.ErrReopen // taking the checkpoint again mends it
		}
	}()
	s.changed, s.idle = s.log.Changed(), false
	if err := s.prepare(ctx); err != nil || s.cfg.Paused || s.checkpoint.AwaitsLoad || s.gate.closed {
		s.idle = true
		return idleWait, err
	}

	if s.repairs.takeTurn() {
		return s.repair(ctx)
	}

	// Choose what to send: the next batch, or a fragment that was rejected before.
	b, err := s.choose(ctx)
	if err != nil {
		return 0, err
	}

	b, done, err := s.awaitTurn(ctx, b)
	defer done()
	if err != nil {
		return 0, err
	}
	if valid, err := s.checkEdition(ctx); !valid {
		return 0, err
	}

	// Send it, and act on the answer.
	if len(b.entries) > 0 {
		s.publish(0)
		s.checkpoint.sending(b.entries)
		s.batcher.sending()
		o, valid, err := s.sendWithinEdition(ctx, b.entries)
		if err := cmp.Or(ctx.Err(), err); err != nil || !valid {
			return 0, err
		}
		s.monitor.count(o, len(b.entries))
		pause, err = s.act(ctx, b, o, s.blame.decide(o, b.retry, s.rejects.room()))
		if err != nil {
			return 0, err
		}
		if b.retry == nil {
			s.size = s.size.after(b.entries, o.verdict, s.blame.failures, s.batcher.handled.Sequence)
		}
	}

	// Only now may the checkpoint pass it.
	return pause, s.checkpoint.advance(ctx, s.rejects.beforeSuspects(s.batcher.handled))
}

// prepare takes in what has happened outside since the last round.
func (s *session) prepare(ctx context.Context) error {
	if err := s.checkpoint.refresh(ctx); err != nil {
		return err
	}
	if restore, err := s.log.LastRestore(ctx); err != nil || restore.Held != s.checkpoint.restore.Held {
		return cmp.Or(err, worker.ErrReopen)
	}
	if _, err := s.checkEdition(ctx); err != nil {
		return err
	}
	if s.checkpoint.AwaitsEdition && !s.gate.closed && !s.cfg.Paused {
		if err := s.checkpoint.withholdDeletions(ctx, s.log); err != nil {
			return err
		}
		s.batcher.withheld = max(s.batcher.withheld, s.checkpoint.Joined)
	}
	if !s.checkpoint.AwaitsLoad {
		return nil
	}
	loaded, err := s.log.Loaded(ctx)
	if loaded.Sequence == 0 {
		return err
	}
	if loaded.Sequence > s.batcher.handled.Sequence {
		s.batcher.handled = loaded
	}
	s.batcher.reread()
	return s.checkpoint.startAt(ctx, s.batcher.handled)
}

// choose returns what to send now, which may be nothing.
func (s *session) choose(ctx context.Context) (batch, error) {
	if r := s.rejects.beforeBatch(time.Now()); r != nil {
		return s.retry(ctx, r)
	}
	s.batcher.hurried = s.repairs.record != nil
	ready, err := s.batcher.fill(ctx, s.size.entries, &s.rejects)
	s.rejects.hadTurn = false
	switch {
	case err != nil:
		return batch{}, err
	case ready:
		return batch{entries: s.batcher.queue.entries}, nil
	case len(s.batcher.queue.entries) > 0:
		return batch{}, nil
	}
	s.rejects.blocker = nil
	if s.batcher.hurried {
		return batch{}, nil
	}
	if len(s.rejects.byKey) == 0 {
		s.idle, s.batcher.synced = true, s.batcher.handled.Sequence
	}
	// With nothing else to send, only a suspect can show that an outage is over.
	if r := s.rejects.dueSuspect(time.Now()); r != nil {
		return s.retry(ctx, r)
	}
	if !s.rejects.hasSuspect() {
		s.monitor.failure = nil // what failed is parked, replaced or given up
	}
	return batch{}, nil
}

// retry returns a rejected fragment as a batch, or nothing if it is gone from the log.
func (s *session) retry(ctx context.Context, r *reject) (batch, error) {
	f, err := s.log.Get(ctx, r.Key)
	if err != nil {
		return batch{}, err
	}
	if f != nil && f.Position.Sequence > r.Position.Sequence && r.stage != parked {
		r.renew(f)
		s.batcher.reread() // the queue may hold what that state replaces
	}
	if f != nil && s.checkpoint.holdsBack(f.Position) {
		r.postpone()
		return batch{}, nil
	}
	if f != nil && f.Position.Sequence == r.Position.Sequence {
		if r.stage == lastTry {
			r.lastTries++
		}
		return batch{entries: []*entry{s.batcher.encode(f)}, retry: r}, nil
	}
	// Get finds nothing in a log that was made again, either.
	if err := s.log.Verify(ctx, r.Position); err != nil {
		return batch{}, err
	}
	return batch{}, s.rejects.remove(ctx, r)
}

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
		s.monitor.failure = s.explain(ctx, o, d.action == block)
	}
	return max(backoff(d.pause), o.wait), nil
}

// goOnWithout moves on from a batch whose culprit is being set aside.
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
	s.monitor.failure, s.checkpoint.accepted = nil, time.Now().UTC()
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
		s.size, s.batcher.handled = newSize(s.size.ceiling), from
		s.batcher.reread()
	} else if s.sender.format.needsOrder() {
		// What overtook it is sent again.
		if b.retry.Position.Sequence < s.batcher.handled.Sequence {
			s.batcher.handled = b.retry.Position
		}
		s.batcher.reread()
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

func (s *session) Do(ctx context.Context, c worker.Command) error {
	s.blame.failures, s.blame.probes = 0, 0
	if c.Action == worker.GiveUp {
		s.batcher.reread()
		return s.rejects.giveUp(ctx, c.Resource)
	}
	s.rejects.retryNow()
	s.checkpoint.refreshed = time.Time{} // a replay may have been asked for
	return nil
}

func (s *session) Idle() <-chan struct{} {
	if !s.idle {
		return nil
	}
	return s.changed
}

func (s *session) Report(pause time.Duration) error {
	s.publish(pause)
	return s.monitor.failure
}

func (s *session) publish(pause time.Duration) {
	s.monitor.report.Update(func(r *report) {
		s.monitor.show(r, pause, s.rejects.suspectsDue)
		s.batcher.show(r)
		r.unchanged = nil
		if s.batcher.reading {
			r.unchanged = s.Idle()
		}
		s.rejects.show(r)
		s.repairs.show(r)
		if s.gate.closed {
			r.State = Waiting
		} else if s.rateLimited && r.State == Current {
			r.State = RateLimited
		}
		s.checkpoint.show(r)
	})
}

func (s *session) Close() {
	s.batcher.reader.Close()
	s.cfg.Client.CloseIdleConnections()
}

package pusher

import (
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
	checkpoint *checkpoint
	monitor    *monitor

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
	if err := s.prepare(ctx); err != nil || s.cfg.Paused || s.checkpoint.AwaitsLoad {
		s.idle = true
		return idleWait, err
	}

	// Choose what to send: the next batch, or a fragment that was rejected before.
	b, err := s.choose(ctx)
	if err != nil {
		return 0, err
	}

	// Send it, and act on the answer.
	if len(b.entries) > 0 {
		s.publish(0)
		s.checkpoint.sending(b.entries)
		o := s.sender.send(ctx, b.entries)
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		s.monitor.count(o, len(b.entries))
		pause, err = s.act(ctx, b, o, s.blame.decide(o, b.stage(), s.rejects.hasRoom()))
		if err != nil {
			return 0, err
		}
		s.size = s.size.after(b, o, s.batcher.handled.Sequence)
	}

	// Only now may the checkpoint pass it.
	return pause, s.checkpoint.advance(ctx, s.rejects.beforeSuspects(s.batcher.handled))
}

// prepare takes in what has happened outside since the last round.
func (s *session) prepare(ctx context.Context) error {
	if err := s.checkpoint.refresh(ctx); err != nil || !s.checkpoint.AwaitsLoad {
		return err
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
	ready, err := s.batcher.fill(ctx, s.size, &s.rejects)
	s.rejects.hadTurn = false
	switch {
	case err != nil:
		return batch{}, err
	case ready:
		return batch{entries: s.batcher.queue.entries}, nil
	case len(s.batcher.queue.entries) > 0:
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

// retry returns a rejected fragment as a batch, unless a newer state has replaced it.
func (s *session) retry(ctx context.Context, r *reject) (batch, error) {
	f, err := s.log.Get(ctx, r.Key)
	if err != nil {
		return batch{}, err
	}
	if f != nil && f.Position.Sequence == r.Position.Sequence {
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
		if b.retry == nil {
			s.batcher.pass()
		}
		return o.wait, s.rejects.park(ctx, s.rejects.add(o))
	case suspect:
		s.rejects.suspect(s.rejects.add(o), d.backoff())
	case backOff:
		s.rejects.subscriberFailed(b.retry)
		pause = d.backoff()
	case resend, block:
		pause = d.backoff()
	}
	s.monitor.failure = s.explain(ctx, o, d.action == block)
	if b.retry == nil || o.culprit == nil {
		s.batcher.reread()
	}
	return max(pause, o.wait), nil
}

func (s *session) accept(ctx context.Context, b batch) error {
	s.monitor.failure, s.checkpoint.accepted = nil, time.Now().UTC()
	s.rejects.subscriberWorks()
	if b.retry == nil {
		s.batcher.pass()
		s.blame.forget(s.batcher.handled.Sequence)
		return nil
	}
	if b.retry.stage == parked {
		s.cfg.Logger.Info("parked resource was accepted", "resource", b.retry.Resource)
	}
	return s.rejects.remove(ctx, b.retry)
}

// explain words a failed request for an operator.
func (s *session) explain(ctx context.Context, o outcome, blocked bool) error {
	if o.culprit != nil {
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
	if c.Action == worker.GiveUp {
		return s.rejects.giveUp(ctx, c.Resource)
	}
	s.blame.endBackoff()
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
		s.checkpoint.show(r)
	})
}

func (s *session) Close() {
	s.batcher.reader.Close()
	s.cfg.Client.CloseIdleConnections()
}

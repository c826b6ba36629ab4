package pusher

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sdgate/sdgate/bridge"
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
		s.batcher.withholdDeletions(s.checkpoint.Joined)
	}
	if !s.checkpoint.AwaitsLoad {
		return nil
	}
	loaded, err := s.log.Loaded(ctx)
	if loaded.Sequence == 0 {
		return err
	}
	s.batcher.skipTo(loaded)
	return s.checkpoint.startAt(ctx, s.batcher.handled)
}

// choose returns what to send now, which may be nothing.
func (s *session) choose(ctx context.Context) (batch, error) {
	if r := s.rejects.beforeBatch(time.Now()); r != nil {
		return s.retry(ctx, r)
	}
	s.batcher.yield(s.repairs.anyWaits())
	ready, err := s.batcher.fill(ctx, s.size.entries, &s.rejects)
	s.rejects.batchHadTurn()
	switch {
	case err != nil:
		return batch{}, err
	case ready:
		return batch{entries: s.batcher.queue.entries}, nil
	case len(s.batcher.queue.entries) > 0:
		return batch{}, nil
	}
	s.rejects.nothingWaits()
	if s.repairs.anyWaits() {
		return batch{}, nil
	}
	if s.rejects.isEmpty() {
		s.idle = true
		s.batcher.noteSynced()
	}
	// With nothing else to send, only a suspect can show that an outage is over.
	if r := s.rejects.dueSuspect(time.Now()); r != nil {
		return s.retry(ctx, r)
	}
	if !s.rejects.hasSuspect() {
		s.monitor.recovered() // what failed is parked, replaced or given up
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

func (s *session) Do(ctx context.Context, c worker.Command) error {
	s.blame.retryNow()
	if c.Action == worker.GiveUp {
		s.batcher.reread()
		return s.rejects.giveUp(ctx, c.Resource)
	}
	s.rejects.retryNow()
	s.checkpoint.refreshSoon() // a replay may have been asked for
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

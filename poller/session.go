package poller

import (
	"cmp"
	"context"
	"time"

	"github.com/sdgate/sdgate/internal/fill"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/internal/worker"
)

// session is the parts of a poller, and the order in which they act. No part knows it.
type session struct {
	cfg    *Config
	source *source.Source
	job    *fill.Job
	status *worker.Shared[Status]

	pace   *pace
	resync *resync
	walker *walker
	queue  *queue
	cursor *cursor
}

// Round is one poll.
func (s *session) Round(ctx context.Context) (pause time.Duration, err error) {
	// Load a snapshot, if one is due and the source is up.
	if now := time.Now(); s.resync.isDue(now) && s.pace.allowsRequest(now) {
		if down := s.source.Rediscover(ctx); down != nil {
			s.pace.backOff(down, time.Now())
			return s.pause(), nil
		}
		if err := s.loadSnapshot(ctx); err != nil {
			return 0, err
		}
	}

	// List what has changed, unless the log has been damaged or taken over.
	began := time.Now()
	if err := s.job.Writer.Confirm(ctx); err != nil {
		return 0, err
	}
	walks := s.pace.walkIsDue(began)
	if walks {
		walk := s.walker.walk(ctx, s.cursor, s.queue, s.pace.isBackingOff())
		s.pace.walked(began.Add(s.cfg.Interval), walk)
		s.publish()
	}

	// Fetch and log it, along with whatever is due to be tried again.
	outage, err := s.queue.fetch(ctx, *s.pace)
	if err != nil {
		return 0, err
	}
	s.pace.endRound(walks, outage, time.Now())

	// Only now may the cursor pass it.
	if err := s.commit(ctx); err != nil {
		return 0, err
	}
	return s.pause(), nil
}

func (s *session) loadSnapshot(ctx context.Context) error {
	done, err := s.resync.try(ctx)
	if err != nil {
		return err
	}
	if done {
		s.pace.walkNow()
		return s.commit(ctx)
	}
	if until, holds := s.resync.holdsFeed(); holds {
		s.pace.walkAt(until)
	}
	return nil
}

func (s *session) commit(ctx context.Context) error {
	if !s.resync.isAwaited() && !s.queue.anyUnfetched() {
		if err := s.cursor.markLoaded(ctx); err != nil {
			return err
		}
	}
	oldest, err := s.queue.commit(ctx)
	if err != nil {
		return err
	}
	if err := s.cursor.advance(ctx, oldest, s.source.Direct); err != nil {
		return err
	}
	// A restored log must first have every change from before this session.
	if s.job.Writer.Summary().Restore.Held && s.cursor.isComplete() && !s.queue.anyUnfetched() && !s.queue.anyFailing() {
		return s.job.Log.Release(ctx)
	}
	return nil
}

// pause returns the time until a walk, a fetch, a resync or a check of the log is due.
func (s *session) pause() time.Duration {
	if s.pace.isBackingOff() {
		return max(time.Until(s.pace.nextWalk), 0)
	}
	next := s.resync.dueBy(s.queue.dueBy(s.pace.nextWalk))
	return min(max(time.Until(next), 0), fill.CheckEvery)
}

func (s *session) Do(ctx context.Context, c worker.Command) error {
	if c.Action == worker.GiveUp {
		return s.queue.giveUp(ctx, c.Resource)
	}
	s.pace.walkNow()
	s.resync.retryNow()
	s.source.EndWait()
	if c.Action == worker.Retry {
		s.queue.retryNow()
		return nil
	}
	return s.resync.request(ctx, c.Action == worker.Confirm)
}

func (s *session) Report(time.Duration) error {
	s.publish()
	return s.pace.failure
}

func (s *session) publish() {
	s.status.Update(func(status *Status) {
		s.queue.show(status)
		s.cursor.show(status)
		if status.LastResync != nil {
			status.Warning = cmp.Or(status.Warning, status.LastResync.Lacks)
		}
	})
}

func (s *session) Close() {
	s.queue.close()
	s.cfg.Client.CloseIdleConnections()
}

// open takes the collection over from whoever polled it before.
func (p *Poller) open(ctx context.Context) (worker.Session, error) {
	job, err := fill.Open(ctx, p.conn, p.store, p.cfg.Collection, &p.claim)
	if err != nil {
		return nil, err
	}
	s := &session{cfg: &p.cfg, source: p.source, job: job, status: &p.status, pace: &p.pace}
	s.cursor, err = takeCursor(ctx, s.cfg, job, p.source.ID())
	if err != nil {
		return nil, err
	}
	if !job.Last.Finished.IsZero() {
		p.status.Update(func(status *Status) { status.LastResync = job.Last })
	}
	s.queue = &queue{cfg: s.cfg, store: p.store, log: job.Log, writer: job.Writer, status: s.status}
	if err := s.queue.open(ctx, p.source, job.Cursor); err != nil {
		return nil, err
	}

	p.source.Direct = job.Cursor.Direct
	p.source.ForgetValidators()
	if !p.pace.isBackingOff() {
		p.pace.walkNow()
	}
	s.walker = &walker{cfg: s.cfg, source: p.source, status: s.status}
	s.resync = &resync{cfg: s.cfg, job: job, status: s.status, attempt: &p.attempt, walker: s.walker, cursor: s.cursor, queue: s.queue}
	return s, nil
}

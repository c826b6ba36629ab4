package poller

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/worker"
)

// session is the parts of a poller, and the order in which they act. No part knows it.
type session struct {
	pace   *pace
	resync *resync
	walker *walker
	queue  *queue
	cursor *cursor
	writer *bridge.Writer
	status *worker.Shared[Status]
	client *http.Client

	confirmed bool // an operator has vouched for the log
}

// Round is one poll.
func (s *session) Round(ctx context.Context) (pause time.Duration, err error) {
	// Load a snapshot, if one is due and the source is up.
	if now := time.Now(); s.resync.dueBy(now).Before(now) && s.pace.allowsRequest(now) {
		if down := s.walker.source.Rediscover(ctx); down != nil {
			s.pace.backOff(down, time.Now())
			return s.pause(), nil
		}
		if err := s.loadSnapshot(ctx); err != nil {
			return 0, err
		}
	}

	// List what has changed.
	began := time.Now()
	walks := s.pace.walkIsDue(began)
	if walks {
		if err := s.writer.Confirm(ctx); err != nil {
			return 0, err
		}
		walk := s.walker.walk(ctx, s.cursor, s.queue, s.pace.outages > 0)
		s.pace.walked(began.Add(s.walker.cfg.Interval), walk.Err)
		if walk.Advanced {
			s.pace.outages = 0
		}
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
		s.pace.nextWalk = time.Time{}
		return s.commit(ctx)
	}
	if s.resync.holdsFeed() {
		s.pace.nextWalk = s.resync.attempt.due
	}
	return nil
}

func (s *session) commit(ctx context.Context) error {
	if s.resync.attempt.building == nil && !s.queue.tasks.anyUnfetched() {
		if err := s.cursor.markLoaded(ctx, s.writer); err != nil {
			return err
		}
	}
	if err := s.queue.handled.flush(ctx, s.writer.End()); err != nil {
		return err
	}
	s.cursor.Direct = s.walker.source.Direct
	if err := s.cursor.advance(ctx, s.queue.tasks.oldestUnfinished(), s.writer.End()); err != nil {
		return err
	}
	if s.writer.Summary().Restore.Held && s.hasCaughtUp() {
		return s.queue.log.Release(ctx)
	}
	return nil
}

// hasCaughtUp reports whether the log is known to have every change from before this session.
func (s *session) hasCaughtUp() bool {
	c, tasks := s.cursor, &s.queue.tasks
	listed := c.listed || c.goal.walked && s.confirmed
	return listed && c.Resync == "" && c.Incomplete == "" && !tasks.anyUnfetched() && len(tasks.failing()) == 0
}

// pause returns the time until a walk, a fetch or a resync is due.
func (s *session) pause() time.Duration {
	next := s.pace.nextWalk
	if s.pace.outages == 0 {
		next = s.resync.dueBy(s.queue.tasks.dueBy(next))
	}
	return max(time.Until(next), 0)
}

func (s *session) Do(ctx context.Context, c worker.Command) error {
	if c.Action == worker.GiveUp {
		return s.queue.giveUp(ctx, c.Resource)
	}
	s.pace.nextWalk, s.resync.attempt.due = time.Time{}, time.Time{}
	s.walker.source.EndWait()
	if c.Action == worker.Retry {
		s.queue.tasks.retryNow()
		return nil
	}
	s.confirmed = s.confirmed || c.Action == worker.Confirm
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
	s.queue.fetchers.stop()
	s.client.CloseIdleConnections()
}

// open takes the collection over from whoever polled it before.
func (p *Poller) open(ctx context.Context) (worker.Session, error) {
	log, err := p.conn.Log(ctx, p.cfg.Collection)
	if err != nil {
		return nil, err
	}
	cursor, err := claimCursor(ctx, &p.cfg, p.store, log, p.source.ID(), &p.claim)
	if err != nil {
		return nil, err
	}
	writer, err := log.Writer(ctx)
	if err != nil {
		return nil, err
	}
	last, err := p.store.Resync(ctx, p.cfg.Collection)
	if err != nil {
		return nil, err
	}
	if !last.Finished.IsZero() {
		p.status.Update(func(status *Status) { status.LastResync = last })
	}
	queue := &queue{cfg: &p.cfg, store: p.store, log: log, writer: writer, status: &p.status}
	if err := queue.open(ctx, p.source, cursor.Cursor); err != nil {
		return nil, err
	}

	p.source.Direct = cursor.Direct
	p.source.ForgetValidators()
	if p.pace.outages == 0 {
		p.pace.nextWalk = time.Time{}
	}
	walker := &walker{cfg: &p.cfg, source: p.source, status: &p.status}
	resync := &resync{&p.cfg, p.store, &p.status, &p.attempt, walker, cursor, queue}
	return &session{&p.pace, resync, walker, queue, cursor, writer, &p.status, p.cfg.Client, false}, nil
}

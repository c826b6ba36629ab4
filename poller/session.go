package poller

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

// forgetful is how long a source is trusted to remember a change. Ontopia keeps 24 hours.
const forgetful = 12 * time.Hour

// session is all that a poller has read from the store. It is dropped at the first error.
type session struct {
	*Poller
	log    *bridge.Log
	writer *bridge.Writer
	loaded bool // the log has the mark of its first load

	cursor *state.Cursor
	saved  state.Cursor
	goal   goal

	handled  *handled
	tasks    taskSet
	fetchers *fetchers

	unidentified map[bridge.Key]string // as in the last walk
}

// open takes the collection over from whoever polled it before.
func (p *Poller) open(ctx context.Context) (s *session, err error) {
	s = &session{Poller: p, tasks: newTaskSet()}
	if s.cursor, err = p.store.Cursor(ctx, p.cfg.Collection); err != nil {
		return nil, err
	}
	if p.claimed && s.cursor.Owner != p.id && s.cursor.Owner != "" {
		return nil, state.ErrTakenOver
	}
	if s.log, err = p.conn.Log(ctx, p.cfg.Collection); err != nil {
		return nil, err
	}
	if err := s.checkCursor(ctx); err != nil {
		return nil, err
	}
	if c := s.cursor; !p.cfg.Snapshot && (c.Resync == firstLoad || c.Resync != asked && p.cfg.Resync == 0) {
		c.Resync = "" // the configuration no longer wants it
	}
	s.cursor.Owner = p.id
	if err := s.saveCursor(ctx); err != nil {
		return nil, err
	}
	p.claimed = true

	if s.writer, err = s.log.Writer(ctx); err != nil {
		return nil, err
	}
	if s.handled, err = s.loadHandled(ctx); err != nil {
		return nil, err
	}
	if err := s.writer.Fence(ctx); err != nil {
		return nil, err
	}
	mark, err := s.log.Loaded(ctx)
	if err != nil {
		return nil, err
	}
	s.loaded = mark.Sequence > 0
	if err := s.loadFailing(ctx); err != nil {
		return nil, err
	}
	last, err := p.store.Resync(ctx, p.cfg.Collection)
	if err != nil {
		return nil, err
	}
	if !last.Finished.IsZero() {
		p.update(func(status *Status) { status.LastResync = last })
	}

	p.source.Direct = s.cursor.Direct
	p.source.ForgetValidators()
	if p.failures == 0 {
		p.nextWalk = time.Time{}
	}
	s.fetchers = startFetchers(ctx, p.source, s.log, p.cfg.Concurrency)
	return s, nil
}

// checkCursor starts the cursor over if it belongs to another source or another log.
func (s *session) checkCursor(ctx context.Context) error {
	id := s.source.ID()

	var reason string
	switch err := s.log.Verify(ctx, s.cursor.Position); {
	case errors.Is(err, bridge.ErrLost):
		reason = "the log was recreated or rolled back, and past deletions cannot be rebuilt"
	case err != nil:
		return err
	case s.cursor.Source == id:
		return nil
	case s.cursor.Source != "":
		reason = "the source has changed"
	}
	end, err := s.log.End(ctx)
	if err != nil {
		return err
	}
	c := s.cursor
	if c.Source != id || c.Since > end.Sequence {
		c.Since = end.Sequence
	}
	c.Source, c.Epoch, c.Position = id, rand.Text(), end
	c.Time, c.LastPoll, c.Direct = time.Time{}, time.Time{}, false
	c.Resync, c.LastResync, c.Snapshot = firstLoad, time.Now().UTC(), time.Time{}
	if reason != "" {
		s.mayHaveMissed(reason)
		s.cfg.Logger.Warn("reading the source anew", "reason", reason)
	}
	return nil
}

func (s *session) saveCursor(ctx context.Context) error {
	err := s.store.SaveCursor(ctx, s.cfg.Collection, s.cursor)
	s.saved = *s.cursor
	return err
}

// loadFailing makes a task of each fragment that was failing, and drops another source's.
func (s *session) loadFailing(ctx context.Context) error {
	records, err := s.store.Failing(ctx, s.cfg.Collection)
	if err != nil {
		return err
	}
	for _, record := range records {
		if record.Source != s.cursor.Source || len(record.Links) == 0 {
			if err := s.store.RemoveFailing(ctx, s.cfg.Collection, record); err != nil {
				return err
			}
			continue
		}
		t := s.tasks.add(record.Links)
		t.records, t.reason, t.failures, t.stored = append(t.records, record), record.Reason, 1, true
		t.final = time.Now().Add(source.SettleAfter)
	}
	return nil
}

// commit stores how far the poller has come.
func (s *session) commit(ctx context.Context) error {
	if s.goal.walked && !s.loaded && s.attempt.building == nil && !s.tasks.anyUnfetched() {
		if err := s.writer.MarkLoaded(ctx); err != nil {
			return err
		}
		s.loaded = true
	}
	if err := s.handled.flush(ctx, s); err != nil {
		return err
	}
	c := s.cursor
	c.Time, c.Position = s.goal.allows(c.Time, s.tasks.oldestUnfinished()), s.writer.End()
	c.Direct = s.source.Direct

	// A poll that found nothing is worth a write only now and then.
	unchanged := *c
	if c.LastPoll.Sub(s.saved.LastPoll) < time.Minute {
		unchanged.LastPoll = s.saved.LastPoll
	}
	if unchanged == s.saved {
		return nil
	}
	return s.saveCursor(ctx)
}

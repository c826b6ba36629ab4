package pusher

import (
	"context"
	"errors"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/state"
)

// refreshEvery is how often an idle pusher looks for a new owner or a request to rewind.
const refreshEvery = 2 * time.Second

// session is all that a pusher has read from the store. It is dropped at the first error.
type session struct {
	*Pusher
	log        *bridge.Log
	checkpoint *state.Checkpoint
	refreshed  time.Time
	accepted   time.Time // the last 2xx

	// Every fragment up to handled has been accepted, replaced or set aside. The reader
	// has gone on from there to fill the queue.
	handled bridge.Position
	reader  *bridge.Reader
	reading bool // the reader has been used, so it knows what lies ahead
	queue   queue

	search search
	aside  asides
}

// open takes the checkpoint over from whoever had it before.
func (p *Pusher) open(ctx context.Context) (s *session, err error) {
	s = &session{Pusher: p, search: newSearch(p.cfg.MaxEntries, p.cfg.MaxBytes)}
	if s.checkpoint, err = p.readCheckpoint(ctx); err != nil {
		return nil, err
	}
	if s.log, err = p.conn.Log(ctx, p.cfg.Collection); err != nil {
		return nil, err
	}
	c := s.checkpoint
	// A checkpoint that vanished under a running pusher does not mean "start now" again.
	c.AwaitsLoad = p.cfg.StartNow && (c.AwaitsLoad || c.Owner == "" && !p.claimed)
	if err := s.place(ctx); err != nil {
		return nil, err
	}
	// Read after the claim, the records could be a later owner's, which adopt would drop.
	parked, err := p.store.Parked(ctx, p.cfg.Subscriber, p.cfg.Collection)
	if err != nil {
		return nil, err
	}
	c.Owner, s.accepted = p.id, c.LastSuccess
	if err := s.saveCheckpoint(ctx); err != nil {
		return nil, err
	}
	if p.claimed = true; c.Position.Sequence == 0 {
		p.sent = bridge.Position{}
	}

	if err := s.adopt(ctx, parked); err != nil {
		return nil, err
	}
	s.handled, s.reader = c.Position, s.log.Reader(c.Position)
	return s, nil
}

// place moves the checkpoint to where delivery must go on.
func (s *session) place(ctx context.Context) (err error) {
	c := s.checkpoint
	known := []bridge.Position{s.sent}
	if c.Rewind != nil {
		known = append(known, *c.Rewind)
		if c.Rewind.Sequence < c.Position.Sequence || c.AwaitsLoad {
			c.Position = *c.Rewind
		}
		c.Rewind, c.AwaitsLoad = nil, false
		s.cfg.Logger.Info("sending again", "after", c.Position.Sequence)
	}
	if c.AwaitsLoad && c.Owner == "" {
		if c.Position, err = s.log.End(ctx); err != nil {
			return err
		}
		c.Skipped = c.Position.Sequence
	}
	c.AwaitsLoad = c.AwaitsLoad && s.cfg.AwaitLoad

	// If the log lacks any of these, the subscriber may hold a state that the log has lost.
	for _, position := range append(known, c.Position) {
		if err = s.log.Verify(ctx, position); err != nil {
			break
		}
	}
	if errors.Is(err, bridge.ErrLost) {
		s.cfg.Logger.Warn("sending the log from its beginning", "reason", err)
		c.Position, c.Rebuilt, err = bridge.Position{Log: s.log.ID()}, time.Now().UTC(), nil
	}
	c.Skipped = min(c.Skipped, c.Position.Sequence)
	return err
}

// readCheckpoint returns state.ErrTakenOver if the checkpoint has a new owner. A request
// cannot be recalled, so that owner is first asked to send again what our last one held.
func (p *Pusher) readCheckpoint(ctx context.Context) (*state.Checkpoint, error) {
	c, err := p.store.Checkpoint(ctx, p.cfg.Subscriber, p.cfg.Collection)
	if err != nil {
		return nil, err
	}
	if !p.claimed || c.Owner == p.id || c.Owner == "" {
		p.unconfirmed = nil
		return c, nil
	}
	if p.unconfirmed != nil {
		if err := p.store.Rewind(ctx, p.cfg.Subscriber, p.cfg.Collection, *p.unconfirmed); err != nil {
			return nil, err
		}
		p.unconfirmed = nil
	}
	return nil, state.ErrTakenOver
}

func (s *session) saveCheckpoint(ctx context.Context) error {
	err := s.store.SaveCheckpoint(ctx, s.cfg.Subscriber, s.cfg.Collection, s.checkpoint)
	if errors.Is(err, bridge.ErrConflict) {
		return errStale
	} else if err == nil {
		s.refreshed, s.unconfirmed = time.Now(), nil
	}
	return err
}

// errStale means that someone else wrote the checkpoint. Opening it again tells why.
var errStale = errors.New("the checkpoint has changed")

// prepare takes in what has happened outside since the last round.
func (s *session) prepare(ctx context.Context) error {
	if err := s.orders.Obey(ctx, s.obey); err != nil {
		return err
	}
	if time.Since(s.refreshed) > refreshEvery {
		if err := s.refresh(ctx); err != nil {
			return err
		}
	}
	if !s.checkpoint.AwaitsLoad {
		return nil
	}
	loaded, err := s.log.Loaded(ctx)
	if loaded.Sequence == 0 {
		return err
	}
	if loaded.Sequence > s.handled.Sequence {
		s.handled = loaded
	}
	s.checkpoint.Position, s.checkpoint.Skipped, s.checkpoint.AwaitsLoad = s.handled, s.handled.Sequence, false
	s.reread()
	return s.saveCheckpoint(ctx)
}

func (s *session) refresh(ctx context.Context) error {
	c, err := s.readCheckpoint(ctx)
	if err != nil {
		return err
	}
	if s.refreshed = time.Now(); !c.SameRevision(s.checkpoint) {
		return errStale
	}
	return nil
}

// commit stores how far the subscriber has come. A suspect is remembered nowhere else, so
// the checkpoint stays before it.
func (s *session) commit(ctx context.Context) error {
	position := s.handled
	for _, a := range s.aside.byKey {
		if !a.parked && a.Position.Sequence <= position.Sequence {
			position = a.Position.Before()
		}
	}
	c := s.checkpoint
	switch {
	case position.Sequence > c.Position.Sequence:
		c.Position = position
	case s.accepted.After(c.LastSuccess):
	case s.unconfirmed != nil:
		return s.refresh(ctx)
	default:
		return nil
	}
	c.LastSuccess = s.accepted
	return s.saveCheckpoint(ctx)
}

// reread forgets what was read and not handled. So a subscriber that fails holds no
// memory, and is next sent the newest state of each resource.
func (s *session) reread() {
	s.reader.Close()
	s.reader, s.reading, s.queue = s.log.Reader(s.handled), false, queue{}
}

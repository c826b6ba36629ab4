package pusher

import "context"

// awaitTurn waits until the rate allows a request, and returns the batch as it is by then. If Stop
// is called meanwhile, that is empty. Call done once it has been sent.
func (s *session) awaitTurn(ctx context.Context, b batch) (_ batch, done func(), err error) {
	if s.cfg.Pace == nil || len(b.entries) == 0 || b.entries[0].unfit != nil {
		return b, func() {}, nil
	}
	done, isTurn, err := s.awaitRate(ctx)
	if !isTurn {
		return batch{}, done, err
	}
	if b.retry == nil {
		_, err = s.batcher.fill(ctx, s.size.entries, &s.rejects)
		b.entries = s.batcher.queue.entries
	}
	return b, done, err
}

// awaitRate reports whether a request may be made now. Call done in any case.
func (s *session) awaitRate(ctx context.Context) (done func(), isTurn bool, err error) {
	if s.cfg.Pace == nil {
		return func() {}, true, nil
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	s.rateLimited = true
	s.publish(0)
	done, err = s.cfg.Pace(waiting)
	s.rateLimited = false
	if err != nil {
		if s.stopping.Err() != nil {
			err = nil
		}
		return func() {}, false, err
	}
	if done == nil {
		done = func() {}
	}
	// The wait may have been long.
	err = s.checkpoint.refresh(ctx)
	return done, err == nil, err
}

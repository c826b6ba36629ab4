package pusher

import (
	"context"
	"fmt"
	"time"

	"github.com/sdgate/sdgate/internal/sdshare"
)

// settle acts on what came of a batch, and returns how long to pause.
func (s *session) settle(ctx context.Context, b batch, o outcome) (pause time.Duration, err error) {
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	s.count(o, len(b.entries))
	switch {
	case o.verdict == accepted:
		return 0, s.accept(ctx, b)
	case o.culprit != nil && b.retry != nil:
		return o.wait, s.rejectAgain(ctx, b.retry, o)
	case o.verdict == unsendable && s.maySetAside():
		s.passQueue()
		return 0, s.park(ctx, s.aside.add(o.culprit, o.err))
	}

	s.trouble = o.err
	switch o.verdict {
	case refused:
		s.search.halve(b.entries)
	case tooLarge:
		s.search.bytes = o.size / 2
	case rejected, unsendable:
		pause = s.reject(b, o)
	case stuck:
		s.trouble = s.explainStuck(ctx, o)
		fallthrough
	default:
		if b.retry != nil && b.retry.parked {
			b.retry.postpone() // it may be what makes the subscriber hang
		}
		s.aside.doubt()
		s.search.failures++
		pause = pushBackoff.After(s.search.failures)
	}
	s.reread()
	return max(pause, o.wait), nil
}

func (s *session) accept(ctx context.Context, b batch) (err error) {
	s.trouble, s.accepted = nil, time.Now().UTC()
	if b.retry == nil {
		s.passQueue()
	} else if err = s.release(ctx, b.retry); b.retry.parked {
		s.cfg.Logger.Info("parked resource was accepted", "resource", b.retry.Resource)
	}
	s.search.accept(s.handled.Sequence)
	s.aside.trust()
	return err
}

// reject counts a strike against an entry, and at the last makes it a suspect.
func (s *session) reject(b batch, o outcome) (pause time.Duration) {
	s.trouble = fmt.Errorf("%.200q is rejected: %w", o.culprit.Identifiers[0].IRI, o.err)
	named := o.id != ""
	if !named {
		s.search.halve(b.entries) // it went alone, and so does the next until one is accepted
	}
	strikes := s.search.strike(o.culprit)
	switch {
	case strikes < maxStrikes && o.verdict != unsendable:
	case s.maySetAside():
		s.aside.add(o.culprit, o.err)
		s.aside.probeAt = time.Now().Add(pushBackoff.After(s.search.level(strikes, named)))
		return 0
	case s.cfg.Block:
		s.trouble = &blockedError{s.trouble, "onReject is block"}
	default:
		s.trouble = &blockedError{s.trouble, fmt.Sprintf("%d resources are already set aside", maxAside)}
	}
	return pushBackoff.After(s.search.level(strikes, named))
}

// rejectAgain parks a suspect that fails where others have passed. Otherwise it waits longer.
func (s *session) rejectAgain(ctx context.Context, a *aside, o outcome) error {
	a.Reason = o.err.Error()
	switch {
	case a.parked:
		a.postpone()
	case a.singledOut:
		return s.park(ctx, a)
	default:
		s.trouble = fmt.Errorf("%.200q is rejected: %w", a.Resource, o.err)
		s.search.failures++
		a.tries++
		s.aside.probeAt = time.Now().Add(pushBackoff.After(maxStrikes + s.search.failures))
	}
	return nil
}

func (s *session) maySetAside() bool { return !s.cfg.Block && len(s.aside.byKey) < maxAside }

// explainStuck words the error of a subscriber that applies feeds after it has answered.
func (s *session) explainStuck(ctx context.Context, o outcome) error {
	what := "not from this collection"
	if key, ours := sdshare.ResourceOf(o.id, s.log.ID()); ours {
		what = "from an earlier push"
		if f, _ := s.log.Get(ctx, key); f != nil { // the id is shown in any case
			what = fmt.Sprintf("for %.200q, from an earlier push", f.Identifiers[0].IRI)
		}
	}
	return fmt.Errorf("the subscriber is stuck on an entry %s: %w", what, o.err)
}

// blockedError is a rejection that the pusher may not go past.
type blockedError struct {
	error
	why string
}

func (e *blockedError) Error() string {
	return e.error.Error() + "; delivery waits here because " + e.why
}

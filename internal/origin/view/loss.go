package view

import (
	"cmp"
	"context"
	"errors"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/fill"
	"github.com/sdgate/sdgate/internal/worker"
)

const ownLoss = "the view's log has lost something, and is being made again"

// checkOwnLog has the view made again if its log is not as it was left.
func (s *session) checkOwnLog(ctx context.Context) error {
	if isOwner, err := s.job.IsOwner(ctx); err != nil || !isOwner {
		return cmp.Or(err, worker.ErrReopen)
	}
	if err := s.job.Writer.Confirm(ctx); err != nil {
		return err
	}
	loss, err := fill.FindLoss(ctx, s.job.Log, s.job.Cursor)
	if err != nil {
		return err
	}
	edition, err := s.job.Log.Edition(ctx)
	s.isSound = err == nil
	switch {
	case err != nil:
		return err
	case loss.Reason() != "":
		s.env.Logger.Warn(ownLoss)
		s.job.Cursor.Incomplete, s.job.Cursor.Damage, s.isLoaded = ownLoss, loss.Recorded, false
		s.beginPass("its log has lost something")
		if err := s.job.Writer.CatchUp(ctx); err != nil { // FindLoss may have written
			return err
		}
	case edition.Name != s.edition && s.view.Pass == nil:
		s.view.Types = nil
		s.beginPass("something else has written to its log")
	default:
		return nil
	}
	return s.save(ctx)
}

// checkBase makes the view incomplete whenever its base is, and compares the two once that is over.
func (s *session) checkBase(ctx context.Context) error {
	view, before := s.view, *s.view
	if view.Of != s.base.name {
		s.moveTo(bridge.Position{})
	}
	lost := s.base.log.Require(ctx, view.Position)
	switch {
	case !errors.Is(lost, bridge.ErrLost):
		if lost != nil {
			return lost
		}
	case view.Position.Log == s.base.log.ID():
		// It was cut short. Its older states must not undo the newer ones, which only the view has.
		p, err := s.base.log.Seek(ctx, view.Position.Logged)
		if err != nil {
			return err
		}
		s.moveTo(p)
	default:
		s.moveTo(bridge.Position{})
	}
	if err := s.base.inspect(ctx); err != nil {
		return err
	}

	missedDeletions := view.Pass == nil && s.base.gaps.Horizon.Sequence > view.Position.Sequence
	newLoss := lost != nil || s.base.gaps.Damage.Logged.After(view.Damage)
	if newLoss && view.Pass != nil {
		s.beginPass(view.Pass.Reason) // what the base has lost would never be filtered again
	}
	view.Owed, view.Damage = view.Owed || newLoss || missedDeletions || s.base.Lost, s.base.gaps.Damage.Logged
	incomplete := s.job.Cursor.Incomplete
	if view.Owed {
		s.job.Cursor.Incomplete = "its base " + s.base.name + " has lost something, or may have"
	}
	if view.Owed && s.base.isWhole() {
		view.Owed = false
		s.beginPass("its base may have changed in ways that its log does not tell")
	}
	if view.Owed == before.Owed && view.Pass == before.Pass && !newLoss && s.job.Cursor.Incomplete == incomplete {
		return nil
	}
	return s.save(ctx)
}

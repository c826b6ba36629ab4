package view

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/export"
	"github.com/sdgate/sdgate/internal/reconcile"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/state"
)

// A pass compares the whole view with its base. Reading the base from its beginning does that for
// every resource that the base knows. A sweep goes first, and deals with the others: the orphans.

func (s *session) beginPass(reason string) { s.view.Pass = &state.Pass{Reason: reason} }

func (s *session) moveTo(p bridge.Position) {
	s.dropReader()
	s.view.Position = p
}

// isMoving reports whether the view holds resources that came from elsewhere than its base.
func (s *session) isMoving() bool { return s.view.Of != s.base.name && s.job.Writer.Resources() > 0 }

// sweep deletes the orphans if they are sure to be gone. What it keeps is filtered again, since a
// narrower view must not wait for its base.
func (s *session) sweep(ctx context.Context) error {
	pass, moving := s.view.Pass, s.isMoving()
	s.status.Update(func(status *poller.Status) {
		status.Snapshot = poller.Progress{Reason: pass.Reason, Phase: poller.Comparing}
	})

	// A damaged base may have older states than the view, so it is not read again until it is whole.
	rereads := !s.base.Lost || s.view.Of != s.base.name || s.job.Writer.Resources() == 0
	if rereads {
		s.moveTo(bridge.Position{})
		s.view.LeftOut, s.view.More, s.view.Unseen = nil, false, slices.Clone(s.settings.Omit)
		if err := s.save(ctx); err != nil { // so the base keeps its deletions meanwhile
			return err
		}
	}

	orphans, err := s.countOrphans(ctx)
	if err != nil {
		return err
	}
	fate := judgeOrphans(orphans, s.job.Writer.Resources(), moving, s.base.isWhole(), reconcile.Guard{
		Noun: "comparison with " + s.base.name, Advice: reconcile.ResyncAdvice(s.env.Collection),
		MaxDelete: cmp.Or(s.env.Export.MaxDelete, export.DefaultMaxDelete), Confirmed: *s.asked == worker.Confirm, UpTo: s.job.Last.WouldDelete,
	})
	pass.Result.Stopped = fate.objection
	if pass.Result.Stopped != "" {
		pass.Result.WouldDelete = orphans
		s.env.Logger.Error("the view keeps resources that its base does not know", "error", pass.Result.Stopped)
	}
	if orphans > 0 || !rereads {
		if err := s.revisit(ctx, fate.deleted, !rereads); err != nil {
			return err
		}
	}
	s.view.Owed = s.view.Owed || fate.owed
	s.view.Of, *s.asked, pass.Swept = s.base.name, "", true
	return s.save(ctx)
}

// orphanFate is what a sweep does with the orphans.
type orphanFate struct {
	deleted   bool
	objection string // of the guard, which an operator may overrule
	owed      bool   // they are judged again once the base is whole
}

func judgeOrphans(orphans, resources int, moving, baseIsWhole bool, guard reconcile.Guard) orphanFate {
	switch {
	case moving:
		return orphanFate{deleted: true}
	case !baseIsWhole:
		return orphanFate{owed: orphans > 0}
	}
	objection := guard.Objection(resources, orphans)
	return orphanFate{deleted: objection == "", objection: objection}
}

func (s *session) countOrphans(ctx context.Context) (orphans int, err error) {
	for f, err := range s.job.Log.Scan(ctx, s.job.Writer.End()) {
		if err != nil {
			return 0, err
		}
		if known, err := s.base.knows(ctx, f); err != nil {
			return 0, err
		} else if !known && !f.Deleted {
			orphans++
		}
	}
	return orphans, nil
}

// revisit takes the view's own states as if they came from the base: those of the orphans, or all.
func (s *session) revisit(ctx context.Context, deletesOrphans, all bool) error {
	out := *s.output
	out.mayAppend = func(ctx context.Context) error { return cmp.Or(s.base.checkUnchanged(ctx), s.base.checkSound(ctx)) }
	if len(s.view.Types) > 0 {
		out.filter.Settings = new(*s.settings)
		out.filter.Types = nil
	}
	reader, end := s.job.Log.Reader(bridge.Position{}), s.job.Writer.End()
	defer reader.Close()
	for {
		f, err := reader.Next(ctx, 0)
		if err != nil {
			return err
		} else if f == nil || f.Position.Sequence > end.Sequence {
			return out.flush(ctx)
		}
		known, err := s.base.knows(ctx, f)
		if err != nil {
			return err
		} else if f.Deleted || known && !all {
			continue
		}
		// A damaged log takes even an equal state, and subscribers may have a newer one.
		f.Deleted, f.Former = deletesOrphans && !known, nil
		if !f.Deleted && out.filter.passes(f) {
			continue
		}
		if err := out.take(ctx, f); err != nil {
			return err
		}
	}
}

// endPass lets the view out again.
func (s *session) endPass(ctx context.Context) error {
	if err := s.base.checkSound(ctx); err != nil {
		return err
	}
	if err := s.job.Writer.MarkEdition(ctx); err != nil {
		return err
	}
	result := s.view.Pass.Result
	result.Finished, result.Resources = time.Now().UTC(), s.job.Writer.Resources()
	s.env.Logger.Info("compared the view with its base", "reason", s.view.Pass.Reason,
		"resources", result.Resources, "added", result.Added, "changed", result.Changed-result.Added, "deleted", result.Deleted)
	if err := s.job.SaveResult(ctx, &result); err != nil {
		return err
	}
	s.view.Pass, s.view.Types = nil, s.settings.Types
	if !s.view.Owed {
		s.job.Cursor.Incomplete = ""
	}
	return s.save(ctx)
}

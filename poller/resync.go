package poller

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

// Reasons for a resync, beside a cursor that may have missed something.
const (
	firstLoad = "first load"
	asked     = "asked for"
	periodic  = "poll.resync"
)

const neverLoaded = "no snapshot has been loaded yet"

// buildingGrace is how long a first load waits for its snapshot before the feed is read meanwhile.
const buildingGrace = 15 * time.Second

var snapshotBackoff = retry.Backoff{First: time.Second, Last: 15 * time.Minute}

// attempt is the resync that is under way, over as many tries as it takes.
type attempt struct {
	began, due time.Time
	tries      int
	building   *source.Offer // answered 202, and is asked for again
	confirmed  bool          // it may delete over half of the collection

	// What the log has been told, and when.
	announced Phase
	logged    time.Time
}

// snapshotError is the source's or the scratch disk's fault, and not the store's.
type snapshotError struct{ error }

func (e snapshotError) Unwrap() error { return e.error }

// mayHaveMissed notes why the log may lack changes, and starts a resync if one is allowed.
func (s *session) mayHaveMissed(reason string) {
	if s.cursor.Incomplete = reason; s.cfg.Snapshot || s.cfg.Resync > 0 {
		s.cursor.Resync = reason
	}
}

// resyncAt returns when the next resync is to be tried, or latest if that is sooner.
func (s *session) resyncAt(latest time.Time) time.Time {
	due := s.attempt.due
	if s.cursor.Resync == "" {
		due = s.cursor.LastResync.Add(s.cfg.Resync)
	}
	if (s.cursor.Resync != "" || s.cfg.Resync > 0) && due.Before(latest) {
		return due
	}
	return latest
}

// resync makes one try at bringing the log in line with the newest snapshot. Like round,
// it returns only errors of the store.
func (s *session) resync(ctx context.Context) error {
	c, a, start := s.cursor, &s.attempt, time.Now()
	if c.Resync = cmp.Or(c.Resync, periodic); *c != s.saved {
		if err := s.saveCursor(ctx); err != nil {
			return err
		}
	}
	a.began, a.logged = cmp.Or(a.began, start), start
	result, err := s.compareNewest(ctx)
	if failure, ok := errors.AsType[snapshotError](err); ok && ctx.Err() == nil {
		s.postponeResync(failure, time.Since(start))
		return nil
	} else if err != nil {
		return err
	}

	if c.LastResync = time.Now().UTC(); result != nil {
		result.Finished = c.LastResync
		if err := s.store.SaveResync(ctx, s.cfg.Collection, result); err != nil {
			return err
		}
		s.reportResync(result)
	}
	c.Resync, s.attempt, s.nextWalk = "", attempt{}, time.Time{}
	s.update(func(status *Status) { status.Snapshot = Progress{} })
	return s.commit(ctx)
}

// compareNewest returns no result for a first load from a source that has no snapshot.
func (s *session) compareNewest(ctx context.Context) (_ *state.Resync, err error) {
	c, o := s.cursor, s.attempt.building
	if s.attempt.building = nil; o == nil {
		if o, err = s.source.NewestSnapshot(ctx); err != nil {
			return nil, snapshotError{err}
		}
	}
	switch {
	case o == nil && c.Resync == firstLoad:
		return nil, nil
	case o == nil:
		if s.attempt.confirmed {
			c.Incomplete = "" // the operator knows
		}
		return &state.Resync{Notes: []string{"the source offers no snapshot"}}, nil
	case !o.Taken.IsZero() && o.Taken.Before(c.Snapshot):
		return &state.Resync{Snapshot: o.Taken, Notes: []string{"the newest snapshot is older than one that was loaded before"}}, nil
	}

	snapshot := &sdshare.Snapshot{Dir: s.cfg.ScratchDir, Prefix: o.Prefix, MaxBody: int(s.log.MaxBody())}
	defer snapshot.Close()
	unframed, err := s.source.Download(ctx, o, snapshot, func(read, total int64) { s.progress(Downloading, read, total) })
	if err != nil {
		if source.IsBuilding(err) {
			s.attempt.building = o
		}
		return nil, snapshotError{err}
	}
	s.progress(Splitting, 0, 0)
	resources, err := snapshot.Sort(ctx)
	if err != nil {
		return nil, snapshotError{err}
	}

	x := &comparison{session: s, snapshot: snapshot, unframed: unframed, result: &state.Resync{Snapshot: o.Taken, Resources: resources}}
	switch err := x.run(ctx); {
	case err != nil:
		return nil, err
	case x.result.Stopped == "":
		// The feed goes on from the snapshot, unless it is being read already.
		c.Time, c.Snapshot, c.Incomplete = cmp.Or(c.Time, o.Taken), o.Taken, ""
	case c.Snapshot.IsZero():
		c.Incomplete = cmp.Or(c.Incomplete, neverLoaded)
	}
	return x.result, nil
}

// postponeResync lets changes flow until the next try.
func (s *session) postponeResync(cause error, took time.Duration) {
	a := &s.attempt
	a.tries++
	progress := Progress{Phase: Building}
	wait := source.BuildingBackoff.After(a.tries)
	if !source.IsBuilding(cause) {
		progress = Progress{Phase: Failed, Error: cause.Error()}
		wait = max(snapshotBackoff.After(a.tries), 2*took)
	}
	a.due = time.Now().Add(max(wait, source.AskedWait(cause)))
	if progress.Phase == Building && s.cursor.Time.IsZero() && a.due.Sub(a.began) < buildingGrace {
		s.nextWalk = a.due
	}

	if progress.Phase != a.announced {
		a.announced = progress.Phase
		if progress.Phase == Failed {
			s.cfg.Logger.Warn("cannot load the snapshot; the feed is read meanwhile", "error", cause)
		} else {
			s.cfg.Logger.Info("waiting for the source to build its snapshot")
		}
	}
	progress.Reason, progress.NextRetry = s.cursor.Resync, a.due.UTC()
	s.update(func(status *Status) { status.Snapshot = progress })
}

func (s *session) reportResync(r *state.Resync) {
	s.update(func(status *Status) { status.LastResync = r })
	if r.Stopped != "" {
		s.cfg.Logger.Error("resync stopped", "error", r.Stopped)
		return
	}
	s.cfg.Logger.Info("resync finished", "reason", s.cursor.Resync, "resources", r.Resources, "changed", r.Changed, "deleted", r.Deleted)
	if len(r.Notes) > 0 {
		s.cfg.Logger.Warn("the resync left something out; the status lists all", "first", r.Notes[0])
	}
}

// progress shows how far a snapshot has come: at once in the status, and now and then in the log.
func (s *session) progress(phase Phase, done, total int64) {
	s.update(func(status *Status) {
		// A try that may fail like the last one does not make the collection look well.
		status.Snapshot = Progress{Reason: s.cursor.Resync, Phase: phase, Done: done, Total: total, Error: status.Snapshot.Error}
	})
	if a := &s.attempt; time.Since(a.logged) > 5*time.Second {
		a.logged = time.Now()
		s.cfg.Logger.Info("loading the snapshot", "phase", phase, "done", done, "total", total)
	}
}

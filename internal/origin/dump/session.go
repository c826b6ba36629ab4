package dump

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/export"
	"github.com/sdgate/sdgate/internal/fill"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/reconcile"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/state"
)

const (
	// maxTrusted is how many checks in a row may go by a file's date or a server's validator.
	maxTrusted = 10
	// maxUnsettled is how long a file may be written before that counts as a failure.
	maxUnsettled = 5 * time.Minute
)

var fetchBackoff = retry.Backoff{First: time.Second, Last: 15 * time.Minute}

// session checks the dump's place, and compares what is new there with the log.
type session struct {
	settings *Settings
	env      origin.Env
	place    place
	job      *fill.Job
	status   *origin.Status
	asked    *worker.Action // by an operator, until an export has been fetched; it outlasts the session

	seen    state.Export // the last export, also if it could not be read
	unsound error        // why it could not
	trusted int          // checks since it was hashed

	unsettled time.Time // since when the file has been
	due       time.Time
	failure   error // of the last check
	failures  int
}

func (s *session) Do(_ context.Context, c worker.Command) error {
	if c.Action != worker.Retry || *s.asked == "" {
		*s.asked = c.Action
	}
	s.due, s.failures = time.Time{}, 0
	return nil
}

func (s *session) Round(ctx context.Context) (pause time.Duration, err error) {
	err = s.noticeLoss(ctx)
	if err == nil && !time.Now().Before(s.due) {
		err = s.check(ctx)
	}
	if errors.Is(err, bridge.ErrConflict) || errors.Is(err, bridge.ErrLost) {
		err = worker.ErrReopen
	}
	return min(time.Until(s.due), fill.CheckEvery), err
}

// noticeLoss has the export compared again if the log has lost something.
func (s *session) noticeLoss(ctx context.Context) error {
	if lost, err := s.job.Check(ctx); !lost {
		return err
	}
	s.env.Logger.Warn("reading the dump anew", "reason", s.job.Cursor.Incomplete)
	s.job.Cursor.Export = state.Export{}
	s.seen, s.due = state.Export{}, time.Time{}
	return s.job.Save(ctx)
}

// check returns only errors of the store. Any other is kept for the status.
func (s *session) check(ctx context.Context) error {
	began := time.Now()
	err := s.takeNew(ctx)
	unsettled, isUnsettled := errors.AsType[unsettledError](err)
	failure, isFailure := errors.AsType[reconcile.DocumentError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case isUnsettled:
		s.due = time.Now().Add(unsettled.wait)
		s.progress(poller.Building, 0, 0)
		s.unsettled = cmp.Or(s.unsettled, began)
		if time.Since(s.unsettled) > maxUnsettled {
			s.failure = fmt.Errorf("%s has been open or changing for over %s, and is not read until it is left alone", s.settings.File, maxUnsettled)
		}
		return nil
	case isFailure:
		s.failures++
		refused, _ := errors.AsType[refusedError](err)
		s.failure, s.due = failure.Err, time.Now().Add(max(min(fetchBackoff.After(s.failures), s.settings.interval()), refused.wait))
	case err != nil:
		return err
	default:
		s.failure, s.failures, s.due = s.unsound, 0, began.Add(s.settings.interval())
	}
	*s.asked, s.unsettled = "", time.Time{}
	s.status.Update(func(status *poller.Status) {
		status.Snapshot, status.Log = poller.Progress{}, s.job.Writer.Summary()
		if s.failure == nil {
			status.LastPoll = time.Now().UTC()
		}
	})
	return nil
}

// takeNew applies the export if it is not the one that was last seen.
func (s *session) takeNew(ctx context.Context) error {
	known := s.seen
	if *s.asked != "" || s.trusted >= maxTrusted {
		known = state.Export{}
	}
	f, err := s.place.fetch(ctx, known, func(read, total int64) { s.progress(poller.Downloading, read, total) })
	if err != nil {
		return reconcile.DocumentError{Err: err}
	} else if f == nil {
		s.trusted++
		return nil
	}
	defer func() { _ = f.Close() }()
	s.settings.declare(f)
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(f.Content, 0, f.Content.Size())); err != nil {
		return reconcile.DocumentError{Err: err}
	}
	found := state.Export{Hash: fmt.Sprintf("%x", sum.Sum(nil)[:16]), Tag: f.tag, Modified: f.modified}

	isAsked := *s.asked == worker.Resync || *s.asked == worker.Confirm || *s.asked == worker.Retry && s.unsound != nil
	if found.Hash != s.seen.Hash || isAsked {
		if err := s.take(ctx, f, found); err != nil {
			return err
		}
	}
	s.seen, s.trusted = found, 0
	return nil
}

// take reads an export and applies it. If it is unsound, that is remembered until another comes.
func (s *session) take(ctx context.Context, f *fetched, found state.Export) error {
	s.progress(poller.Splitting, 0, 0)
	d, err := s.env.Export.Split(ctx, f.Export, int(s.job.Log.MaxBody()))
	if err == nil {
		defer d.Close()
	}
	if f.check != nil {
		if err := f.check(); err != nil {
			return err
		}
	}
	if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk || ctx.Err() != nil {
		return reconcile.DocumentError{Err: err}
	} else if err != nil {
		s.unsound = fmt.Errorf("the export at %s changes nothing, since it cannot be read: %w", s.settings.Source(), err)
		return nil
	}
	s.seen, s.unsound = state.Export{}, nil
	return s.apply(ctx, d, found)
}

func (s *session) apply(ctx context.Context, d *export.Document, found state.Export) error {
	// Fence passes a successor's fence. The Save after it then fails, before anything is logged.
	if err := s.job.Writer.Fence(ctx); err != nil {
		return err
	}
	// Until it is all in, the log is equal to no export. A confirmation outlasts a kill.
	last := s.job.Cursor.Export
	confirmed := *s.asked == worker.Confirm || last.Confirmed == found.Hash
	s.job.Cursor.Export = state.Export{EndsLine: last.EndsLine}
	if confirmed {
		s.job.Cursor.Export.Confirmed = found.Hash
	}
	if err := s.job.Save(ctx); err != nil {
		return err
	}

	result, err := d.Apply(ctx, s.job.Log, s.job.Writer, export.Options{
		Confirmed: confirmed, UpTo: s.job.Last.WouldDelete, Advice: reconcile.ResyncAdvice(s.env.Collection), Last: last,
		Comparing: func(done, total int) { s.progress(poller.Comparing, int64(done), int64(total)) },
		Logging: func(done, total, logged int) {
			s.status.Update(func(status *poller.Status) { status.Logged += logged })
			s.progress(poller.Logging, int64(done), int64(total))
		},
	})
	if err != nil {
		return err
	}
	found.EndsLine = last.EndsLine
	if result.Stopped != "" {
		result.Lacks, result.LeftOut = s.job.Last.Lacks, s.job.Last.LeftOut
		s.env.Logger.Error("the export is stopped", "error", result.Stopped)
	} else if err := s.finish(ctx, result, confirmed); err != nil {
		return err
	} else {
		found.EndsLine = d.EndsLine
	}
	if err := s.job.SaveResult(ctx, result); err != nil {
		return err
	}
	s.job.Cursor.Export, s.job.Cursor.Position = found, s.job.Writer.End()
	return s.job.Save(ctx)
}

// finish takes in an export that the log has been made equal to.
func (s *session) finish(ctx context.Context, result *state.Resync, confirmed bool) error {
	s.env.Logger.Info("applied an export", "resources", result.Resources, "added", result.Added, "changed", result.Changed-result.Added, "deleted", result.Deleted)
	if result.Lacks != "" {
		s.env.Logger.Warn("the export left something out; the status lists all", "error", result.Lacks)
	}
	if result.Lacks == "" || confirmed {
		s.job.Cursor.Incomplete = ""
		if err := s.job.Log.Release(ctx); err != nil {
			return err
		}
	}
	return s.job.MarkLoaded(ctx)
}

func (s *session) progress(phase poller.Phase, done, total int64) {
	s.status.Update(func(status *poller.Status) {
		status.Snapshot = poller.Progress{Reason: "the export may have changed", Phase: phase, Done: done, Total: total}
	})
}

func (s *session) show() {
	s.status.Update(func(status *poller.Status) { origin.Show(s.job, status) })
}

func (s *session) Report(time.Duration) error {
	s.show()
	return s.failure
}

func (s *session) Close() {}

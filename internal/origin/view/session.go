package view

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/fill"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/state"
)

// checkEvery is how often both logs are checked for a loss, and so also how long a round may read.
const checkEvery = time.Second

// session follows the base's log.
type session struct {
	settings *Settings
	edition  string
	env      origin.Env
	job      *fill.Job
	status   *origin.Status
	asked    *worker.Action // by an operator, until the view has been swept; it outlasts the session

	base   *base
	output *output
	view   *state.View // in the cursor

	reader         *bridge.Reader // of the base, or nil
	checked, saved time.Time
	unsaved        bool
	isSound        bool // the log has been checked for a loss, so the cursor may follow its end
	isLoaded       bool
	waitsFor       string          // what keeps the last round from reading
	idle           <-chan struct{} // the base's, if that round left nothing to do
}

func (s *session) Do(ctx context.Context, c worker.Command) error {
	switch c.Action {
	case worker.GiveUp:
		s.view.LeftOut = slices.DeleteFunc(s.view.LeftOut, func(l state.LeftOut) bool { return l.Resource == c.Resource })
	case worker.Resync, worker.Confirm:
		*s.asked = c.Action
		s.beginPass(origin.AskedFor)
	}
	s.checked = time.Time{}
	return s.save(ctx)
}

// Round takes in the next changes of the base.
func (s *session) Round(ctx context.Context) (pause time.Duration, err error) {
	defer func() {
		if errors.Is(err, bridge.ErrConflict) || errors.Is(err, bridge.ErrLost) {
			err = worker.ErrReopen
		}
	}()
	s.idle = s.base.log.Changed()
	if err := s.prepare(ctx); err != nil || s.waitsFor != "" {
		return 0, err
	}
	atEnd, err := s.read(ctx)
	if err == nil && atEnd {
		err = s.finish(ctx)
	} else {
		s.idle = nil
	}
	// To read some changes again does no harm, so a busy view does not save after each.
	if err == nil && s.unsaved && time.Since(s.saved) > checkEvery {
		err = s.save(ctx)
	}
	return 0, err
}

// prepare acts on all that has happened beside the base's changes.
func (s *session) prepare(ctx context.Context) error {
	mustSweep := func() bool { return s.view.Pass != nil && !s.view.Pass.Swept }
	if time.Since(s.checked) > checkEvery || mustSweep() {
		if err := s.checkOwnLog(ctx); err != nil {
			return err
		}
		if err := s.checkBase(ctx); err != nil {
			return err
		}
		s.checked = time.Now()
	}
	restore, err := s.base.log.LastRestore(ctx)
	if err != nil {
		return err
	} else if restore.Held != s.base.restore.Held {
		s.dropReader()
	}
	s.base.restore = restore
	switch readable, err := s.base.isReadable(ctx); {
	case err != nil:
		return err
	case !readable:
		s.waitsFor = s.base.name + " to be brought up to its own definition"
	case restore.Held && s.view.Pass != nil:
		s.waitsFor = s.base.name + " to catch up after the restore"
	case mustSweep() && s.isMoving() && !s.base.isWhole() && *s.asked != worker.Confirm:
		s.waitsFor = s.base.name + " to be complete, since all that it lacks will be deleted"
	case mustSweep():
		s.waitsFor = ""
		return s.sweep(ctx)
	default:
		s.waitsFor = ""
	}
	return nil
}

// read goes on for one batch or for checkEvery, and reports whether it came to the base's end.
func (s *session) read(ctx context.Context) (atEnd bool, err error) {
	// Of a base that holds its restored states back, it takes only later ones, and reads those again afterwards.
	held := s.base.restore.Held
	if s.reader == nil && held {
		s.reader = s.base.log.Reader(s.base.restore.At)
	} else if s.reader == nil {
		s.reader = s.base.log.Reader(s.view.Position)
	}
	for began := time.Now(); !atEnd && len(s.output.pending) < appendCount && time.Since(began) < checkEvery; {
		f, err := s.reader.Next(ctx, 0)
		if f != nil {
			f.Via = append(f.Via, s.base.log.ID())
			err = s.output.take(ctx, f)
		}
		if err != nil {
			return false, err
		}
		atEnd = f == nil
	}
	if err := s.output.flush(ctx); err != nil {
		return false, err
	}
	if p := s.reader.Position(); p != s.view.Position && !held {
		s.view.Position, s.unsaved = p, true
	}
	return atEnd, nil
}

// finish is called whenever the view has caught up.
func (s *session) finish(ctx context.Context) error {
	if s.view.Pass != nil {
		if err := s.endPass(ctx); err != nil {
			return err
		}
	}
	if !s.base.restore.Held {
		if err := s.job.Log.Release(ctx); err != nil {
			return err
		}
	}
	s.status.Update(func(status *poller.Status) { status.LastPoll = time.Now().UTC() })
	return s.markLoaded(ctx)
}

// markLoaded does so once the view has all of the base's first load.
func (s *session) markLoaded(ctx context.Context) error {
	if s.isLoaded {
		return nil
	}
	own, err := s.job.Log.Loaded(ctx)
	if err != nil {
		return err
	}
	theirs, err := s.base.log.Loaded(ctx)
	switch {
	case err != nil:
	case own.Sequence > 0:
		s.isLoaded = true
	case s.base.Received || theirs.Sequence > 0 && theirs.Sequence <= s.view.Position.Sequence:
		err = s.job.Writer.MarkLoaded(ctx)
	}
	return err
}

func (s *session) save(ctx context.Context) error {
	s.saved, s.unsaved = time.Now(), false
	if s.isSound {
		s.job.Cursor.Position = s.job.Writer.End()
	}
	return s.job.Save(ctx)
}

func (s *session) Idle() <-chan struct{} { return s.idle }

func (s *session) Close() { s.dropReader() }

func (s *session) dropReader() {
	if s.reader != nil {
		s.reader.Close()
		s.reader = nil
	}
}

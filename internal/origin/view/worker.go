package view

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/fill"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/state"
)

// spreadTime is how long an edit of the configuration may take to reach every replica.
const spreadTime = 5 * time.Minute

// NewWorker implements origin.Origin.
func (s *Settings) NewWorker(env origin.Env) (origin.Worker, error) {
	edition, asked := s.Edition(), new(worker.Action)
	return origin.NewWorker(env, "view", func(ctx context.Context, job *fill.Job, status *origin.Status) (worker.Session, error) {
		started := &session{settings: s, edition: edition, env: env, job: job, status: status, asked: asked}
		return started, started.start(ctx)
	}), nil
}

// start takes the cursor and the log over from whoever had them before.
func (s *session) start(ctx context.Context) error {
	cursor := s.job.Cursor
	if cursor.View == nil || !strings.HasPrefix(cursor.Source, editionPrefix) {
		cursor.View = &state.View{}
	}
	s.view = cursor.View
	// A replica that an edit has yet to reach would make the view wider again.
	if left := spreadTime - time.Since(s.view.Defined).Abs(); cursor.Source != s.edition && s.env.Loaded.Before(s.view.Defined) && left > 0 {
		return fmt.Errorf("another replica has loaded a later definition of the view; this one waits for it until %s", time.Now().Add(left).UTC().Format(time.RFC3339))
	}

	log, err := s.env.Conn.Log(ctx, s.settings.Of)
	if err != nil {
		return err
	}
	s.base = &base{Base: s.settings.Base, name: s.settings.Of, log: log, store: s.env.Store}
	s.output = s.newOutput()
	s.job.Writer.SetEdition(s.edition)
	if cursor.Source != s.edition {
		cursor.Source, s.view.Defined = s.edition, s.env.Loaded
		if !slices.Equal(s.view.Types, s.settings.Types) {
			s.view.Types = nil
		}
		s.beginPass("its definition is new")
	}

	if err := s.job.Take(ctx); err != nil {
		return err
	}
	s.saved = time.Now()
	return s.job.Writer.Fence(ctx)
}

func (s *session) newOutput() *output {
	return &output{
		log: s.job.Log, writer: s.job.Writer, view: s.view, touched: map[bridge.Key]bool{},
		filter: filter{s.settings, func(property string) {
			s.view.Unseen = slices.DeleteFunc(s.view.Unseen, func(unseen string) bool { return unseen == property })
		}},
		mayAppend: s.base.checkUnchanged,
		appended:  func(changes int) { s.status.Update(func(status *poller.Status) { status.Logged += changes }) },
	}
}

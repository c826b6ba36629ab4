package view

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/state"
)

// spreadTime is how long an edit of the configuration may take to reach every replica.
const spreadTime = 5 * time.Minute

// follower is the worker of a view. Its fields outlast an error of the store.
type follower struct {
	*worker.Loop
	settings *Settings
	edition  string
	env      origin.Env

	claim  worker.Claim
	asked  worker.Action // what an operator has asked for, until the view has been swept
	status worker.Shared[poller.Status]
}

// NewWorker implements origin.Origin.
func (s *Settings) NewWorker(env origin.Env) (origin.Worker, error) {
	f := &follower{settings: s, edition: s.Edition(), env: env, claim: worker.Claim{Owner: rand.Text()}}
	f.Loop = worker.NewLoop(f.open, nil, &worker.Health{Logger: env.Logger, Failing: "the view is failing", Recovered: "the view has recovered"})
	return f, nil
}

func (f *follower) Status() poller.Status { return f.status.Get() }

func (f *follower) Retry() { f.Send(worker.Command{Action: worker.Retry}) }

func (f *follower) Resync(confirmed bool) {
	f.status.Update(func(s *poller.Status) { s.Snapshot = poller.Progress{Reason: askedFor, Phase: poller.Queued} })
	f.Send(worker.ResyncCommand(confirmed))
}

// GiveUp stops naming a resource as left out, until it changes.
func (f *follower) GiveUp(resource string) bool {
	named := slices.ContainsFunc(f.Status().Failing, func(l poller.Failing) bool { return l.Resource == resource })
	if named {
		f.Send(worker.Command{Action: worker.GiveUp, Resource: resource})
	}
	return named
}

// open takes the cursor and the log over from whoever had them before.
func (f *follower) open(ctx context.Context) (worker.Session, error) {
	cursor, err := f.env.Store.Cursor(ctx, f.env.Collection)
	if err != nil {
		return nil, err
	} else if f.claim.IsLost(cursor.Owner) {
		return nil, state.ErrTakenOver
	}
	if cursor.View == nil || !strings.HasPrefix(cursor.Source, editionPrefix) {
		cursor.View = &state.View{}
	}
	view := cursor.View
	// A replica that an edit has yet to reach would make the view wider again.
	if left := spreadTime - time.Since(view.Defined).Abs(); cursor.Source != f.edition && f.env.Loaded.Before(view.Defined) && left > 0 {
		return nil, fmt.Errorf("another replica has loaded a later definition of the view; this one waits for it until %s", time.Now().Add(left).UTC().Format(time.RFC3339))
	}

	s := &session{follower: f, cursor: cursor, view: view, base: &base{Base: f.settings.Base, name: f.settings.Of, store: f.env.Store}}
	if err := s.openLogs(ctx); err != nil {
		return nil, err
	}
	s.last, err = f.env.Store.Resync(ctx, f.env.Collection)
	if err != nil {
		return nil, err
	}
	if cursor.Source != f.edition {
		cursor.Source, view.Defined = f.edition, f.env.Loaded
		if !slices.Equal(view.Types, f.settings.Types) {
			view.Types = nil
		}
		s.beginPass("its definition is new")
	}

	// In this order, a replica that is late can change neither the cursor nor the log.
	cursor.Owner = f.claim.Owner
	if err := s.save(ctx); err != nil {
		return nil, err
	}
	f.claim.Held = true
	return s, s.writer.Fence(ctx)
}

func (s *session) openLogs(ctx context.Context) (err error) {
	s.base.log, err = s.env.Conn.Log(ctx, s.base.name)
	if err != nil {
		return err
	}
	s.log, err = s.env.Conn.Log(ctx, s.env.Collection)
	if err != nil {
		return err
	}
	s.writer, err = s.log.Writer(ctx)
	s.writer.SetEdition(s.edition)
	s.output = &output{
		log: s.log, writer: s.writer, view: s.view, touched: map[bridge.Key]bool{},
		filter: filter{s.settings, func(property string) {
			s.view.Unseen = slices.DeleteFunc(s.view.Unseen, func(unseen string) bool { return unseen == property })
		}},
		mayAppend: s.base.checkUnchanged,
		appended:  func(changes int) { s.status.Update(func(status *poller.Status) { status.Logged += changes }) },
	}
	return err
}

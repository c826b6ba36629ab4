package dump

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/state"
)

// reader is the worker of a dump. Its fields outlast an error of the store.
type reader struct {
	*worker.Loop
	settings *Settings
	env      origin.Env
	place    place
	interval time.Duration
	source   string // a hash of all that decides what an export means

	claim  worker.Claim
	asked  worker.Action // what an operator has asked for, until an export has been looked at
	status worker.Shared[poller.Status]
}

// NewWorker implements origin.Origin.
func (s *Settings) NewWorker(env origin.Env) (origin.Worker, error) {
	place, err := s.open(env)
	if err != nil {
		return nil, err
	}
	meaning, _ := json.Marshal(env.Export.Table) // it has only strings and flags
	sum := sha256.Sum256(fmt.Appendf(meaning, "%q %q %q %v", s.URL, s.File, s.Type, env.Export.MaxDelete))
	r := &reader{settings: s, env: env, place: place, interval: s.interval(), source: fmt.Sprintf("dump-%x", sum[:16]), claim: worker.Claim{Owner: rand.Text()}}
	r.Loop = worker.NewLoop(r.open, nil, &worker.Health{Logger: env.Logger, Failing: "the dump is failing", Recovered: "the dump has recovered"})
	return r, nil
}

func (r *reader) Status() poller.Status { return r.status.Get() }

func (r *reader) Retry() { r.Send(worker.Command{Action: worker.Retry}) }

func (r *reader) Resync(confirmed bool) {
	r.status.Update(func(s *poller.Status) { s.Snapshot = poller.Progress{Reason: "asked for", Phase: poller.Queued} })
	r.Send(worker.ResyncCommand(confirmed))
}

// GiveUp has nothing to drop, since nothing is tried apart from the rest.
func (r *reader) GiveUp(string) bool { return false }

// open takes the cursor over from whoever had it before.
func (r *reader) open(ctx context.Context) (worker.Session, error) {
	cursor, err := r.env.Store.Cursor(ctx, r.env.Collection)
	if err != nil {
		return nil, err
	} else if r.claim.IsLost(cursor.Owner) {
		return nil, state.ErrTakenOver
	}
	s := &session{reader: r, cursor: cursor}
	s.log, err = r.env.Conn.Log(ctx, r.env.Collection)
	if err != nil {
		return nil, err
	}
	s.writer, err = s.log.Writer(ctx)
	if err != nil {
		return nil, err
	}
	s.last, err = r.env.Store.Resync(ctx, r.env.Collection)
	if err != nil {
		return nil, err
	}
	if cursor.Source != r.source || s.writer.Summary().Restore.Held {
		cursor.Source, cursor.Export = r.source, state.Export{}
	}
	cursor.Owner, s.seen = r.claim.Owner, cursor.Export
	if err := s.save(ctx); err != nil {
		return nil, err
	}
	r.claim.Held = true
	s.show()
	return s, nil
}

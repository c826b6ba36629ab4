package origin

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	"github.com/sdgate/sdgate/internal/fill"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/poller"
)

// AskedFor is the reason of a resync that an operator wants.
const AskedFor = "asked for"

// Status is what a session shows of its collection. It outlasts the session.
type Status = worker.Shared[poller.Status]

// Start begins a session. It takes the job with its Take, after any edits of the cursor.
type Start func(context.Context, *fill.Job, *Status) (worker.Session, error)

// NewWorker returns a Worker that runs sessions. The noun is what its log lines call the origin.
func NewWorker(env Env, noun string, start Start) Worker {
	w, claim := &loop{}, &worker.Claim{Owner: rand.Text()}
	open := func(ctx context.Context) (worker.Session, error) {
		job, err := fill.Open(ctx, env.Conn, env.Store, env.Collection, claim)
		if err != nil {
			return nil, err
		}
		return start(ctx, job, &w.status)
	}
	w.Loop = worker.NewLoop(open, nil, &worker.Health{Logger: env.Logger, Failing: "the " + noun + " is failing", Recovered: "the " + noun + " has recovered"})
	return w
}

// Show puts into a status all that the job itself knows.
func Show(job *fill.Job, status *poller.Status) {
	status.Resources, status.Log = job.Writer.Resources(), job.Writer.Summary()
	status.Warning = cmp.Or(job.Cursor.Warning(), job.Last.Lacks)
	if !job.Last.Finished.IsZero() {
		status.LastResync = new(*job.Last)
	}
}

// loop passes an operator's commands on to the session's Do.
type loop struct {
	*worker.Loop
	status Status
}

func (l *loop) Status() poller.Status { return l.status.Get() }

func (l *loop) Retry() { l.Send(worker.Command{Action: worker.Retry}) }

func (l *loop) Resync(confirmed bool) {
	l.status.Update(func(s *poller.Status) { s.Snapshot = poller.Progress{Reason: AskedFor, Phase: poller.Queued} })
	l.Send(worker.ResyncCommand(confirmed))
}

func (l *loop) GiveUp(resource string) bool {
	failing := slices.ContainsFunc(l.Status().Failing, func(f poller.Failing) bool { return f.Resource == resource })
	if failing {
		l.Send(worker.Command{Action: worker.GiveUp, Resource: resource})
	}
	return failing
}

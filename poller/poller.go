// Package poller copies an SDShare source into a collection's log.
package poller

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

// Poller polls one collection. Run, Poll and Close belong to one goroutine; the other methods
// may be called from any.
type Poller struct {
	cfg    Config
	conn   *bridge.Conn
	store  *state.Store
	source *source.Source
	loop   *worker.Loop

	// These outlast an error of the store.
	claim   worker.Claim
	pace    pace
	attempt attempt
	status  worker.Shared[Status]
}

// New returns a poller, which does nothing until Run or Poll is called. Those report a Config
// that is of no use.
func New(cfg Config, conn *bridge.Conn, store *state.Store) *Poller {
	invalid := cfg.complete()
	p := &Poller{cfg: cfg, conn: conn, store: store, claim: worker.Claim{Owner: rand.Text()}, source: source.New(source.Config{
		URL: cfg.URL, Select: cfg.Select, Types: cfg.Types, Client: cfg.Client, Timeout: cfg.Timeout, Redact: cfg.Redact,
		NotFoundDeletes: cfg.NotFoundDeletes, MaxPageBytes: cfg.MaxPageBytes, MaxXMLDepth: cfg.MaxXMLDepth,
	})}
	p.loop = worker.NewLoop(p.open, invalid, &worker.Health{Logger: cfg.Logger, Failing: "polling is failing", Recovered: "polling has recovered"})
	return p
}

// Run polls until the context ends, and then returns nil. It waits out a source or a NATS that
// fails; see Err. It ends early only for a bad Config, or with state.ErrTakenOver when another
// poller has started on the collection.
func (p *Poller) Run(ctx context.Context) error { return p.loop.Run(ctx) }

// Poll does one round, and returns how long to pause before the next, also after an error.
// Stop calling it after state.ErrTakenOver. A bad Config fails every round, so prefer Run, which
// ends for both.
//
// A slow fetch may outlast the round, so give every call the same context.
func (p *Poller) Poll(ctx context.Context) (pause time.Duration, err error) { return p.loop.Step(ctx) }

// Close stops the fetches that are under way. Polling again starts from the stored cursor.
func (p *Poller) Close() { p.loop.Close() }

// Status returns the status as it was at most a moment ago.
func (p *Poller) Status() Status { return p.status.Get() }

// Err returns why polling fails at present, or nil.
func (p *Poller) Err() error { return p.loop.Err() }

// Resync has the next round compare the log with a new snapshot. Only a confirmed one may
// delete more than MaxDelete.
func (p *Poller) Resync(confirmed bool) {
	p.status.Update(func(s *Status) { s.Snapshot = Progress{Reason: asked, Phase: Queued} })
	p.loop.Send(worker.ResyncCommand(confirmed))
}

// Retry has the next round poll, and try every failing fragment again.
func (p *Poller) Retry() { p.loop.Send(worker.Command{Action: worker.Retry}) }

// GiveUp has the next round drop a failing fragment, which the log then lacks until the
// source lists it again. It reports whether the resource is failing.
func (p *Poller) GiveUp(resource string) bool {
	failing := slices.ContainsFunc(p.Status().Failing, func(f Failing) bool { return f.Resource == resource })
	if failing {
		p.loop.Send(worker.Command{Action: worker.GiveUp, Resource: resource})
	}
	return failing
}

// Package pusher sends a collection's log to a subscriber, in order and in batches.
package pusher

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

// closeGrace is how long Run may take to return after its context has ended.
const closeGrace = 2 * time.Second

// Pusher moves one checkpoint. Run, Push and Close belong to one goroutine; the other methods
// may be called from any.
type Pusher struct {
	cfg   Config
	conn  *bridge.Conn
	store *state.Store
	loop  *worker.Loop

	stopping context.Context // ends at Stop
	stop     func()

	// These outlast an error of the store.
	checkpoint checkpoint
	receipts   receipts
	monitor    monitor
}

// New returns a pusher, which does nothing until Run or Push is called. Those report a Config
// that is of no use.
func New(cfg Config, conn *bridge.Conn, store *state.Store) *Pusher {
	invalid := cfg.complete()
	p := &Pusher{cfg: cfg, conn: conn, store: store}
	p.stopping, p.stop = context.WithCancel(context.Background())
	p.receipts.cfg = &p.cfg
	p.checkpoint = checkpoint{cfg: &p.cfg, store: store, receipts: &p.receipts, made: time.Now(), claim: worker.Claim{Owner: rand.Text()}}
	p.loop = worker.NewLoop(p.open, invalid, &worker.Health{Logger: cfg.Logger, Failing: "delivery is failing", Recovered: "delivery has recovered"})
	return p
}

// Run delivers until the context ends or Stop is called, and then returns nil. It waits out a
// subscriber or a NATS that fails; see Err. It ends early only for a bad Config, or with
// state.ErrTakenOver when another pusher has started on the checkpoint.
func (p *Pusher) Run(ctx context.Context) error {
	closing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(closeGrace, cancel) })()
	defer p.Close(closing)
	return p.loop.Run(ctx)
}

// Stop has Run return once the request under way is answered. Ending Run's context instead
// breaks that request off, so its batch is sent again by the next pusher.
func (p *Pusher) Stop() {
	p.loop.Stop()
	p.stop()
}

// Push does one round, which makes at most one request, and returns how long to pause
// before the next, also after an error. A failed request is returned by every round until
// one is accepted or nothing waits. Stop calling it after state.ErrTakenOver. A bad Config fails
// every round, so prefer Run, which ends for both.
func (p *Pusher) Push(ctx context.Context) (pause time.Duration, err error) { return p.loop.Step(ctx) }

// Close frees what the pusher holds on the server. Pushing again starts from the stored
// checkpoint.
//
// The last request may have arrived after those of a replica that took over. If the store
// has been out of reach since, Close waits for it until the context ends, to have that mended.
func (p *Pusher) Close(ctx context.Context) {
	p.loop.Close()
	p.checkpoint.confirmLastRequest(ctx)
	if err := p.receipts.add(ctx); err != nil {
		p.cfg.Logger.Warn("the last request is missing from the record of deliveries", "error", err)
	}
}

// Status returns the status. If the pusher is not reading the log, as during a pause, the
// backlog is asked of NATS.
func (p *Pusher) Status(ctx context.Context) Status { return p.monitor.status(ctx) }

// Err returns why delivery fails at present, or nil.
func (p *Pusher) Err() error { return p.loop.Err() }

// Retry has the next round try every parked resource again, and start any backoff anew.
func (p *Pusher) Retry() { p.loop.Send(worker.Command{Action: worker.Retry}) }

// GiveUp has the next round drop a resource that is parked or suspected, which the subscriber then
// lacks until it changes again. It reports whether the resource is one of those.
func (p *Pusher) GiveUp(resource string) bool {
	r := p.monitor.report.Get()
	known := slices.ContainsFunc(slices.Concat(r.Parked, r.Suspects), func(a Parked) bool { return a.Resource == resource })
	if known {
		p.loop.Send(worker.Command{Action: worker.GiveUp, Resource: resource})
	}
	return known
}

// open takes the checkpoint over from whoever had it before.
func (p *Pusher) open(ctx context.Context) (worker.Session, error) {
	if err := p.checkpoint.load(ctx); err != nil {
		return nil, err
	}
	if err := p.receipts.open(ctx, p.conn); err != nil {
		return nil, err
	}
	log, err := p.conn.Log(ctx, p.cfg.Collection)
	if err != nil {
		return nil, err
	}
	// Read after the claim, the records could be a later owner's, which would then be dropped.
	parked, err := p.store.Parked(ctx, p.cfg.Subscriber, p.cfg.Collection)
	if err != nil {
		return nil, err
	}
	var givenUp []*state.Parked
	if p.checkpoint.Owner != "" && p.checkpoint.Rewind == nil { // a replay gives them another chance
		givenUp, err = p.store.GivenUp(ctx, p.cfg.Subscriber, p.cfg.Collection)
		if err != nil {
			return nil, err
		}
	}
	if err := p.checkpoint.take(ctx, log); err != nil {
		return nil, err
	}
	format, start := formats[p.cfg.Format](&p.cfg, log), p.checkpoint.reached()
	s := &session{
		cfg: &p.cfg, log: log, checkpoint: &p.checkpoint, monitor: &p.monitor, receipts: &p.receipts, stopping: p.stopping,
		batcher:  batcher{cfg: &p.cfg, log: log, format: format, wait: p.cfg.Wait, idle: idleWait, withheld: max(p.checkpoint.Withheld, p.checkpoint.Joined), handled: start, reader: log.SharedReader(start)},
		sender:   sender{&p.cfg, format, p.checkpoint.Run},
		rejects:  rejects{cfg: &p.cfg, store: p.store, receipts: &p.receipts},
		size:     newSize(min(p.cfg.MaxEntries, format.maxEntries())),
		gate:     gate{wanted: p.cfg.Edition, log: log},
		overlaps: overlaps{&p.cfg, p.conn, map[string]*bridge.Log{}},
	}
	s.repairs = repairs{cfg: &p.cfg, store: p.store, size: repairSize{most: s.size.ceiling, ceiling: s.size.ceiling}}
	if !p.checkpoint.Verified.IsZero() {
		if err := s.repairs.load(ctx); err != nil {
			return nil, err
		}
	}
	return s, s.rejects.load(ctx, parked, givenUp, bridge.Position{Log: log.ID(), Sequence: start.Sequence})
}

package gateway

import (
	"context"
	"maps"
	"slices"
	"time"
)

const (
	// reloadGrace is what a request gets when its subscriber is removed or moved.
	reloadGrace = 2 * time.Second
	// stopGrace is what it gets when the gateway stops.
	stopGrace = 20 * time.Second
)

// renew renews the leases, and makes the workers match them and the configuration.
//
// While NATS is away the workers are left to run, since they can do nothing without it.
func (g *Gateway) renew(ctx context.Context) {
	able := slices.DeleteFunc(slices.Sorted(maps.Keys(g.jobs)), func(name string) bool { return !g.env.Has(g.jobs[name].role()) })
	share, err := g.leases.Renew(ctx, able, slices.Collect(maps.Keys(g.workers)))
	if ctx.Err() != nil {
		return
	}
	if g.nats.note(err); err != nil {
		g.remembered = "" // the store may come back without it
		g.stopOutdated(g.share.Jobs)
		return
	}
	if g.locked(func() { g.share = share }); share.Changed {
		g.nudge()
	}

	g.stopOutdated(share.Jobs)
	for _, name := range share.Jobs {
		if g.workers[name] != nil {
			continue
		}
		if err := g.start(name, g.jobs[name]); err != nil {
			g.logger.Error("cannot start", "job", name, "error", err)
		}
	}
	if err := g.remember(ctx); err != nil {
		g.logger.Warn("a restart with a broken configuration would run on older definitions", "error", err)
	}
}

// stopOutdated stops each worker whose job is not ours, or is not as it was.
func (g *Gateway) stopOutdated(ours []string) {
	for name, w := range g.workers {
		switch j := g.jobs[name]; {
		case w.isStopping(), j.equal(w.job) && slices.Contains(ours, name):
		case j.push.URL == w.push.URL:
			w.stop(w.push.Timeout + reloadGrace) // the next request must not overtake this one
		default:
			w.stop(reloadGrace)
		}
	}
}

func (g *Gateway) forget(w *worker) {
	if w.takenOver {
		w.trouble.logger.Info("another replica has taken over")
	}
	g.locked(func() { delete(g.workers, w.name) })
}

// shutDown stops the workers, and hands each lease over as soon as its worker has stopped.
func (g *Gateway) shutDown() {
	g.locked(func() { g.closing = true })
	grace := stopGrace
	if g.nats.err() != nil {
		grace = reloadGrace // no checkpoint could be stored in any case
	}
	for _, w := range g.workers {
		w.stop(grace)
		time.AfterFunc(grace+reloadGrace, w.abandon)
	}
	handOver := func(change func(context.Context) error) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if change(ctx) == nil { // or else the leases run out
			g.nudge()
		}
	}

	slow := time.NewTicker(min(g.env.LeaseTTL/5, time.Second))
	defer slow.Stop()
	for len(g.workers) > 0 {
		select {
		case w := <-g.exits:
			g.forget(w)
		case <-slow.C:
			handOver(func(ctx context.Context) error {
				_, err := g.leases.Renew(ctx, nil, slices.Collect(maps.Keys(g.workers)))
				return err
			})
		}
	}
	handOver(g.leases.Leave)
}

// Package gateway keeps the running workers matched to the configuration, and to this
// replica's share of the leases.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

// reloadEvery is how often the files are compared. A change is applied at the second look.
const reloadEvery = 500 * time.Millisecond

// Gateway is one replica. Run drives it, and its other methods may be called meanwhile.
type Gateway struct {
	env    config.Env
	logger *slog.Logger
	conn   *bridge.Conn

	current  *current
	replicas *replicas
	workers  *supervisor
	operator *Operator

	// These belong to Run.
	reloader reloader
	leases   *state.Leases
	jobs     map[string]job
}

// New reads the configuration and starts connecting to NATS. Close it after use.
func New(env config.Env, logger *slog.Logger) (*Gateway, error) {
	conn, err := Connect(env, logger)
	if err != nil {
		return nil, err
	}
	g := &Gateway{
		env: env, logger: logger, conn: conn,
		current:  &current{nats: worker.Health{Logger: logger, Failing: "waiting for NATS", Recovered: "NATS is available"}},
		workers:  &supervisor{exits: make(chan *running), running: map[string]*running{}},
		reloader: reloader{Loader: config.NewLoader(env), logger: logger},
	}
	g.workers.config = g.current.config
	g.replicas = &replicas{name: replicaName(), conn: conn, current: g.current, workers: g.workers, failures: &failures{known: map[failureKey]*failure{}}}
	g.operator = &Operator{conn: conn, logger: logger, current: g.current, replicas: g.replicas, env: env}
	cfg := g.reloader.Load()
	g.current.Update(func(k *known) { k.config, k.summary, k.loaded = cfg, cfg.Summary(), time.Now().UTC() })
	return g, nil
}

// Close closes the connection to NATS, and stops the embedded server.
func (g *Gateway) Close() {
	if public := g.current.Get().public; public != nil {
		public.receiver.Close()
	}
	g.conn.Close()
}

// Ready returns nil if the configuration is loaded and the store answers.
func (g *Gateway) Ready() error { return g.current.ready() }

// Operator returns what an operator may do.
func (g *Gateway) Operator() *Operator { return g.operator }

// Run works until the context ends, and then lets requests to subscribers finish.
// It returns an error only if waiting would not help.
func (g *Gateway) Run(ctx context.Context) error {
	if err := g.start(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	nudges, unsubscribe := g.replicas.listen()
	defer unsubscribe()
	var background sync.WaitGroup
	background.Go(func() { retention{g.conn, g.current, g.logger}.run(ctx) })
	background.Go(func() { g.watchFailures(ctx) })
	defer background.Wait()
	defer g.shutDown()

	reload, renew := time.Tick(reloadEvery), time.Tick(min(g.env.LeaseTTL/5, 2*time.Second))
	for g.renew(ctx); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-reload:
			if !g.reloader.Changed() {
				continue
			}
			g.apply(g.reloader.Load())
		case w := <-g.workers.exits:
			g.workers.forget(w)
			if w.takenOver {
				continue // two replicas that both restarted at once would take turns for ever
			}
		case <-nudges:
		case <-renew:
		}
		g.renew(ctx)
	}
}

// start waits for NATS, and puts the first configuration in force.
func (g *Gateway) start(ctx context.Context) error {
	for began := time.Now(); ctx.Err() == nil; _ = retry.Sleep(ctx, 100*time.Millisecond) {
		store, err := g.openStore(ctx)
		switch {
		case errors.Is(err, bridge.ErrIncompatible):
			return err
		case err == nil:
			cfg := g.reloader.Load()
			if err := cfg.Err(); err != nil && len(cfg.Collections) == 0 {
				return err
			}
			g.leases = store.Leases(g.replicas.name, g.env.LeaseTTL, g.env.NATS.URL == "")
			g.current.Update(func(k *known) { k.store = store })
			g.apply(cfg)
			return nil
		case ctx.Err() == nil && time.Since(began) > time.Second:
			g.current.nats.Record(err)
		}
	}
	return nil
}

func (g *Gateway) openStore(ctx context.Context) (*state.Store, error) {
	if err := g.conn.Check(ctx); err != nil {
		return nil, err
	}
	store, err := state.Open(ctx, g.conn)
	if err != nil {
		return nil, err
	}
	if _, unfinished, err := store.Restoring(ctx); err != nil {
		return nil, err
	} else if unfinished {
		return nil, errors.New("a restore of the store is unfinished; if it is not running, run sdgate restore again")
	}
	if err := g.replicas.failures.load(ctx, store); err != nil {
		return nil, err
	}
	return store, g.reloader.restore(ctx, store)
}

// apply puts a configuration in force. Workers follow at the next renewal.
func (g *Gateway) apply(cfg *config.Config) {
	g.jobs = jobsOf(cfg)
	g.leases.SetGroups(groupsOf(g.jobs))
	summary := cfg.Summary()
	public := g.current.Get().public
	if g.env.Has(config.Server) {
		if public == nil {
			public = newPublic(g.env, g.conn, g.current, g.logger)
		}
		public.receiver.Configure(cfg.Collections)
	}
	g.current.Update(func(k *known) { k.config, k.summary, k.loaded, k.public = cfg, summary, time.Now().UTC(), public })
	g.reloader.report(cfg)
}

// renew renews the leases, and makes the workers match them and the configuration.
//
// While NATS is away the workers are left to run, since they can do nothing without it.
func (g *Gateway) renew(ctx context.Context) {
	able := slices.DeleteFunc(slices.Sorted(maps.Keys(g.jobs)), func(name string) bool { return !g.env.Has(g.jobs[name].role) })
	share, err := g.leases.Renew(ctx, able, g.workers.names())
	if ctx.Err() != nil {
		return
	}
	g.current.nats.Record(err)
	if err != nil {
		g.reloader.stored = "" // the store may come back without it
		g.workers.stopOutdated(g.jobs, g.current.Get().share.Jobs)
		return
	}
	g.current.Update(func(k *known) { k.share = share })
	if share.Changed {
		g.replicas.nudge()
	}
	env := g.env.Limits()
	env.Conn, env.Store, env.Logger, env.Loaded = g.conn, g.current.Get().store, g.logger, g.current.Get().loaded
	g.workers.stopOutdated(g.jobs, share.Jobs)
	g.workers.startMissing(g.jobs, share.Jobs, env)
	g.reloader.save(ctx, env.Store)
}

// shutDown stops the workers, and hands each lease over soon after its worker has stopped.
func (g *Gateway) shutDown() {
	g.current.Update(func(k *known) { k.closing = true })
	if g.current.nats.Err() == nil {
		g.workers.stopAll(stopGrace)
	} else {
		g.workers.stopAll(reloadGrace) // no checkpoint could be stored in any case
	}
	handOver := func(change func(context.Context) error) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if change(ctx) == nil { // or else the leases run out
			g.replicas.nudge()
		}
	}
	for renew := time.Tick(min(g.env.LeaseTTL/5, time.Second)); len(g.workers.names()) > 0; {
		select {
		case w := <-g.workers.exits:
			g.workers.forget(w)
		case <-renew:
			handOver(func(ctx context.Context) error {
				_, err := g.leases.Renew(ctx, nil, g.workers.names())
				return err
			})
		}
	}
	handOver(g.leases.Leave)
}

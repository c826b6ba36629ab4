// Package gateway keeps the running workers matched to the configuration, and to this
// replica's share of the leases.
package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/receiver"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/state"
)

// reloadEvery is how often the files are compared. A change is applied at the second look.
const reloadEvery = 500 * time.Millisecond

// Gateway is one replica. Run drives it, and its other methods may be called meanwhile.
type Gateway struct {
	env     config.Env
	logger  *slog.Logger
	replica string
	conn    *bridge.Conn
	nats    *trouble

	// These belong to Run.
	loader     *config.Loader
	remembered string // what the store is known to hold of the configuration
	leases     *state.Leases
	jobs       map[string]job
	exits      chan *worker

	// Run changes these under mu, and others read them under it.
	mu       sync.Mutex
	config   *config.Config
	loaded   time.Time
	store    *state.Store // nil until NATS has been reached
	share    state.Share
	workers  map[string]*worker
	closing  bool
	receiver *receiver.Receiver
}

// New reads the configuration and starts connecting to NATS. Close it after use.
func New(env config.Env, logger *slog.Logger) (*Gateway, error) {
	g := &Gateway{
		env: env, logger: logger, replica: replicaName(),
		nats:   &trouble{logger: logger, starts: "waiting for NATS", ends: "NATS is available"},
		loader: config.NewLoader(env), workers: map[string]*worker{}, exits: make(chan *worker),
	}
	g.config, g.loaded = g.loader.Load(), time.Now().UTC()
	options, err := natsOptions(env, logger)
	if err != nil {
		return nil, err
	}
	if g.conn, err = bridge.Connect(options); err != nil {
		return nil, err
	}
	return g, nil
}

// replicaName is new at every start, and fit for a subject.
func replicaName() string {
	host, _ := os.Hostname() // the name is only less telling without it
	host, _, _ = strings.Cut(host, ".")
	return strings.Join(append(strings.Fields(host), strings.ToLower(rand.Text()[:6])), "-")
}

// Close closes the connection to NATS, and stops the embedded server.
func (g *Gateway) Close() {
	if r := g.currentReceiver(); r != nil {
		r.Close()
	}
	g.conn.Close()
}

// Run works until the context ends, and then lets requests to subscribers finish.
// It returns an error only if waiting would not help.
func (g *Gateway) Run(ctx context.Context) error {
	if err := g.openStore(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	if err := g.restore(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	nudges, unsubscribe, err := g.listen()
	if err != nil {
		return err
	}
	defer unsubscribe()
	defer g.shutDown()

	reload, renew := time.NewTicker(reloadEvery), time.NewTicker(min(g.env.LeaseTTL/5, 2*time.Second))
	defer reload.Stop()
	defer renew.Stop()
	for g.renew(ctx); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-reload.C:
			if !g.loader.Changed() {
				continue
			}
			g.apply(g.loader.Load())
		case w := <-g.exits:
			// After a takeover, two replicas that both restarted at once would take turns for ever.
			if g.forget(w); w.takenOver {
				continue
			}
		case <-nudges:
		case <-renew.C:
		}
		g.renew(ctx)
	}
}

// openStore waits for NATS.
func (g *Gateway) openStore(ctx context.Context) error {
	for began := time.Now(); ctx.Err() == nil; _ = retry.Sleep(ctx, 100*time.Millisecond) {
		var store *state.Store
		err := g.conn.Check(ctx)
		if err == nil {
			store, err = state.Open(ctx, g.conn)
		}
		switch {
		case errors.Is(err, bridge.ErrIncompatible):
			return err
		case err == nil:
			g.leases = store.Leases(g.replica, g.env.LeaseTTL, g.env.NATS.URL == "")
			g.locked(func() { g.store = store })
			return nil
		case ctx.Err() == nil && time.Since(began) > time.Second:
			g.nats.note(err)
		}
	}
	return nil
}

// Ready returns nil if the configuration is loaded and the store answers.
func (g *Gateway) Ready() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch err := g.nats.err(); {
	case g.closing:
		return errors.New("stopping")
	case err != nil:
		return err
	case g.share.Replicas == nil:
		return errors.New("starting")
	}
	return nil
}

// Config returns the configuration in force.
func (g *Gateway) Config() *config.Config {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.config
}

func (g *Gateway) locked(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	do()
}

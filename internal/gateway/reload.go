package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/receiver"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/state"
)

// restore puts the first configuration in force, with the stored last good definitions in
// place of any that are broken.
func (g *Gateway) restore(ctx context.Context) error {
	stored, err := g.store.Definitions(ctx)
	for ; err != nil; stored, err = g.store.Definitions(ctx) {
		if retry.Sleep(ctx, time.Second) != nil {
			return nil
		}
		g.nats.note(err)
	}
	if err := g.loader.Restore(stored.Entries); err != nil {
		g.logger.Warn("ignoring the stored configuration", "error", err)
	}
	g.remembered = string(stored.Entries)

	cfg := g.loader.Load()
	if err := cfg.Err(); err != nil && len(cfg.Collections) == 0 {
		return err
	}
	g.apply(cfg)
	return nil
}

// apply puts a configuration in force. Workers follow at the next renewal.
func (g *Gateway) apply(cfg *config.Config) {
	g.jobs = jobsOf(cfg)
	r := g.receiver
	if g.env.Has(config.Server) {
		if r == nil {
			r = receiver.New(g.env, g.conn, g.store, g.logger)
		}
		r.Configure(cfg.Collections)
	}
	g.locked(func() { g.config, g.loaded, g.receiver = cfg, time.Now().UTC(), r })

	for _, problem := range cfg.Problems {
		g.logger.Error("bad configuration; the last good definition stays in force", "error", problem)
	}
	g.logger.Info("configuration loaded", "collections", len(cfg.Collections), "subscribers", len(cfg.Subscribers))
	if len(cfg.Collections) == 0 {
		g.logger.Warn("there is no collection yet; set SDGATE_SOURCES, or write one in sdgate.yaml or the file that SDGATE_CONFIG names")
	}
}

// remember stores the last good definitions, so that they outlast a restart.
func (g *Gateway) remember(ctx context.Context) error {
	entries, err := g.loader.Remembered()
	if err != nil || string(entries) == g.remembered {
		return err
	}
	if err := g.store.SaveDefinitions(ctx, &state.Definitions{Entries: entries}); err != nil && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("store the last good configuration: %w", err)
	}
	g.remembered = string(entries)
	return nil
}

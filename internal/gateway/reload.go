package gateway

import (
	"context"
	"log/slog"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/state"
)

// reloader keeps a loader's last good definitions in the store, so that they outlast a restart.
type reloader struct {
	*config.Loader
	logger *slog.Logger
	stored string // what the store is known to hold of them
}

func (r *reloader) restore(ctx context.Context, store *state.Store) error {
	definitions, err := store.Definitions(ctx)
	if err != nil {
		return err
	}
	if err := r.Restore(definitions.Entries); err != nil {
		r.logger.Warn("ignoring the stored configuration", "error", err)
	}
	r.stored = string(definitions.Entries)
	return nil
}

func (r *reloader) save(ctx context.Context, store *state.Store) {
	entries, err := r.Remembered()
	if err == nil && string(entries) != r.stored {
		err = store.SaveDefinitions(ctx, &state.Definitions{Entries: entries})
	}
	if err == nil {
		r.stored = string(entries)
	} else if ctx.Err() == nil {
		r.logger.Warn("a restart with a broken configuration would run on older definitions", "error", err)
	}
}

func (r *reloader) report(cfg *config.Config) {
	for _, problem := range cfg.Problems {
		r.logger.Error("bad configuration; the last good definition stays in force", "error", problem)
	}
	r.logger.Info("configuration loaded", "collections", len(cfg.Collections), "subscribers", len(cfg.Subscribers))
	if len(cfg.Collections) == 0 {
		r.logger.Warn("there is no collection yet; set SDGATE_SOURCES, or write one in sdgate.yaml or the file that SDGATE_CONFIG names")
	}
}

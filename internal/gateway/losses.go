package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/state"
)

// Only an operator can tell that the loss of a log has been made good, so its warnings
// stand until an action ends them. The workers see that when they next read their records.

func clearRebuilt(ctx context.Context, store *state.Store, subscriber, collection string) error {
	return store.EditCheckpoint(ctx, subscriber, collection, func(c *state.Checkpoint) bool {
		before := *c
		c.Rebuilt, c.Missed, c.WentBack, c.Overlap = time.Time{}, time.Time{}, time.Time{}, ""
		return *c != before
	})
}

func (o *Operator) clearIncomplete(ctx context.Context, collection string) error {
	store, err := o.current.readyStore()
	if err != nil {
		return err
	}
	log, err := o.conn.Log(ctx, collection)
	if err == nil {
		err = log.Release(ctx)
	}
	if err != nil {
		return err
	}
	for {
		c, err := store.Cursor(ctx, collection)
		if err != nil || c.Incomplete == "" {
			return err
		}
		c.Incomplete = ""
		err = store.SaveCursor(ctx, collection, c)
		if err == nil {
			o.logger.Info("taken as complete again, as asked", "collection", collection)
		}
		if !errors.Is(err, bridge.ErrConflict) {
			return err
		}
	}
}

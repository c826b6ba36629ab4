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
	for {
		c, err := store.Checkpoint(ctx, subscriber, collection)
		if err != nil || c.Rebuilt.IsZero() && c.Missed.IsZero() && c.Overlap == "" {
			return err
		}
		c.Rebuilt, c.Missed, c.Overlap = time.Time{}, time.Time{}, ""
		if err := store.SaveCheckpoint(ctx, subscriber, collection, c); !errors.Is(err, bridge.ErrConflict) {
			return err
		}
	}
}

func (o *Operator) clearIncomplete(ctx context.Context, collection string) error {
	store, err := o.current.readyStore()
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

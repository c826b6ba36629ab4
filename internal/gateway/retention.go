package gateway

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/receipt"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/state"
)

// retention makes each log keep to its collection's history and deletions. Every replica does
// so, since it is all conditional writes, and mostly finds nothing to do.
type retention struct {
	conn    *bridge.Conn
	current *current
	logger  *slog.Logger
}

func (r retention) run(ctx context.Context) {
	var applied *config.Config
	due := map[string]time.Time{}
	for ; ctx.Err() == nil; _ = retry.Sleep(ctx, reloadEvery) {
		k := r.current.Get()
		if k.config != applied {
			applied = k.config
			clear(due)
		}
		for _, name := range slices.Sorted(maps.Keys(k.config.Collections)) {
			if time.Now().Before(due[name]) || r.current.ready() != nil {
				continue
			}
			c := k.config.Collections[name]
			err := r.apply(ctx, k, name)
			due[name] = time.Now().Add(retentionPause(c, err))
			if err != nil && ctx.Err() == nil && c.History+c.Deletions > 0 {
				r.logger.Warn("cannot apply history and deletions", "collection", name, "error", err)
			}
		}
	}
}

func retentionPause(c config.Collection, err error) time.Duration {
	switch {
	case err != nil:
		return 10 * time.Second
	case c.Deletions > 0:
		return min(max(c.Deletions/10, time.Second), 10*time.Minute)
	case c.History > 0:
		return time.Minute // the log may have been made again
	}
	return time.Hour
}

func (r retention) apply(ctx context.Context, k known, collection string) error {
	c := k.config.Collections[collection]
	log, err := r.conn.Log(ctx, collection)
	if err != nil {
		return err
	}
	if c.History > 0 {
		_, err = receipt.Open(ctx, r.conn, collection, c.History)
	} else {
		err = receipt.Suspend(ctx, r.conn, collection)
	}
	if err != nil {
		return err
	}
	// A subscriber whose definition is broken may be one that needs a deletion.
	if err := log.SetHistory(ctx, c.History); err != nil || c.Deletions == 0 || len(k.config.Problems) > 0 {
		return err
	}
	through, err := log.Seek(ctx, time.Now().Add(-c.Deletions))
	if err != nil {
		return err
	}
	for _, name := range k.config.SubscribersOf(collection) {
		passed, err := deliveredThrough(ctx, k.store, name, collection, log.ID())
		if err != nil {
			return err
		}
		through.Sequence = min(through.Sequence, passed)
	}
	for name, other := range k.config.Collections {
		if other.View == nil || other.View.Of != collection {
			continue
		}
		cursor, err := k.store.Cursor(ctx, name)
		if err != nil || cursor.View == nil || cursor.View.Position.Log != log.ID() {
			return err
		}
		through.Sequence = min(through.Sequence, cursor.View.Position.Sequence)
	}
	return log.ExpireDeletions(ctx, through)
}

// deliveredThrough returns the sequence up to which a subscriber waits for nothing in a log.
func deliveredThrough(ctx context.Context, store *state.Store, subscriber, collection, log string) (uint64, error) {
	c, err := store.Checkpoint(ctx, subscriber, collection)
	if err != nil || c.Position.Log != log {
		return 0, err
	}
	through := c.Position.Sequence
	if c.Rewind != nil {
		through = min(through, c.Rewind.Sequence)
	}
	// A fragment is parked before the checkpoint passes it, so this order misses none.
	parked, err := store.Parked(ctx, subscriber, collection)
	for _, p := range parked {
		if !p.Live {
			through = min(through, p.Position.Before().Sequence)
		}
	}
	return through, err
}

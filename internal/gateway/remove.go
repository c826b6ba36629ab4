package gateway

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/receipt"
	"github.com/sdgate/sdgate/state"
)

// RemoveSubscriber deletes the checkpoints and parked resources of a subscriber that is no
// longer configured.
func (o *Operator) RemoveSubscriber(ctx context.Context, name string) error {
	_, configured := o.current.config().Subscribers[name]
	inUse := func(job string) bool { return strings.HasPrefix(job, pushJob(name, "")) }
	return o.remove("subscriber", name, configured, inUse, func(store *state.Store) (bool, error) {
		return store.RemoveSubscriber(ctx, name)
	})
}

// RemoveCollection deletes the log of a collection that is no longer configured, and all
// that refers to it.
func (o *Operator) RemoveCollection(ctx context.Context, name string) error {
	_, configured := o.current.config().Collections[name]
	inUse := func(job string) bool { return strings.HasSuffix(job, "/"+name) }
	return o.remove("collection", name, configured, inUse, func(store *state.Store) (bool, error) {
		hadRecords, err := store.RemoveCollection(ctx, name)
		if err == nil {
			err = receipt.Remove(ctx, o.conn, name)
		}
		if err != nil {
			return false, err
		}
		hadLog, err := o.conn.RemoveLog(ctx, name)
		return hadRecords || hadLog, err
	})
}

func (o *Operator) remove(kind, name string, configured bool, inUse func(job string) bool, remove func(*state.Store) (found bool, err error)) error {
	store, err := o.current.readyStore()
	if err != nil {
		return err
	}
	running := slices.ContainsFunc(slices.Collect(maps.Keys(o.current.Get().share.Holders)), inUse)
	switch {
	case !config.IsName(name): // as a subject, it could match others
		return fmt.Errorf("%w: %.100q is not a name", ErrUnknown, name)
	case configured:
		return fmt.Errorf("%w: %s %s is still configured; remove it from the configuration first", ErrRefused, kind, name)
	case len(o.current.config().Problems) > 0:
		return fmt.Errorf("%w: the configuration has errors, so it may be meant to hold %s; mend it first", ErrRefused, name)
	case running:
		return fmt.Errorf("%w: a replica still works on %s; try again when all have the new configuration", ErrRefused, name)
	}
	found, err := remove(store)
	if err == nil && !found {
		return fmt.Errorf("%w: nothing is stored for %s %s", ErrUnknown, kind, name)
	} else if err == nil {
		o.logger.Warn("removed stored data, as asked", kind, name)
	}
	return err
}

package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

// An action fails with one of these if it is at fault itself. Any other error may pass.
var (
	ErrUnknown = errors.New("not found")
	ErrRefused = errors.New("refused")
)

// Operator is what the admin port may ask for. It is safe for concurrent use.
type Operator struct {
	conn     *bridge.Conn
	logger   *slog.Logger
	current  *current
	replicas *replicas
	env      config.Env

	verifying sync.Map // by subscriber
}

// send gives a command to a job's worker, and reports whether it applied.
func (o *Operator) send(ctx context.Context, job string, c worker.Command) (done bool, err error) {
	a := asker(o.replicas.ask).holder(ctx, o.current.Get().share, question{Job: job, Command: c})
	if a.Poll == nil && a.Push == nil {
		return false, fmt.Errorf("%s is not running at the moment; try again. %s", job, a.Error)
	}
	return a.Done, nil
}

// deliveriesOf returns a subscriber's collections, or only the one named.
func (o *Operator) deliveriesOf(subscriber, only string) ([]string, error) {
	cfg := o.current.config()
	s, known := cfg.Subscribers[subscriber]
	if !known {
		return nil, unknown("subscriber", subscriber, slices.Sorted(maps.Keys(cfg.Subscribers)))
	}
	taken := cfg.CollectionsOf(s)
	if only == "" {
		return taken, nil
	} else if !slices.Contains(taken, only) {
		return nil, unknown("collection of that subscriber", only, taken)
	}
	return []string{only}, nil
}

func unknown(kind, name string, choices []string) error {
	return fmt.Errorf("%w: no %s is called %.100q; there are: %s", ErrUnknown, kind, name, strings.Join(choices, ", "))
}

// Retry ends a subscriber's backoff, and has its parked resources tried now.
func (o *Operator) Retry(ctx context.Context, subscriber, collection string) error {
	collections, err := o.deliveriesOf(subscriber, collection)
	for _, c := range collections {
		_, failed := o.send(ctx, pushJob(subscriber, c), worker.Command{Action: worker.Retry})
		err = errors.Join(err, failed)
	}
	return err
}

// Replay sends a subscriber again whatever was logged from since on; all, if since is zero.
// It ends the warning that the log was recreated.
func (o *Operator) Replay(ctx context.Context, subscriber, collection string, since time.Time) error {
	collections, err := o.deliveriesOf(subscriber, collection)
	if err != nil {
		return err
	}
	store, err := o.current.readyStore()
	if err != nil {
		return err
	}
	for _, c := range collections {
		if err := o.rewind(ctx, store, subscriber, c, since); err != nil {
			return err
		}
		o.logger.Info("replay asked for", "subscriber", subscriber, "collection", c, "since", since)
		_, _ = o.send(ctx, pushJob(subscriber, c), worker.Command{Action: worker.Retry}) // it is stored, so this only hastens it
	}
	return nil
}

func (o *Operator) rewind(ctx context.Context, store *state.Store, subscriber, collection string, since time.Time) error {
	log, err := o.conn.Log(ctx, collection)
	if err != nil {
		return err
	}
	to, err := log.Seek(ctx, since)
	if err != nil {
		return err
	}
	if err := store.Rewind(ctx, subscriber, collection, to); err != nil {
		return err
	}
	if err := clearRebuilt(ctx, store, subscriber, collection); err != nil {
		return err
	}
	// What was given up gets another chance.
	dropped, err := store.GivenUp(ctx, subscriber, collection)
	for _, p := range dropped {
		if p.Position.Sequence > to.Sequence {
			err = errors.Join(err, store.RemoveGivenUp(ctx, subscriber, collection, p))
		}
	}
	return err
}

// GiveUpParked drops a resource that a subscriber rejects.
func (o *Operator) GiveUpParked(ctx context.Context, subscriber, collection, resource string) error {
	collections, err := o.deliveriesOf(subscriber, collection)
	found := false
	for _, c := range collections {
		done, failed := o.send(ctx, pushJob(subscriber, c), worker.Command{Action: worker.GiveUp, Resource: resource})
		found, err = found || done, errors.Join(err, failed)
	}
	if err == nil && !found {
		return fmt.Errorf("%w: %.200q is not parked or suspected for %s", ErrUnknown, resource, subscriber)
	}
	return err
}

func (o *Operator) sendToOrigin(ctx context.Context, collection string, command worker.Command) (done bool, err error) {
	cfg := o.current.config()
	switch c, known := cfg.Collections[collection]; {
	case !known:
		return false, unknown("collection", collection, slices.Sorted(maps.Keys(cfg.Collections)))
	case c.Origin() == nil:
		return false, fmt.Errorf("%w: %s is received, so it has no source to ask", ErrRefused, collection)
	}
	return o.send(ctx, originJob(collection), command)
}

// Resync has a collection compared with a new snapshot. Only a confirmed one may delete more than maxDelete.
// A received collection has none to compare with; confirming says that it is whole again after a loss or a restore.
func (o *Operator) Resync(ctx context.Context, collection string, confirmed bool) (comparing bool, err error) {
	switch {
	case !confirmed:
		return o.sendToOrigin(ctx, collection, worker.Command{Action: worker.Resync})
	case o.current.config().Collections[collection].Receive == nil:
		return o.sendToOrigin(ctx, collection, worker.Command{Action: worker.Confirm})
	}
	return false, o.clearIncomplete(ctx, collection)
}

// Poll has a collection polled now, and its failing fragments tried.
func (o *Operator) Poll(ctx context.Context, collection string) error {
	_, err := o.sendToOrigin(ctx, collection, worker.Command{Action: worker.Retry})
	return err
}

// GiveUpFailing drops a fragment that cannot be had from its source.
func (o *Operator) GiveUpFailing(ctx context.Context, collection, resource string) error {
	done, err := o.sendToOrigin(ctx, collection, worker.Command{Action: worker.GiveUp, Resource: resource})
	if err == nil && !done {
		return fmt.Errorf("%w: %.200q is not failing in %s", ErrUnknown, resource, collection)
	}
	return err
}

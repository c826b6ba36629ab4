package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/state"
)

// An action fails with one of these if it is at fault itself. Any other error may pass.
var (
	ErrUnknown = errors.New("not found")
	ErrRefused = errors.New("refused")
)

// order is what a question may have a worker do.
type order string

const (
	retryOrder   order = "retry"
	giveUpOrder  order = "give-up"
	resyncOrder  order = "resync"
	confirmOrder order = "confirm" // a resync that may delete over half
)

// obey reports whether the order applied.
func (w *worker) obey(q question) (done bool) {
	defer w.rouse()
	switch {
	case q.Order == giveUpOrder && w.poller != nil:
		return w.poller.GiveUp(q.Resource)
	case q.Order == giveUpOrder:
		return w.pusher.GiveUp(q.Resource)
	case w.pusher != nil:
		w.pusher.Retry()
	case q.Order == retryOrder:
		w.poller.Retry()
	default:
		w.poller.Resync(q.Order == confirmOrder)
	}
	return true
}

// tell gives an order to a job's worker, and reports whether it applied.
func (g *Gateway) tell(ctx context.Context, q question) (done bool, err error) {
	var share state.Share
	g.locked(func() { share = g.share })
	a := asker(g.askReplica).holder(ctx, share, q)
	if a.Poll == nil && a.Push == nil {
		return false, fmt.Errorf("%s is not running at the moment; try again. %s", q.Job, a.Error)
	}
	return a.Done, nil
}

// deliveriesOf returns a subscriber's collections, or only the one named.
func (g *Gateway) deliveriesOf(subscriber, only string) ([]string, error) {
	cfg := g.Config()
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

func (g *Gateway) readyStore() (*state.Store, error) {
	if err := g.Ready(); err != nil {
		return nil, fmt.Errorf("not ready: %w", err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.store, nil
}

// Retry ends a subscriber's backoff, and has its parked resources tried now.
func (g *Gateway) Retry(ctx context.Context, subscriber, collection string) error {
	collections, err := g.deliveriesOf(subscriber, collection)
	for _, c := range collections {
		_, failed := g.tell(ctx, question{Job: pushJob(subscriber, c), Order: retryOrder})
		err = errors.Join(err, failed)
	}
	return err
}

// Replay sends a subscriber again whatever was logged from since on; all, if since is zero.
// It ends the warning that the log was recreated.
func (g *Gateway) Replay(ctx context.Context, subscriber, collection string, since time.Time) error {
	collections, err := g.deliveriesOf(subscriber, collection)
	if err != nil {
		return err
	}
	store, err := g.readyStore()
	if err != nil {
		return err
	}
	for _, c := range collections {
		if err := g.rewind(ctx, store, subscriber, c, since); err != nil {
			return err
		}
		g.logger.Info("replay asked for", "subscriber", subscriber, "collection", c, "since", since)
		_, _ = g.tell(ctx, question{Job: pushJob(subscriber, c), Order: retryOrder}) // it is stored, so this only hastens it
	}
	return nil
}

func (g *Gateway) rewind(ctx context.Context, store *state.Store, subscriber, collection string, since time.Time) error {
	log, err := g.conn.Log(ctx, collection)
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

// GiveUpParked drops a resource that is parked for a subscriber.
func (g *Gateway) GiveUpParked(ctx context.Context, subscriber, collection, resource string) error {
	collections, err := g.deliveriesOf(subscriber, collection)
	found := false
	for _, c := range collections {
		done, failed := g.tell(ctx, question{Job: pushJob(subscriber, c), Order: giveUpOrder, Resource: resource})
		found, err = found || done, errors.Join(err, failed)
	}
	if err == nil && !found {
		return fmt.Errorf("%w: %.200q is not parked for %s", ErrUnknown, resource, subscriber)
	}
	return err
}

func (g *Gateway) tellPoller(ctx context.Context, collection string, q question) (done bool, err error) {
	cfg := g.Config()
	switch c, known := cfg.Collections[collection]; {
	case !known:
		return false, unknown("collection", collection, slices.Sorted(maps.Keys(cfg.Collections)))
	case c.Poll == nil:
		return false, fmt.Errorf("%w: %s is received, so it has no source to ask", ErrRefused, collection)
	}
	q.Job = pollJob(collection)
	return g.tell(ctx, q)
}

// Resync has a collection compared with a new snapshot. Only a confirmed one may delete over half of it.
// A received collection has no snapshot; confirming ends its warning that the log was recreated.
func (g *Gateway) Resync(ctx context.Context, collection string, confirmed bool) error {
	if confirmed && g.Config().Collections[collection].Receive != nil {
		return g.clearIncomplete(ctx, collection)
	}
	q := question{Order: resyncOrder}
	if confirmed {
		q.Order = confirmOrder
	}
	_, err := g.tellPoller(ctx, collection, q)
	return err
}

// Poll has a collection polled now, and its failing fragments tried.
func (g *Gateway) Poll(ctx context.Context, collection string) error {
	_, err := g.tellPoller(ctx, collection, question{Order: retryOrder})
	return err
}

// GiveUpFailing drops a fragment that cannot be had from its source.
func (g *Gateway) GiveUpFailing(ctx context.Context, collection, resource string) error {
	done, err := g.tellPoller(ctx, collection, question{Order: giveUpOrder, Resource: resource})
	if err == nil && !done {
		return fmt.Errorf("%w: %.200q is not failing in %s", ErrUnknown, resource, collection)
	}
	return err
}

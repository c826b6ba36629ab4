package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/verify"
	"github.com/sdgate/sdgate/state"
)

// maxStandstill is how long a verification waits for a delivery that does not move.
const maxStandstill = 10 * time.Second

// prepare fails unless a collection can be compared, and returns the run of its delivery.
func (v *verification) prepare(ctx context.Context, c *verify.Collection, asOf time.Time) (run string, err error) {
	c.Log, err = v.conn.Log(ctx, c.Name)
	if err != nil {
		return "", err
	}
	unfit, err := v.unfit(ctx, c.Name, c.Log, asOf)
	switch {
	case err != nil:
		return "", err
	case unfit != "" && c.Compared:
		return "", errors.New(unfit)
	}
	if err := v.noteLacks(ctx, c); err != nil {
		return "", err
	}
	c.MayLack = cmp.Or(unfit, c.MayLack)

	subscriber := v.Subscriber
	for _, name := range v.cfg.SubscribersOf(c.Name) {
		if !c.Compared && v.cfg.Subscribers[name].URL == v.subscriber.URL {
			subscriber = name
		}
	}
	checkpoint, err := v.awaitDelivery(ctx, subscriber, c, asOf)
	if err != nil {
		return "", err
	}
	if v.Dump == nil {
		asOf = checkpoint.LastSuccess // the store is read after that
	}
	if checkpoint.Position.Log == c.Log.ID() {
		c.Passed = checkpoint.PassedBy(asOf)
	}
	return checkpoint.Run, nil
}

// unfit says why a log is nothing to hold a subscriber to, or "".
func (v *verification) unfit(ctx context.Context, name string, log *bridge.Log, asOf time.Time) (string, error) {
	whole, failed := v.store.Completeness(ctx, name, log)
	restore, unread := log.LastRestore(ctx)
	edition, err := log.Edition(ctx)
	switch c := v.cfg.Collections[name]; {
	case restore.Held:
		return name + " was restored from a backup, and has not caught up yet", nil
	case v.Dump != nil && asOf.Before(restore.At.Logged):
		return "the export is from before the restore of " + name + "; make a new one", nil
	case whole.Loading && c.Origin() != nil:
		return "the first load of " + name + " is not in yet", nil
	case whole.Lost:
		return name + " may be incomplete, as the status explains", nil
	case c.Edition() != "" && edition.Name != c.Edition():
		return name + " is being brought up to its definition", nil
	}
	return "", cmp.Or(failed, unread, err)
}

// noteLacks finds what may exist though the log does not know it, which must not be taken for extra.
func (v *verification) noteLacks(ctx context.Context, c *verify.Collection) error {
	for _, name := range v.cfg.Lineage(c.Name) {
		failing, err := v.store.Failing(ctx, name)
		if err != nil {
			return err
		}
		for _, f := range failing {
			for _, link := range f.Links {
				c.Failing = append(c.Failing, link.Identifiers...)
			}
		}
		last, err := v.store.Resync(ctx, name)
		if err != nil {
			return err
		} else if last.Lacks != "" {
			c.MayLack = name + " may lack it, as the status explains"
		}
	}
	if all, err := c.Log.Backlog(ctx, bridge.Position{}); err != nil {
		return err
	} else if all.Count == 0 && c.Compared {
		c.MayLack = "the log of " + c.Name + " is empty"
	}
	return nil
}

// awaitDelivery gives a store the time to get all that was logged up to a moment, for as long as it
// makes progress. An export has been made already.
func (v *verification) awaitDelivery(ctx context.Context, subscriber string, c *verify.Collection, asOf time.Time) (*state.Checkpoint, error) {
	var last [2]time.Time
	for moved := time.Now(); ; {
		checkpoint, err := v.store.Checkpoint(ctx, subscriber, c.Name)
		if err != nil || !c.Compared {
			return checkpoint, err
		}
		repair, failed := v.store.NextRepair(ctx, subscriber, c.Name)
		backlog, err := c.Log.Backlog(ctx, checkpoint.Position)
		if err := cmp.Or(failed, err); err != nil {
			return nil, err
		}
		if now := [2]time.Time{checkpoint.LastSuccess, checkpoint.Position.Logged}; now != last {
			last, moved = now, time.Now()
		}
		isLevel := checkpoint.Rewind == nil && (backlog.Count == 0 || backlog.Oldest.After(asOf))
		isStill := v.subscriber.Paused || time.Since(moved) > maxStandstill+v.subscriber.Batch.Wait
		switch {
		case repair != nil && (isStill || v.Dump != nil):
			return nil, fmt.Errorf("the repairs of an earlier verify have yet to be sent for %s", c.Name)
		case repair == nil && (isLevel || isStill || v.Dump != nil):
			return checkpoint, nil
		}
		v.Progress(verify.Progress{Phase: "waiting for the delivery of " + c.Name, Done: int(backlog.Count)})
		if err := retry.Sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

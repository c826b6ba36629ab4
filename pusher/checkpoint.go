package pusher

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

// refreshEvery is how often an idle pusher looks for a new owner or a request to rewind.
const refreshEvery = 2 * time.Second

// checkpoint is how far the subscriber has come, and this pusher's right to move that.
// If someone else has written it, its methods return worker.ErrReopen.
type checkpoint struct {
	*state.Checkpoint
	cfg      *Config
	store    *state.Store
	claim    worker.Claim
	receipts *receipts
	restore  bridge.Restore // the log's, when the checkpoint was taken

	made      time.Time // with its pusher
	refreshed time.Time
	accepted  time.Time // the last 2xx

	// unconfirmed is where the last request began, until the checkpoint is seen to be
	// still ours after it.
	unconfirmed *bridge.Position
	// sent is the furthest fragment in any request. It outlives a rollback of the store,
	// which takes the checkpoint back with the log.
	sent bridge.Position
}

func (c *checkpoint) load(ctx context.Context) (err error) {
	c.Checkpoint, err = c.read(ctx)
	return err
}

// read returns state.ErrTakenOver if the checkpoint has a new owner. A request cannot be
// recalled, so that owner is first asked to send again what our last one held.
func (c *checkpoint) read(ctx context.Context) (*state.Checkpoint, error) {
	stored, err := c.store.Checkpoint(ctx, c.cfg.Subscriber, c.cfg.Collection)
	if err != nil {
		return nil, err
	}
	if !c.claim.IsLost(stored.Owner) {
		c.unconfirmed = nil
		return stored, nil
	}
	if c.unconfirmed != nil {
		if err := c.store.Rewind(ctx, c.cfg.Subscriber, c.cfg.Collection, *c.unconfirmed); err != nil {
			return nil, err
		}
		c.unconfirmed = nil
	}
	return nil, state.ErrTakenOver
}

// take moves the checkpoint to where delivery must go on, and stores it with its new owner.
func (c *checkpoint) take(ctx context.Context, log *bridge.Log) (err error) {
	c.restore, err = log.LastRestore(ctx)
	if err != nil {
		return err
	}
	// A checkpoint that vanished under a running pusher does not mean "start now" again.
	c.AwaitsLoad = c.cfg.StartNow && (c.AwaitsLoad || c.Owner == "" && !c.claim.Held)
	if c.Owner == "" && !c.claim.Held && c.cfg.Edition != nil {
		c.AwaitsEdition = c.cfg.Edition() != ""
	}
	if c.Owner == "" || c.Rewind != nil {
		c.Run = rand.Text()
	}
	if len(c.cfg.SharesGraphWith) == 0 {
		c.Overlap = ""
	}
	known := []bridge.Position{c.sent}
	if c.Rewind != nil {
		known = append(known, *c.Rewind, c.Position)
		// It is going back, and has had the deletions up to here.
		if err := c.noteGaps(ctx, log); err != nil {
			return err
		}
		if c.Rewind.Sequence < c.Position.Sequence || c.AwaitsLoad {
			c.Position = *c.Rewind
		}
		if c.Rewind.Sequence < c.Ahead.Sequence {
			c.Ahead = *c.Rewind
		}
		c.Rewind, c.AwaitsLoad = nil, false
		c.cfg.Logger.Info("sending again", "after", c.Position.Sequence)
	}
	if c.AwaitsLoad && c.Owner == "" {
		c.Position, err = log.End(ctx)
		if c.mayPredateRestore() {
			c.Position = c.restore.At // it needs the changes that make up for the time since the backup
		}
		c.Skipped = c.Position.Sequence
		if err == nil {
			err = c.receipts.skipped(ctx, c.Position)
		}
	}
	c.AwaitsLoad = c.AwaitsLoad && c.cfg.AwaitLoad

	if err == nil {
		err = c.mendLoss(ctx, log, known)
	}
	if err == nil {
		err = c.noteGaps(ctx, log)
	}
	if err == nil {
		err = c.noteRestore(ctx, log)
	}
	if err != nil {
		return err
	}

	c.Owner, c.Skipped, c.accepted = c.claim.Owner, min(c.Skipped, c.Position.Sequence), c.LastSuccess
	if err := c.save(ctx); err != nil {
		return err
	}
	c.claim.Held = true
	return nil
}

// mendLoss acts on a log that lacks the checkpoint, or another position that it is known to have had.
//
// A log that was made again is sent from its beginning. One that was cut short is not: its older
// states and deletions would undo the newer ones, which only the subscriber may still have.
func (c *checkpoint) mendLoss(ctx context.Context, log *bridge.Log, known []bridge.Position) error {
	for _, p := range append(known, c.Position) {
		err := log.Require(ctx, p)
		switch {
		case !errors.Is(err, bridge.ErrLost):
		case p.Log != log.ID():
			c.cfg.Logger.Warn("sending the log from its beginning", "reason", err)
			c.Position, c.Horizon, c.Withheld, c.Joined = bridge.Position{Log: log.ID()}, 0, 0, 0
		case p == c.Position:
			c.cfg.Logger.Warn("the log has lost changes that were sent", "reason", err)
			before, err := log.Seek(ctx, p.Logged)
			if err != nil {
				return err
			}
			c.Position, c.Joined = before, min(c.Joined, before.Sequence)
		}
		if errors.Is(err, bridge.ErrLost) {
			c.Rebuilt, c.sent, c.Run = time.Now().UTC(), bridge.Position{}, rand.Text()
		} else if err != nil {
			return err
		}
	}
	return nil
}

// noteGaps finds out whether deletions have left the log while the subscriber was away. One
// that starts from the beginning needs none. It also notes those that must not be sent again.
func (c *checkpoint) noteGaps(ctx context.Context, log *bridge.Log) error {
	gaps, err := log.Gaps(ctx)
	if err != nil {
		return err
	}
	if horizon := gaps.Horizon; c.Position.Sequence > 0 && horizon.Sequence > max(c.Position.Sequence, c.Horizon) {
		c.Missed = horizon.Logged
		c.cfg.Logger.Warn("deletions left the log before the subscriber had them", "until", c.Missed)
	}
	c.Horizon = gaps.Horizon.Sequence
	if c.Position.Log == log.ID() {
		c.Withheld = max(c.Withheld, min(c.Position.Sequence, gaps.Damage.Sequence))
	}
	return nil
}

// startAt ends the wait for the first load.
func (c *checkpoint) startAt(ctx context.Context, p bridge.Position) error {
	if err := c.receipts.skipped(ctx, p); err != nil {
		return err
	}
	c.Position, c.Skipped, c.AwaitsLoad = p, p.Sequence, false
	return c.save(ctx)
}

// withholdDeletions ends the wait for an edition. What has left the log by now was never sent.
func (c *checkpoint) withholdDeletions(ctx context.Context, log *bridge.Log) error {
	end, err := log.End(ctx)
	if err == nil {
		err = c.receipts.skippedDeletions(ctx, end)
	}
	if err != nil {
		return err
	}
	c.Joined, c.AwaitsEdition = end.Sequence, false
	return c.save(ctx)
}

// sending notes a request that is about to be made.
func (c *checkpoint) sending(entries []*entry) {
	c.sendingAfter(entries[0].Position.Before())
	if last := entries[len(entries)-1].Position; last.Sequence > c.sent.Sequence {
		c.sent = last
	}
}

// sendingAfter notes from where a successor must send again, if the next request comes after its own.
func (c *checkpoint) sendingAfter(p bridge.Position) { c.unconfirmed = &p }

func (c *checkpoint) noteAccepted() { c.accepted = time.Now().UTC() }

// refreshSoon has the next refresh ask the store.
func (c *checkpoint) refreshSoon() { c.refreshed = time.Time{} }

// advance stores how far the subscriber has come.
func (c *checkpoint) advance(ctx context.Context, to bridge.Position) error {
	before := c.Position
	switch {
	case to.Sequence > c.reached().Sequence:
		c.reach(to)
	case c.accepted.After(c.LastSuccess):
	case c.unconfirmed != nil:
		c.refreshSoon()
		return c.refresh(ctx)
	default:
		return nil
	}
	if c.accepted.After(c.LastSuccess) {
		c.Trail = c.Trail.With(c.LastSuccess, before.Sequence, c.accepted)
	}
	c.LastSuccess = c.accepted
	return c.save(ctx)
}

func (c *checkpoint) save(ctx context.Context) error {
	err := c.store.SaveCheckpoint(ctx, c.cfg.Subscriber, c.cfg.Collection, c.Checkpoint)
	if errors.Is(err, bridge.ErrConflict) {
		return worker.ErrReopen
	} else if err == nil {
		c.refreshed, c.unconfirmed = time.Now(), nil
	}
	return err
}

// refresh compares the checkpoint with the stored one, unless that was done a moment ago.
func (c *checkpoint) refresh(ctx context.Context) error {
	if time.Since(c.refreshed) <= refreshEvery {
		return nil
	}
	stored, err := c.read(ctx)
	if err != nil {
		return err
	}
	c.refreshed = time.Now()
	if !stored.SameRevision(c.Checkpoint) {
		return worker.ErrReopen
	}
	return nil
}

func (c *checkpoint) confirmLastRequest(ctx context.Context) {
	for c.unconfirmed != nil {
		_, err := c.read(ctx)
		if c.unconfirmed != nil && retry.Sleep(ctx, time.Second) != nil {
			c.cfg.Logger.Warn("cannot tell whether the last request came after another replica's; if in doubt, run sdgate replay", "error", err)
			return
		}
	}
}

func (c *checkpoint) show(r *report) {
	r.Checkpoint, r.LastSuccess, r.Warning = c.reached().Sequence, c.accepted, c.Overlap
	r.held = c.restore.Held
	if !c.Rebuilt.IsZero() {
		r.Warning = "the log was found to be recreated or rolled back at " + c.Rebuilt.Format(time.RFC3339) +
			"; deletions that were lost with it cannot be rebuilt; sdgate replay ends this warning"
	} else if !c.Missed.IsZero() {
		r.Warning = "deletions from before " + c.Missed.Format(time.RFC3339) + " left the log while the subscriber was away, so it " +
			"may hold resources that are gone; empty it and run sdgate replay, which ends this warning"
	} else if !c.WentBack.IsZero() {
		r.Warning = "the store was restored from a backup of " + c.WentBack.Format(time.RFC3339) + ", so the subscriber may hold " +
			"resources that came after it and are gone; a verify that finds it equal ends this warning, and so does sdgate replay"
	}
	if c.cfg.Paused {
		r.State = Paused
	} else if c.AwaitsLoad {
		r.State = Waiting
	}
}

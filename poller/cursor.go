package poller

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/sdgate/sdgate/internal/fill"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

// sourceMemory is how long a source is trusted to remember a change. Ontopia keeps 24 hours.
const sourceMemory = 12 * time.Hour

// Reasons for a resync, beside a cursor that may have missed something.
const (
	firstLoad = "first load"
	asked     = "asked for"
	periodic  = "poll.resync"
)

// neverLoaded is why a log is incomplete for as long as its first snapshot is awaited.
const neverLoaded = "no snapshot has been loaded yet"

// cursor is how far the source has been read, and whether the log is complete up to there.
type cursor struct {
	*state.Cursor
	cfg   *Config
	job   *fill.Job
	saved state.Cursor
	goal  goal
	// listed is set once a walk has been made that cannot have missed an entry, or two that may.
	listed, listedOnce bool
	loaded             bool // the log has the mark of its first load; damage ends the session
	confirmed          bool // an operator has vouched for the log
}

// takeCursor fits a job's cursor to the source and the settings, and stores it with its new owner.
func takeCursor(ctx context.Context, cfg *Config, job *fill.Job, sourceID string) (*cursor, error) {
	c := &cursor{Cursor: job.Cursor, cfg: cfg, job: job}
	if err := c.startOverIfForeign(ctx, sourceID); err != nil {
		return nil, err
	}
	unwanted := !cfg.Snapshot && (c.Resync == firstLoad || c.Resync != asked && cfg.Resync == 0)
	if c.Resync != "" && unwanted {
		c.endResync()
	} else if c.Resync != "" {
		c.needResync(c.Resync)
	}
	err := job.Take(ctx)
	c.saved = *c.Cursor
	return c, err
}

// startOverIfForeign resets a cursor that belongs to another source or another log, or to a
// log that has lost something.
func (c *cursor) startOverIfForeign(ctx context.Context, sourceID string) error {
	loss, err := fill.FindLoss(ctx, c.job.Log, c.Cursor)
	reason := loss.Reason()
	switch {
	case err != nil:
		return err
	case reason != "":
		c.Snapshot = time.Time{} // whichever there is, is better than none
		c.LastPoll = time.Time{}
	case c.Source == sourceID:
		return nil
	case c.Source != "":
		reason = "the source has changed"
	}
	end, err := c.job.Log.End(ctx)
	if err != nil {
		return err
	}
	c.Source, c.Epoch, c.Position, c.Damage = sourceID, rand.Text(), end, loss.Recorded
	c.Time, c.Horizon, c.Direct = time.Time{}, time.Time{}, false
	c.Resync, c.LastResync = firstLoad, time.Now().UTC()
	if reason != "" {
		c.mayHaveMissed(reason)
		c.cfg.Logger.Warn("reading the source anew", "reason", reason)
	}
	return nil
}

// mayHaveMissed notes why the log may lack changes, and asks for a resync if one is allowed.
func (c *cursor) mayHaveMissed(reason string) {
	c.Incomplete = reason
	if c.cfg.mayResync() {
		c.needResync(reason)
	}
}

// compared takes in a snapshot that the log has been made equal to, but for what it lacks.
func (c *cursor) compared(taken time.Time, lacks, confirmed bool) {
	leavesGap := c.Incomplete != "" && !taken.IsZero() && taken.Before(c.Gap) || taken.Before(c.Horizon)
	// What a snapshot leaves out of a log that was lost, a client may still hold.
	leavesLoss := lacks && c.Snapshot.IsZero() && c.Incomplete != neverLoaded
	if !leavesGap && !leavesLoss || confirmed {
		c.Incomplete = ""
	}
	// The feed goes on from the snapshot, unless it is being read already.
	c.Time = cmp.Or(c.Time, taken)
	if !leavesLoss || c.Incomplete == "" {
		c.Snapshot = taken
	}
}

// notCompared takes in a resync that found no snapshot to compare with.
func (c *cursor) notCompared(confirmed bool) {
	if confirmed {
		c.Incomplete = "" // the operator knows
	}
}

// stopped takes in a snapshot that would have deleted too much.
func (c *cursor) stopped() {
	if c.Incomplete == neverLoaded {
		c.Incomplete += ", since a resync was stopped" // this reason outlasts the resync
	}
}

func (c *cursor) needResync(reason string) {
	c.Resync = reason
	if c.Incomplete == "" && c.Snapshot.IsZero() {
		c.Incomplete = neverLoaded
	}
}

func (c *cursor) endResync() {
	c.Resync = ""
	if c.Incomplete == neverLoaded {
		c.Incomplete = ""
	}
}

// since returns where a walk starts that must list all from a time on.
func (c *cursor) since(from time.Time) time.Time {
	start := windowStart(from, c.cfg.Overlap)
	if !start.IsZero() && start.Before(c.Horizon) {
		return c.Horizon
	}
	return start
}

// passHorizon takes in that the source has let the deletions before a time go. If the cursor had
// not come that far, the feed is read from its beginning, and only a snapshot can tell what is gone.
func (c *cursor) passHorizon(horizon time.Time) {
	c.Horizon = horizon
	if c.Time.Before(horizon.Truncate(time.Second)) && c.Snapshot.Before(horizon) {
		c.Time, c.goal = time.Time{}, goal{}
		c.mayHaveMissed("the source let deletions go before they were polled")
	}
}

// walked takes in a walk of the feed. oldestNew is the oldest entry that no earlier one listed.
func (c *cursor) walked(w *source.Walk, oldestNew time.Time) {
	if w.Err != nil {
		c.goal.walked = c.goal.walked || errors.Is(w.Err, source.ErrLoop)
		return
	}
	if !c.LastPoll.IsZero() && time.Since(c.LastPoll) > sourceMemory {
		c.Gap = later(c.Gap, w.Now.Add(-sourceMemory))
		c.mayHaveMissed("the source was not polled for over 12 hours, and may have forgotten changes")
	}
	if w.Skipped.After(c.Snapshot) && w.Skipped.After(c.Gap) {
		c.Gap = w.Skipped
		c.Incomplete = "the feed has more entries in one second than it lists at once, and no next link; run sdgate resync"
	}
	c.LastPoll, c.listed, c.listedOnce = time.Now().UTC(), c.listedOnce || w.Pages == 1, true
	// A clock that was set back dates changes before the window, where they modify nothing.
	if w.Pages > 0 || w.Now.Before(c.Time) {
		c.goal.update(w.Reach(c.Time), w.Pages, oldestNew, c.cfg.Overlap)
	}
}

// markLoaded marks the first load as complete, once a walk has come to an end.
func (c *cursor) markLoaded(ctx context.Context) error {
	if c.loaded || !c.goal.walked {
		return nil
	}
	c.loaded = true
	return c.job.MarkLoaded(ctx)
}

// isComplete reports whether the feed has been listed, and nothing else is known to be missing.
func (c *cursor) isComplete() bool {
	return (c.listed || c.goal.walked && c.confirmed) && c.Resync == "" && c.Incomplete == ""
}

// advance moves the cursor as far as the oldest unfinished entry allows, and stores it.
func (c *cursor) advance(ctx context.Context, unfinished *time.Time, direct bool) error {
	c.Time, c.Position, c.Direct = c.goal.allows(c.Time, unfinished), c.job.Writer.End(), direct

	// A poll that found nothing is worth a write only now and then.
	unchanged := *c.Cursor
	if c.LastPoll.Sub(c.saved.LastPoll) < time.Minute {
		unchanged.LastPoll = c.saved.LastPoll
	}
	if unchanged == c.saved {
		return nil
	}
	return c.save(ctx)
}

func (c *cursor) save(ctx context.Context) error {
	err := c.job.Save(ctx)
	c.saved = *c.Cursor
	return err
}

func (c *cursor) show(status *Status) {
	status.Cursor, status.LastPoll, status.Warning = c.Time, c.LastPoll, c.Warning()
}

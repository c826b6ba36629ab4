package poller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/reconcile"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/internal/worker"
)

// A walk for a snapshot's sake bears so many refusals in a row, each with a wait of at most so long.
const (
	maxRefusals  = 7
	maxLimitWait = 5 * time.Minute
)

// walker reads the fragments feed, and hands what it lists to the queue.
type walker struct {
	cfg    *Config
	source *source.Source
	status *worker.Shared[Status]

	unidentified map[bridge.Key]string // as in the last walk
}

// walk lists what has changed since the cursor. A source that is failing is given one thing to do at a time.
func (w *walker) walk(ctx context.Context, c *cursor, q *queue, isFailing bool) *source.Walk {
	prefetch := q.prefetch
	if isFailing {
		prefetch = nil
	}
	walk := w.walkFrom(ctx, c, c.Time, prefetch)
	c.walked(walk, q.addNew(walk))
	if walk.Pages > 0 {
		w.countUnidentified(walk.Unidentified)
	}
	return walk
}

// walkFrom lists what has changed since a time, as far as the source still knows.
func (w *walker) walkFrom(ctx context.Context, c *cursor, from time.Time, eachPage func(*source.Walk)) *source.Walk {
	walk := w.source.Walk(ctx, c.since(from), eachPage)
	if horizon := source.HorizonOf(walk.Err); horizon.After(c.Horizon) {
		c.passHorizon(horizon)
		if from.Before(horizon.Truncate(time.Second)) {
			from = time.Time{}
		}
		return w.source.Walk(ctx, c.since(from), eachPage)
	}
	return walk
}

// walkThroughLimit waits out a rate limit, for as long as the walk gets further. Giving up would
// cost the snapshot that has been downloaded, and the next try would meet the same limit.
func (w *walker) walkThroughLimit(ctx context.Context, c *cursor, from time.Time) *source.Walk {
	for refusals := 1; ; refusals++ {
		walk := w.walkFrom(ctx, c, from, nil)
		if walk.Advanced {
			refusals = 1
		}
		wait := max(source.AskedWait(walk.Err), snapshotBackoff.After(refusals))
		if !source.IsLimited(walk.Err) || refusals > maxRefusals || wait > maxLimitWait || retry.Sleep(ctx, wait) != nil {
			return walk
		}
	}
}

// listNewer has every resource fetched that may have changed since a snapshot was taken, and
// returns those. The feed decides them, and not the snapshot.
func (w *walker) listNewer(ctx context.Context, taken time.Time, c *cursor, q *queue) (reconcile.Newer, error) {
	newer := q.tasks.refetchNewer(taken)
	// Pages shift while they are read, so several are read twice.
	for range 2 {
		w.source.ForgetValidators()
		walk := w.walkThroughLimit(ctx, c, taken)
		w.source.ForgetValidators()
		// A first load has nothing to roll back, and a feed that loops would bar it for ever.
		if walk.Err != nil && (!errors.Is(walk.Err, source.ErrLoop) || q.writer.Resources() > 0) {
			return nil, fmt.Errorf("cannot tell what has changed since the snapshot: %w", walk.Err)
		}
		for _, l := range walk.Listings {
			newer.Add(l.Identifiers)
		}
		for _, change := range walk.Changes() {
			q.tasks.schedule(change, walk.Dates)
		}
		if walk.Pages == 1 {
			break
		}
	}
	return newer, nil
}

func (w *walker) countUnidentified(titles map[bridge.Key]string) {
	fresh, example := 0, ""
	for key, title := range titles {
		if _, reported := w.unidentified[key]; !reported {
			fresh, example = fresh+1, title
		}
	}
	w.unidentified = titles
	if fresh > 0 {
		w.cfg.Logger.Warn("skipped entries that have no identity", "count", fresh, "example", example)
		w.status.Update(func(status *Status) { status.Unidentified += fresh })
	}
}

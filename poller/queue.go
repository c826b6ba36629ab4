package poller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

// maxStale is how long a cache may serve an old copy before its fragment counts as failing.
const maxStale = 15 * time.Minute

var errStale = errors.New("a cache serves a copy from before the change; have it revalidate, or shorten the source's max-age")

// queue takes each listed change into the log, or stores it as failing.
type queue struct {
	cfg    *Config
	store  *state.Store
	log    *bridge.Log
	writer *bridge.Writer
	status *worker.Shared[Status]

	sourceID string
	tasks    taskSet
	handled  *handled
	fetchers *fetchers
}

// open shuts the last poller out of the log, reads what it left undone, and starts the fetchers.
func (q *queue) open(ctx context.Context, src *source.Source, c *state.Cursor) (err error) {
	q.sourceID, q.tasks = c.Source, newTaskSet()
	q.handled, err = loadHandled(ctx, q.store, q.log, q.cfg.Collection, c.Epoch)
	if err != nil {
		return err
	}
	if err := q.writer.Fence(ctx); err != nil {
		return err
	}
	if err := q.loadFailing(ctx); err != nil {
		return err
	}
	q.fetchers = startFetchers(ctx, src, q.log, q.cfg.Concurrency)
	return nil
}

func (q *queue) close() { q.fetchers.stop() }

func (q *queue) anyUnfetched() bool { return q.tasks.anyUnfetched() }

func (q *queue) anyFailing() bool { return len(q.tasks.failing()) > 0 }

func (q *queue) dueBy(latest time.Time) time.Time { return q.tasks.dueBy(latest) }

func (q *queue) retryNow() { q.tasks.retryNow() }

// commit stores which entries are handled, and returns the date of the oldest that the cursor may not pass, or nil.
func (q *queue) commit(ctx context.Context) (oldest *time.Time, err error) {
	return q.tasks.oldestUnfinished(), q.handled.flush(ctx, q.writer.End())
}

// addNew makes a task of each resource with a new entry, and returns the oldest such entry's date.
func (q *queue) addNew(w *source.Walk) (oldest time.Time) {
	q.tasks.walks++
	listed := make(map[bridge.Key]bool, len(w.Listings))
	changes := w.Changes()
	underWay := q.tasks.keepRightGuesses(changes)
	for _, c := range changes {
		known := q.tasks.find(c.Links)
		c.Entries = slices.DeleteFunc(c.Entries, func(e source.Entry) bool {
			listed[e.Key] = true
			return q.handled.entries[e.Key] || known != nil && known.entries.has(e.Key) && !underWay[c]
		})
		if len(c.Entries) > 0 && !underWay[c] {
			q.tasks.schedule(c, w.Dates)
		}
		for _, e := range c.Entries {
			if oldest.IsZero() || !e.Updated.IsZero() && e.Updated.Before(oldest) {
				oldest = e.Updated
			}
		}
	}
	q.tasks.forgetReused(changes)
	if w.Err == nil && w.Pages > 0 {
		q.handled.keepOnly(listed)
	}
	return oldest
}

// fetch fetches the tasks that are due and logs the results. Once the next walk is due it
// leaves slow fetches and retries to a later round, so that they hold up no other change.
// It returns early, with the cause, if the source turns out to be down.
func (q *queue) fetch(ctx context.Context, p pace) (outage, err error) {
	if err := q.storeOutdated(ctx); err != nil {
		return nil, err
	}
	f := q.fetchers
	f.breaker.reset()
	fresh, retries := q.tasks.due(time.Now())
	if p.isBackingOff() && p.failure != nil {
		retries = nil // fetch only what the failed walk listed before it failed
	}
	// Fetches get a moment even if the walk took all of the interval.
	deadline := time.NewTimer(max(time.Until(p.nextWalk), min(q.cfg.Interval, time.Second)))
	defer deadline.Stop()
	recheck := time.NewTicker(250 * time.Millisecond)
	defer recheck.Stop()

	for overdue := false; ; {
		outage := f.breaker.cause()
		if outage != nil {
			fresh, retries = nil, nil
		}
		fresh, retries = f.start(fresh), f.start(retries)
		if f.busy == 0 || overdue && len(fresh) == 0 && len(f.jobs) == 0 && len(f.results) == 0 {
			return outage, nil
		}
		select {
		case r := <-f.results:
			results := f.gather(r)
			fresh = f.start(fresh) // the fetchers go on while these are synced
			if err := q.record(ctx, results); err != nil {
				return nil, err
			}
		case <-deadline.C:
			overdue, retries = true, nil
		case <-recheck.C:
			if !overdue && len(fresh) == 0 && !p.isBackingOff() {
				fresh, retries = q.tasks.due(time.Now())
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// record logs the fetched fragments, and only then counts their tasks as done.
func (q *queue) record(ctx context.Context, results []result) error {
	results = slices.DeleteFunc(results, func(r result) bool { return !q.tasks.all[r.task] || errors.Is(r.err, errNotTried) })
	var fragments []*bridge.Fragment
	for _, r := range results {
		// A deletion from a link that has since been replaced may be of an earlier resource.
		if r.err == nil && (!r.fragment.Deleted || r.version == r.task.version) && !r.isStale() {
			if err := q.noteShown(ctx, r); err != nil {
				return err
			}
			sdshare.ResolveDeletion(r.fragment, q.writer.Holds)
			if err := cmp.Or(q.renewIdentifiers(ctx, r.task, r.fragment), q.settleFormer(ctx, r.task, r.fragment)); err != nil {
				return err
			}
			fragments = append(fragments, r.fragment)
		}
	}
	logged, err := q.writer.Append(ctx, fragments)
	if err != nil {
		return err
	}
	for _, r := range results {
		switch {
		case r.version != r.task.version: // listed again meanwhile, and so due again
		case r.err != nil:
			err = q.fail(ctx, r.task, r.err)
		default:
			err = q.succeed(ctx, r)
		}
		if err != nil {
			return err
		}
	}
	q.countLogged(logged)
	if time.Since(q.handled.flushed) < time.Second {
		return nil
	}
	q.status.Update(q.show)
	return q.handled.flush(ctx, q.writer.End())
}

// isStale reports whether a result is a copy from well before its change, or a deletion that may be
// one. It may be older than what a snapshot has logged, so it is not logged.
func (r *result) isStale() bool {
	before := r.task.dated.Add(-source.SettleAfter)
	return r.from.Predates(before) || r.fragment.Deleted && r.from.MayPredate(before)
}

// noteShown notes whether a result differs from the log, if that bears on fetching it again.
func (q *queue) noteShown(ctx context.Context, r result) error {
	t := r.task
	if t.shown || !r.from.IsSilent() {
		return nil
	}
	logged, err := q.log.Get(ctx, r.fragment.Key())
	t.shown = logged == nil || logged.Digest != r.fragment.Digest
	return err
}

func (q *queue) succeed(ctx context.Context, r result) error {
	t := r.task
	if r.from.Predates(t.dated) && r.isStale() && time.Since(t.changed) > maxStale {
		return q.fail(ctx, t, errStale)
	}
	if t.failures > 0 {
		q.cfg.Logger.Info("fragment recovered", "resource", t.resource())
	}
	t.failures, t.reason, t.fetched = 0, "", t.fetched || !r.isStale()
	t.rechecks++
	t.due = r.from.Recheck(later(t.changed, t.final), t.shown, t.rechecks)
	if r.started.Before(t.final) {
		t.due = t.final
	}
	if !t.due.IsZero() {
		return nil
	}
	return q.finish(ctx, t)
}

func (q *queue) finish(ctx context.Context, t *task) error {
	q.handled.add(t.release())
	q.tasks.remove(t)
	return q.removeRecords(ctx, t.records...)
}

func (q *queue) countLogged(n int) {
	q.status.Update(func(status *Status) {
		status.Logged, status.Resources, status.Waiting = status.Logged+n, q.writer.Resources(), len(q.tasks.all)
		status.Log = q.writer.Summary()
	})
}

func (q *queue) show(status *Status) {
	failing := q.tasks.failing()
	status.Resources, status.Waiting, status.FailingCount, status.Failing = q.writer.Resources(), len(q.tasks.all), len(failing), nil
	status.Log = q.writer.Summary()
	for _, t := range failing[:min(len(failing), maxShown)] {
		f := Failing{Resource: t.resource(), Reason: t.reason, NextRetry: t.due.UTC()}
		if len(t.records) > 0 {
			f.Since = t.records[0].Since
		}
		status.Failing = append(status.Failing, f)
	}
}

package poller

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sdgate/sdgate/internal/fill"
	"github.com/sdgate/sdgate/internal/reconcile"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

// buildingGrace is how long a first load waits for its snapshot before the feed is read meanwhile.
const buildingGrace = 15 * time.Second

var snapshotBackoff = retry.Backoff{First: time.Second, Last: 15 * time.Minute}

// resync brings the log in line with the source's newest snapshot.
type resync struct {
	cfg     *Config
	job     *fill.Job
	status  *worker.Shared[Status]
	attempt *attempt

	walker *walker
	cursor *cursor
	queue  *queue
}

// attempt is the resync that is under way, over as many tries as it takes.
type attempt struct {
	began, due time.Time
	tries      int
	building   *source.Offer // answered 202, and is asked for again
	confirmed  bool          // it may delete more than MaxDelete

	// The phase in which the last try ended, and when progress was last logged.
	ended  Phase
	logged time.Time
}

func (r *resync) request(ctx context.Context, confirmed bool) error {
	*r.attempt = attempt{confirmed: confirmed}
	r.cursor.confirmed = r.cursor.confirmed || confirmed
	r.cursor.needResync(asked)
	return r.cursor.save(ctx)
}

func (r *resync) retryNow() { r.attempt.due = time.Time{} }

func (r *resync) isDue(now time.Time) bool { return r.dueBy(now).Before(now) }

// isAwaited reports whether the source is building a snapshot.
func (r *resync) isAwaited() bool { return r.attempt.building != nil }

// dueBy returns when the next try is due, or latest if that is sooner.
func (r *resync) dueBy(latest time.Time) time.Time {
	due := r.attempt.due
	if r.cursor.Resync == "" {
		due = r.cursor.LastResync.Add(r.cfg.Resync)
	}
	if (r.cursor.Resync != "" || r.cfg.Resync > 0) && due.Before(latest) {
		return due
	}
	return latest
}

// holdsFeed reports whether a first load is worth waiting for, and until when.
func (r *resync) holdsFeed() (until time.Time, holds bool) {
	a := r.attempt
	return a.due, a.ended == Building && r.cursor.Time.IsZero() && a.due.Sub(a.began) < buildingGrace
}

// try returns only errors of the store. After any other, a further try is due later.
func (r *resync) try(ctx context.Context) (done bool, err error) {
	c, start := r.cursor, time.Now()
	c.needResync(cmp.Or(c.Resync, periodic))
	if *c.Cursor != c.saved {
		if err := c.save(ctx); err != nil {
			return false, err
		}
	}
	r.attempt.began, r.attempt.logged = cmp.Or(r.attempt.began, start), start
	result, err := r.compareNewest(ctx)
	if failure, ok := errors.AsType[reconcile.DocumentError](err); ok && ctx.Err() == nil {
		r.postpone(failure, time.Since(start))
		return false, nil
	} else if err != nil {
		return false, err
	}

	c.LastResync = time.Now().UTC()
	if result != nil {
		result.Finished = c.LastResync
		if last := r.status.Get().LastResync; last != nil && (result.Stopped != "" || result.Resources+result.Deleted == 0) {
			result.Lacks = cmp.Or(result.Lacks, last.Lacks) // nothing was compared
		}
		if err := r.job.SaveResult(ctx, result); err != nil {
			return false, err
		}
		r.logResult(result)
	}
	c.endResync()
	*r.attempt = attempt{}
	r.status.Update(func(status *Status) {
		status.Snapshot, status.LastResync = Progress{}, cmp.Or(result, status.LastResync)
	})
	return true, nil
}

// compareNewest returns no result for a first load from a source that has no snapshot.
func (r *resync) compareNewest(ctx context.Context) (result *state.Resync, err error) {
	c, offer := r.cursor, r.attempt.building
	r.attempt.building = nil
	if offer == nil {
		offer, err = r.walker.source.NewestSnapshot(ctx)
	}
	switch {
	case err != nil:
		return nil, reconcile.DocumentError{Err: err}
	case offer == nil && c.Resync == firstLoad:
		return nil, nil
	case offer == nil:
		c.notCompared(r.attempt.confirmed)
		return &state.Resync{Notes: []string{"the source offers no snapshot"}}, nil
	case !offer.Taken.IsZero() && offer.Taken.Before(c.Snapshot):
		c.notCompared(r.attempt.confirmed)
		return &state.Resync{Snapshot: offer.Taken, Notes: []string{"the newest snapshot is older than one that was loaded before"}}, nil
	}

	snapshot := &sdshare.Snapshot{Dir: r.cfg.ScratchDir, Prefix: offer.Prefix, MaxBody: int(r.job.Log.MaxBody())}
	defer snapshot.Close()
	document := reconcile.Document{Snapshot: snapshot, Date: offer.Taken}
	opts, err := r.download(ctx, offer, &document)
	if err != nil {
		return nil, reconcile.DocumentError{Err: err}
	}
	document.Date = offer.Taken // a cache may have made it earlier
	result, err = reconcile.Apply(ctx, r.job.Log, r.job.Writer, document, opts)
	switch {
	case err != nil:
	case result.Stopped == "":
		c.compared(offer.Taken, result.Lacks != "", r.attempt.confirmed)
	default:
		c.stopped()
	}
	return result, err
}

// download reads a snapshot into a document, and finds out what that may not change.
func (r *resync) download(ctx context.Context, offer *source.Offer, into *reconcile.Document) (opts reconcile.Options, err error) {
	opts = reconcile.Options{
		Guard:     reconcile.Guard{Noun: "snapshot", Advice: reconcile.ResyncAdvice(r.cfg.Collection), MaxDelete: r.cfg.MaxDelete, Confirmed: r.attempt.confirmed},
		Comparing: func(done, total int) { r.progress(Comparing, int64(done), int64(total)) },
		Logging: func(done, total, logged int) {
			r.queue.countLogged(logged)
			r.progress(Logging, int64(done), int64(total))
		},
	}
	opts.Unframed, err = r.walker.source.Download(ctx, offer, into.Snapshot, func(read, total int64) { r.progress(Downloading, read, total) })
	if source.IsBuilding(err) {
		r.attempt.building = offer
	}
	if err == nil {
		r.progress(Splitting, 0, 0)
		into.Resources, err = into.Sort(ctx)
	}
	if err == nil {
		opts.Newer, err = r.walker.listNewer(ctx, offer.Taken, r.cursor, r.queue)
	}
	return opts, err
}

// postpone lets changes flow until the next try.
func (r *resync) postpone(cause error, took time.Duration) {
	a := r.attempt
	a.tries++
	progress, wait := Progress{Phase: Building}, source.BuildingBackoff.After(a.tries)
	if !source.IsBuilding(cause) {
		progress, wait = Progress{Phase: Failed, Error: cause.Error()}, max(snapshotBackoff.After(a.tries), 2*took)
	}
	switch progress.Phase {
	case a.ended:
	case Failed:
		r.cfg.Logger.Warn("cannot load the snapshot; the feed is read meanwhile", "error", cause)
	default:
		r.cfg.Logger.Info("waiting for the source to build its snapshot")
	}
	a.ended, a.due = progress.Phase, time.Now().Add(max(wait, source.AskedWait(cause)))
	progress.Reason, progress.NextRetry = r.cursor.Resync, a.due.UTC()
	r.status.Update(func(status *Status) { status.Snapshot = progress })
}

func (r *resync) logResult(result *state.Resync) {
	if result.Stopped != "" {
		r.cfg.Logger.Error("resync stopped", "error", result.Stopped)
		return
	}
	r.cfg.Logger.Info("resync finished", "reason", r.cursor.Resync, "resources", result.Resources, "changed", result.Changed, "deleted", result.Deleted)
	if len(result.Notes) > 0 {
		r.cfg.Logger.Warn("the resync left something out; the status lists all", "first", result.Notes[0])
	}
}

// progress shows how far a snapshot has come: at once in the status, and now and then in the log.
func (r *resync) progress(phase Phase, done, total int64) {
	r.status.Update(func(status *Status) {
		// A try that may fail like the last one does not make the collection look well.
		status.Snapshot = Progress{Reason: r.cursor.Resync, Phase: phase, Done: done, Total: total, Error: status.Snapshot.Error}
	})
	if time.Since(r.attempt.logged) > 5*time.Second {
		r.attempt.logged = time.Now()
		r.cfg.Logger.Info("loading the snapshot", "phase", phase, "done", done, "total", total)
	}
}

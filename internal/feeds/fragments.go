package feeds

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/sdshare"
)

const pageSize = 500

// fragmentsFeed lists the log from since on, oldest first. A page starts after a position,
// and a resource that changes moves to the log's end, so a walk leaves nothing behind its last date.
func (q *request) fragmentsFeed() error {
	walk, err := parseQuery(q.r.URL.RawQuery)
	if err != nil {
		http.Error(q.w, err.Error(), http.StatusBadRequest)
		return nil
	}
	q.sealFor(&walk)
	end, err := q.log.End(q.ctx)
	if err != nil {
		return err
	}
	if gone, err := q.refusePastHorizon(walk); gone || err != nil {
		return err
	}
	if !acceptsFeed(q.w, q.r) || !isModified(q.w, q.r, token(end)) {
		return nil
	}
	if walk.after.Log == "" {
		walk.began = end.Sequence
	}
	feed := newFeed(q.r, q.log.ID()+":fragments", "Changes to "+q.name, dateOf(end))
	if err := q.fillPage(feed, walk, end); err != nil {
		return err
	}
	// The horizon may have moved while the page was read.
	if gone, err := q.refusePastHorizon(walk); gone || err != nil {
		return err
	}
	if feed.Prefix == "" {
		recent, err := q.log.Recent(q.ctx, end)
		if err != nil {
			return err
		} else if recent != nil {
			feed.Prefix = recent.Prefix
		}
	}
	writeFeed(q.w, feed)
	return nil
}

// sealFor seals the log at a walk's start, and once more near its end. If every page waited, a walk
// of a busy log would never end.
func (q *request) sealFor(w *walk) {
	if w.after.Log != "" {
		if ahead, err := q.log.Backlog(q.ctx, w.after); w.sealed || err != nil || ahead.Count > pageSize {
			return
		}
		w.sealed = true
	}
	q.seal()
}

// refusePastHorizon answers a client that may have missed deletions, and reports whether it did.
func (q *request) refusePastHorizon(w walk) (bool, error) {
	gaps, err := q.log.Gaps(q.ctx)
	if err != nil || !w.mayMiss(gaps.Horizon) {
		return false, err
	}
	horizon := gaps.Horizon.Logged.Format(time.RFC3339Nano)
	q.w.Header().Del("ETag")
	q.w.Header().Set(sdshare.HorizonHeader, horizon)
	http.Error(q.w, "deletions from before "+horizon+" are no longer listed; load the snapshot again, and go on from its date", http.StatusGone)
	return true, nil
}

// fillPage is over before the page is sent, so that a slow client holds up no other.
func (q *request) fillPage(feed *sdshare.Feed, w walk, end bridge.Position) error {
	if err := q.pages.Acquire(q.ctx, 1); err != nil {
		return err
	}
	defer q.pages.Release(1)
	if err := q.findStart(&w); err != nil {
		return err
	}
	reader := q.log.Headers(w.after)
	defer reader.Close()
	for n := 0; ; n++ {
		f, err := reader.Next(q.ctx, 0)
		if f == nil || !f.Position.Logged.Before(openSecond(end)) {
			return err
		}
		// A page has one prefix.
		if n == pageSize || n > 0 && f.Prefix != feed.Prefix {
			feed.Next = w.nextLink()
			return nil
		}
		f.Former = slices.DeleteFunc(f.Former, func(former fragment.Former) bool { return former.Until <= w.synced })
		feed.AddChange(f, q.fragmentLinks(f))
		feed.Prefix, w.after = f.Prefix, f.Position
	}
}

// findStart starts the walk again if its position is not part of the log any more.
func (q *request) findStart(w *walk) (err error) {
	if w.after.Log != "" {
		if err := q.log.Verify(q.ctx, w.after); !errors.Is(err, bridge.ErrLost) {
			return err
		}
	}
	w.after = bridge.Position{}
	if !w.since.IsZero() {
		w.after, err = q.log.Seek(q.ctx, w.since)
	}
	w.synced = w.after.Sequence
	return err
}

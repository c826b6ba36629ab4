package poller

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/source"
)

// list walks the feed from the cursor, and makes a task of each resource with a new entry.
func (s *session) list(ctx context.Context) *source.Walk {
	w := s.source.Walk(ctx, windowStart(s.cursor.Time, s.cfg.Overlap))
	listed, oldestNew := make(map[bridge.Key]bool, len(w.Listings)), time.Time{}
	for _, c := range w.Changes() {
		known := s.tasks.find(c.Links)
		c.Entries = slices.DeleteFunc(c.Entries, func(e source.Entry) bool {
			listed[e.Key] = true
			return s.handled.entries[e.Key] || known != nil && known.entries[e.Key]
		})
		if len(c.Entries) == 0 {
			continue
		}
		s.schedule(c, w.Dates)
		for _, e := range c.Entries {
			if oldestNew.IsZero() || !e.Updated.IsZero() && e.Updated.Before(oldestNew) {
				oldestNew = e.Updated
			}
		}
	}
	s.reportUnidentified(w)

	if errors.Is(w.Err, source.ErrLoop) {
		s.goal.walked = true
	}
	if w.Err != nil {
		return w
	}
	if last := s.cursor.LastPoll; !last.IsZero() && time.Since(last) > forgetful {
		s.mayHaveMissed("the source was not polled for over 12 hours, and may have forgotten changes")
	}
	s.cursor.LastPoll = time.Now().UTC()
	if w.Pages > 0 {
		s.handled.keepOnly(listed)
	}
	// A clock that was set back dates changes before the window, where they modify nothing.
	if w.Pages > 0 || w.Now.Before(s.cursor.Time) {
		s.goal.update(w.Reach(s.cursor.Time), w.Pages, oldestNew, s.cfg.Overlap)
	}
	return w
}

func (s *session) reportUnidentified(w *source.Walk) {
	if w.Pages == 0 {
		return
	}
	fresh, example := 0, ""
	for key, title := range w.Unidentified {
		if _, reported := s.unidentified[key]; !reported {
			fresh, example = fresh+1, title
		}
	}
	s.unidentified = w.Unidentified
	if fresh > 0 {
		s.cfg.Logger.Warn("skipped entries that have no identity", "count", fresh, "example", example)
		s.update(func(status *Status) { status.Unidentified += fresh })
	}
}

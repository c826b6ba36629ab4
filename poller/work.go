package poller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

// work fetches the tasks that are due and logs the results. Once the next walk is due it
// leaves slow fetches and retries to a later round, so that they hold up no other change.
// It returns early, with the cause, if the source turns out to be down.
func (s *session) work(ctx context.Context, nextWalk time.Time) (outage, err error) {
	f := s.fetchers
	f.breaker.reset()
	fresh, retries := s.tasks.due(time.Now())
	if s.failures > 0 && s.trouble != nil {
		retries = nil // fetch only what the failed walk listed before it failed
	}
	// Fetches get a moment even if the walk took all of the interval.
	patience := time.NewTimer(max(time.Until(nextWalk), min(s.cfg.Interval, time.Second)))
	defer patience.Stop()
	look := time.NewTicker(250 * time.Millisecond)
	defer look.Stop()

	for overdue := false; ; {
		if outage = f.breaker.cause(); outage != nil {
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
			if err := s.record(ctx, results); err != nil {
				return nil, err
			}
		case <-patience.C:
			overdue, retries = true, nil
		case <-look.C:
			if !overdue && len(fresh) == 0 && s.failures == 0 {
				fresh, retries = s.tasks.due(time.Now())
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// record logs the fetched fragments, and only then counts their tasks as done.
func (s *session) record(ctx context.Context, results []result) error {
	results = slices.DeleteFunc(results, func(r result) bool { return !s.tasks.all[r.task] || errors.Is(r.err, errNotTried) })
	var fragments []*bridge.Fragment
	for _, r := range results {
		// A deletion from a link that has since been replaced may be of an earlier resource.
		if r.err == nil && (!r.fragment.Deleted || r.version == r.task.version) {
			sdshare.ResolveDeletion(r.fragment, s.writer.Holds)
			fragments = append(fragments, r.fragment)
		}
	}
	logged, err := s.writer.Append(ctx, fragments)
	if err != nil {
		return err
	}
	for _, r := range results {
		if r.version != r.task.version {
			continue // listed again meanwhile, and so due again
		}
		if r.err != nil {
			err = s.fail(ctx, r.task, r.err)
		} else {
			err = s.succeed(ctx, r.task, r.started)
		}
		if err != nil {
			return err
		}
	}
	s.countLogged(logged)
	if time.Since(s.handled.flushed) < time.Second {
		return nil
	}
	s.publish()
	return s.handled.flush(ctx, s)
}

func (s *session) succeed(ctx context.Context, t *task, started time.Time) error {
	if t.failures > 0 {
		s.cfg.Logger.Info("fragment recovered", "resource", t.links[0].Identifiers[0].IRI)
	}
	t.failures, t.reason, t.fetched = 0, "", true
	if started.Before(t.final) {
		t.due = t.final
		return nil
	}
	return s.finish(ctx, t)
}

func (s *session) finish(ctx context.Context, t *task) error {
	s.handled.add(t.release())
	s.tasks.remove(t)
	return s.removeRecords(ctx, t.records)
}

// fail stores the task, which lets the cursor pass it.
func (s *session) fail(ctx context.Context, t *task, cause error) error {
	if t.failures == 0 {
		s.cfg.Logger.Warn("fragment is failing", "resource", t.links[0].Identifiers[0].IRI, "error", cause)
	}
	t.failures++
	t.due = time.Now().Add(max(fragmentBackoff.After(t.failures), source.AskedWait(cause)))
	t.reason = fmt.Sprintf("%.1000s", cause)
	if t.stored {
		return nil
	}
	record := &state.Failing{Key: bridge.KeyOf(t.links[0].Identifiers), Source: s.cursor.Source, Reason: t.reason, Since: time.Now().UTC()}
	if len(t.records) > 0 {
		record.Since = t.records[0].Since
	}
	if record.Links = t.links; !s.fits(record) {
		return nil // it holds the cursor instead
	}
	if err := s.store.SaveFailing(ctx, s.cfg.Collection, record); err != nil {
		return err
	}
	earlier := t.records
	t.records, t.stored = []*state.Failing{record}, true
	s.handled.add(t.release())
	return s.removeRecords(ctx, earlier)
}

// fits reports whether a record is sure to fit in one message, even with all of it escaped.
func (s *session) fits(record *state.Failing) bool {
	size := len(record.Reason)
	for _, l := range record.Links {
		size += len(l.URL) + len(l.MediaType) + len(l.Prefix)
		for _, id := range l.Identifiers {
			size += len(id.IRI) + 8
		}
	}
	return int64(6*size) < s.log.MaxBody()
}

func (s *session) removeRecords(ctx context.Context, records []*state.Failing) error {
	for _, record := range records {
		if err := s.store.RemoveFailing(ctx, s.cfg.Collection, record); err != nil {
			return err
		}
	}
	return nil
}

package poller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

var fragmentBackoff = retry.Backoff{First: time.Second, Last: 5 * time.Minute}

// loadFailing makes a task of each fragment that was failing, and drops another source's.
func (q *queue) loadFailing(ctx context.Context) error {
	records, err := q.store.Failing(ctx, q.cfg.Collection)
	if err != nil {
		return err
	}
	// Of two records about one topic, the newer must come last.
	slices.SortFunc(records, func(a, b *state.Failing) int { return dateOf(a).Compare(dateOf(b)) })
	var foreign []*state.Failing
	for _, record := range records {
		if record.Source != q.sourceID || len(record.Links) == 0 {
			foreign = append(foreign, record)
			continue
		}
		t := q.tasks.add(record.Links)
		q.tasks.inherit(t, record.Earlier)
		t.records, t.reason, t.failures, t.stored = append(t.records, record), record.Reason, 1, true
		t.changed, t.final = time.Now(), time.Now().Add(source.SettleAfter)
	}
	return q.removeRecords(ctx, foreign...)
}

func dateOf(record *state.Failing) time.Time {
	if len(record.Links) == 0 {
		return time.Time{}
	}
	return record.Links[0].Updated
}

// fail stores the task, which lets the cursor pass it.
func (q *queue) fail(ctx context.Context, t *task, cause error) error {
	if t.failures == 0 {
		q.cfg.Logger.Warn("fragment is failing", "resource", t.resource(), "error", cause)
	}
	t.failures++
	t.due = time.Now().Add(max(fragmentBackoff.After(t.failures), source.AskedWait(cause)))
	t.reason = fmt.Sprintf("%.1000s", cause)
	return q.storeFailing(ctx, t)
}

// storeOutdated comes before the cursor may pass the entry that shows a record to be outdated.
func (q *queue) storeOutdated(ctx context.Context) error {
	for t := range q.tasks.all {
		if t.outdated {
			if err := q.storeFailing(ctx, t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (q *queue) storeFailing(ctx context.Context, t *task) error {
	record := &state.Failing{Key: bridge.KeyOf(t.links[0].Identifiers), Source: q.sourceID, Links: t.links, Earlier: t.earlierLinks(), Reason: t.reason, Since: time.Now().UTC()}
	if len(t.records) > 0 {
		record.Since = t.records[0].Since
	}
	if t.stored || mostBytes(record) >= q.log.MaxBody() {
		return nil // one that cannot be stored holds the cursor instead
	}
	if err := q.store.SaveFailing(ctx, q.cfg.Collection, record); err != nil {
		return err
	}
	earlier := t.records
	t.records, t.stored, t.outdated = []*state.Failing{record}, true, false
	q.handled.add(t.release())
	return q.removeRecords(ctx, earlier...)
}

// mostBytes returns the size of a record with all of its text escaped.
func mostBytes(record *state.Failing) int64 {
	size := len(record.Reason)
	for _, l := range slices.Concat(record.Links, record.Earlier) {
		size += len(l.URL) + len(l.MediaType) + len(l.Prefix)
		for _, id := range l.Identifiers {
			size += len(id.IRI) + 8
		}
	}
	return int64(6 * size)
}

func (q *queue) giveUp(ctx context.Context, resource string) error {
	for _, t := range q.tasks.failing() {
		if t.resource() != resource {
			continue
		}
		if err := q.finish(ctx, t); err != nil {
			return err
		}
		q.cfg.Logger.Warn("gave up on a failing fragment, as asked", "resource", resource, "error", t.reason)
	}
	return nil
}

func (q *queue) removeRecords(ctx context.Context, records ...*state.Failing) error {
	for _, record := range records {
		if err := q.store.RemoveFailing(ctx, q.cfg.Collection, record); err != nil {
			return err
		}
	}
	return nil
}

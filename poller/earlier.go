package poller

import (
	"context"
	"slices"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

// A topic may gain one identifier and lose another before it is fetched. Its new state then shares
// none with the one in the log, and only its earlier entries tie the two together.

// inherit has a task answer for the earlier entries of its topic, and for the tasks that they made.
func (ts *taskSet) inherit(t *task, earlier []state.Link) {
	for _, link := range earlier {
		for _, id := range link.Identifiers {
			if other := ts.byID[id.Key()]; other != nil && other != t && source.LeadsTo(other.links[0], link) {
				ts.merge(other, t)
			}
		}
		t.remember(link)
	}
}

// remember keeps an entry for the sake of the identifiers that the topic has dropped since.
func (t *task) remember(link state.Link) {
	link.Identifiers = slices.DeleteFunc(slices.Clone(link.Identifiers), func(id bridge.Identifier) bool {
		names := func(l state.Link) bool { return slices.Contains(l.Identifiers, id) && !l.Updated.Before(link.Updated) }
		return names(t.links[0]) || slices.ContainsFunc(t.earlier, names)
	})
	if len(link.Identifiers) > 0 && link.Updated.Before(t.links[0].Updated) {
		t.earlier = append(t.earlier, link)
	}
}

// settleFormer decides which other resources in the log a fragment replaces. Fetches overtake each
// other, so it spares one that may have taken a former identifier since that was listed.
func (q *queue) settleFormer(ctx context.Context, t *task, f *bridge.Fragment) error {
	listed := f.Former
	f.Former = nil
	for _, former := range listed {
		holder, err := q.log.Find(ctx, former.Identifier)
		if err != nil {
			return err
		}
		if q.tasks.byID[former.Key()] == nil && (holder == nil || holder.Updated.Before(f.Updated)) {
			f.Former = append(f.Former, former)
		}
	}
	for _, link := range t.earlier {
		for _, id := range link.Identifiers {
			holder, err := q.log.Find(ctx, id)
			if err != nil {
				return err
			}
			if q.tasks.byID[id.Key()] == nil && holder != nil && !holder.Deleted && !holder.Updated.After(link.Updated) {
				f.Former = append(f.Former, fragment.Former{Identifier: id})
			}
		}
	}
	return nil
}

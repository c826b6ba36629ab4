package poller

import (
	"context"
	"maps"
	"slices"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

// A topic may gain one identifier and lose another before it is fetched. Its new state then shares
// none with the one in the log, and only its earlier entries tie the two together.

// inherit has a task answer for the earlier entries of its topic, and for the tasks that they made.
func (ts *taskSet) inherit(t *task, earlier []state.Link) {
	for ; len(earlier) > 0; earlier = earlier[1:] {
		link := earlier[0]
		for _, id := range link.Identifiers {
			if other := ts.byID[id.Key()]; other != nil && other != t && source.LeadsTo(other.links[0], link) {
				earlier = append(earlier, ts.merge(other, t)...)
			}
		}
		ts.remember(t, link)
	}
}

// remember keeps an entry of a topic for the sake of the identifiers that it has dropped since.
func (ts *taskSet) remember(t *task, link state.Link) {
	for _, id := range link.Identifiers {
		key := id.Key()
		if ts.byID[key] != nil || !link.Updated.Before(t.links[0].Updated) || link.Updated.Before(t.earlier[key].Updated) {
			continue
		}
		ts.forget(key)
		if t.earlier == nil {
			t.earlier = map[bridge.Key]state.Link{}
		}
		link.Identifiers = []bridge.Identifier{id}
		t.earlier[key], ts.dropped[key] = link, t
	}
}

// forget is for an identifier that is in use again.
func (ts *taskSet) forget(id bridge.Key) {
	if t := ts.dropped[id]; t != nil {
		delete(t.earlier, id)
		delete(ts.dropped, id)
		t.stored, t.outdated = false, len(t.records) > 0
	}
}

// forgetReused takes in the identifiers of all that a walk lists, though it may have been handled.
func (ts *taskSet) forgetReused(changes []*source.Change) {
	for i := 0; i < len(changes) && len(ts.dropped) > 0; i++ {
		for _, id := range changes[i].Links[0].Identifiers {
			ts.forget(id.Key())
		}
	}
}

func (t *task) earlierLinks() []state.Link { return slices.Collect(maps.Values(t.earlier)) }

// renewIdentifiers is for a task that only a stored record has made. The log may since have had its
// topic from a later entry, and so know it by more identifiers.
func (q *queue) renewIdentifiers(ctx context.Context, t *task, f *bridge.Fragment) error {
	if t.version > 0 || f.Deleted || sdshare.SyntaxOf(f.MediaType) != sdshare.XTM {
		return nil
	}
	for _, id := range f.Identifiers {
		holder, err := q.log.Find(ctx, id)
		if err != nil {
			return err
		}
		if holder != nil && !holder.Deleted && holder.Origin == bridge.FromFeed && holder.Updated.After(f.Updated) {
			f.Identifiers, f.Updated = holder.Identifiers, holder.Updated
			break
		}
	}
	return nil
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
		holder, err := q.log.Find(ctx, link.Identifiers[0])
		if err != nil {
			return err
		}
		if holder != nil && !holder.Deleted && !holder.Updated.After(link.Updated) {
			f.Former = append(f.Former, fragment.Former{Identifier: link.Identifiers[0]})
		}
	}
	return nil
}

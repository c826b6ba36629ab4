package poller

import (
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

// headStart fetches fragments while a walk is still reading its later pages.
//
// A later page may replace a link, or list a change that was made after the fetch. So these
// tasks are not the session's, and what they fetch is dropped unless the whole walk agrees.
type headStart struct {
	*session
	byEntry map[bridge.Key]*task
	begun   map[bridge.Key]bool // resources
}

func (s *session) newHeadStart() headStart {
	return headStart{s, map[bridge.Key]*task{}, map[bridge.Key]bool{}}
}

// begin starts on the new entries of a page, as far as the fetchers have room.
func (h headStart) begin(listings []source.Listing, now time.Time) {
	for _, l := range listings {
		if h.fetchers.busy >= maxQueued {
			return
		}
		links, resource, key := []state.Link{l.Link}, bridge.KeyOf(l.Identifiers), l.Entry().Key
		if l.Updated.IsZero() || l.Updated.After(now) || h.begun[resource] || h.handled.entries[key] || h.tasks.find(links) != nil {
			continue
		}
		t := &task{links: links, version: 1}
		h.byEntry[key], h.begun[resource] = t, true
		h.fetchers.start([]*task{t})
	}
}

// handOver gives a task the fetch that was begun for it, if that is the very fetch it would
// make, and answers for no entry that was read after it began.
func (h headStart) handOver(c *source.Change, t *task) {
	early := h.byEntry[c.Entries[0].Key]
	if early == nil || len(c.Entries) > 1 || len(t.links) > 1 || t.version > 1 || t.failures > 0 {
		return
	}
	if a, b := early.links[0], t.links[0]; a.URL == b.URL && a.Updated.Equal(b.Updated) && slices.Equal(a.Identifiers, b.Identifiers) {
		early.heir, t.fetching = t, true
	}
}

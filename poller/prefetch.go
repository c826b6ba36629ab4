package poller

import (
	"slices"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

// prefetch starts on what a page lists, while the pages after it are read. Any of those may list
// the same resource again, so no result is logged until the walk has ended; see keepRightGuesses.
func (q *queue) prefetch(page *source.Walk) {
	if q.fetchers.isFull() {
		return
	}
	for _, c := range page.Changes() {
		isHandled := slices.ContainsFunc(c.Entries, func(e source.Entry) bool { return q.handled.entries[e.Key] })
		if !isHandled && !q.fetchers.isFull() && !q.tasks.knows(c.Links[0]) && len(c.Earlier) == 0 {
			t := q.tasks.schedule(c, page.Dates)
			t.guessed = true
			q.fetchers.start([]*task{t})
		}
	}
}

func (ts *taskSet) knows(link state.Link) bool {
	return slices.ContainsFunc(link.Identifiers, func(id bridge.Identifier) bool { return ts.byID[id.Key()] != nil || ts.dropped[id.Key()] != nil })
}

// keepRightGuesses removes each guess, and with it its fetch, unless its one page has said all
// that the whole walk says of its resource. It returns the changes that are thus under way.
func (ts *taskSet) keepRightGuesses(changes []*source.Change) (underWay map[*source.Change]bool) {
	underWay = map[*source.Change]bool{}
	for _, c := range changes {
		t := ts.find(c.Links)
		if t != nil && t.guessed && t.entries.size() == len(c.Entries) && !slices.ContainsFunc(c.Entries, func(e source.Entry) bool { return !t.entries.has(e.Key) }) {
			t.guessed, underWay[c] = false, true
		}
	}
	for t := range ts.all {
		if t.guessed {
			ts.remove(t)
		}
	}
	return underWay
}

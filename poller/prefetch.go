package poller

import (
	"slices"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

// prefetch starts on what a page lists, while the pages after it are read. Any of those may list
// the same resource again, so no result is logged until the walk has ended; see isGuessedRight.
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

// isGuessedRight reports whether one page has said all that a whole walk says of a resource.
func (t *task) isGuessedRight(c *source.Change) bool {
	return t.guessed && t.entries.size() == len(c.Entries) && !slices.ContainsFunc(c.Entries, func(e source.Entry) bool { return !t.entries.has(e.Key) })
}

func (ts *taskSet) knows(link state.Link) bool {
	return slices.ContainsFunc(link.Identifiers, func(id bridge.Identifier) bool { return ts.byID[id.Key()] != nil || ts.dropped[id.Key()] != nil })
}

// dropGuesses removes the tasks whose entries the whole walk has given to others.
func (ts *taskSet) dropGuesses() {
	for t := range ts.all {
		if t.guessed {
			ts.remove(t)
		}
	}
}

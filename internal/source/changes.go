package source

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/state"
)

// Change is all that a walk lists about one resource.
type Change struct {
	// Links are those of the newest entry, and of any other that may be as new.
	Links   []state.Link
	newest  time.Time // of the dates that can be believed
	Entries []Entry
}

// Entry is a listing, as it is remembered.
type Entry struct {
	Key     bridge.Key
	Updated time.Time
}

// Changes groups the listings by resource, oldest first. Entries that share an identifier
// are about one resource.
func (w *Walk) Changes() []*Change {
	// Of two entries with the same date, or none, the later in the feed is tried first.
	slices.SortStableFunc(w.Listings, func(a, b Listing) int { return a.Updated.Compare(b.Updated) })
	var changes []*Change
	n := len(w.Listings)
	byID, links, ordinals := make(map[bridge.Key]*Change, n), make(map[bridge.Key]bool, n), make(map[bridge.Key]int, n)
	for _, l := range slices.Backward(w.Listings) {
		var c *Change
		for _, id := range l.Identifiers {
			c = cmp.Or(c, byID[id.Key()])
		}
		if c == nil {
			c = &Change{}
			changes = append(changes, c)
			for _, id := range l.Identifiers {
				byID[id.Key()] = c
			}
		}

		// A resource that is deleted and made again within a second has two entries that
		// differ only in their links. Links may change from walk to walk, so they are counted.
		resource := bridge.KeyOf(l.Identifiers)
		pair := hash(string(resource[:]), l.stamp)
		link := hash(string(pair[:]), l.URL)
		if links[link] {
			continue
		}
		links[link] = true
		ordinals[pair]++
		c.Entries = append(c.Entries, Entry{hash(string(pair[:]), strconv.Itoa(ordinals[pair])), l.Updated})
		c.offer(l.Link, w.plausible(l.Updated))
	}
	slices.Reverse(changes)
	return changes
}

// offer takes a link unless a newer entry has replaced it. Links are offered newest first.
func (c *Change) offer(link state.Link, dated bool) {
	if dated && c.newest.IsZero() {
		c.newest = link.Updated
	}
	if (!dated || link.Updated.Equal(c.newest)) && !slices.ContainsFunc(c.Links, func(l state.Link) bool { return l.URL == link.URL }) {
		c.Links = append(c.Links, link)
	}
}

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

// Entry returns the listing as it is remembered, if no other has its resource and timestamp.
func (l Listing) Entry() Entry { return Entry{entryKey(l.pair(), 1), l.Updated} }

// pair stands for the listing's resource and timestamp.
func (l Listing) pair() bridge.Key {
	resource := bridge.KeyOf(l.Identifiers)
	return hash(string(resource[:]), l.stamp)
}

// entryKey tells apart the entries that have one pair. A resource that is deleted and made
// again within a second has two that differ only in their links. Links may change from walk
// to walk, so they are counted.
func entryKey(pair bridge.Key, ordinal int) bridge.Key {
	return hash(string(pair[:]), strconv.Itoa(ordinal))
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

		pair := l.pair()
		link := hash(string(pair[:]), l.URL)
		if links[link] {
			continue
		}
		links[link] = true
		ordinals[pair]++
		c.Entries = append(c.Entries, Entry{entryKey(pair, ordinals[pair]), l.Updated})
		c.offer(l.Link, w.believable(l.Updated))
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

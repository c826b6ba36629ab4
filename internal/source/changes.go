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
	Links []state.Link
	// Earlier are older entries of a topic, each with the identifiers that no later entry has.
	Earlier []state.Link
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
	dropped := map[bridge.Key]droppedBy{}
	for _, l := range slices.Backward(w.Listings) {
		var c *Change
		for _, id := range l.Identifiers {
			c = cmp.Or(c, byID[id.Key()])
		}
		for _, id := range l.Identifiers {
			if d, found := dropped[id.Key()]; found && c == nil && w.plausible(l.Updated) && LeadsTo(l.Link, d.link) {
				c = d.change
			}
		}
		if c == nil {
			c = &Change{}
			changes = append(changes, c)
			for _, id := range l.Identifiers {
				byID[id.Key()] = c
			}
		} else if w.plausible(l.Updated) && l.Updated.Before(c.newest) {
			c.noteEarlier(l.Link, byID, dropped)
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
	for key, d := range dropped {
		if byID[key] == nil {
			d.change.Earlier = append(d.change.Earlier, d.link)
		}
	}
	slices.Reverse(changes)
	return changes
}

// droppedBy is the last entry to name an identifier, with no other, and the topic that it is about.
type droppedBy struct {
	change *Change
	link   state.Link
}

func (c *Change) noteEarlier(link state.Link, current map[bridge.Key]*Change, dropped map[bridge.Key]droppedBy) {
	for _, id := range link.Identifiers {
		if _, noted := dropped[id.Key()]; !noted && current[id.Key()] == nil {
			link.Identifiers = []bridge.Identifier{id}
			dropped[id.Key()] = droppedBy{c, link}
		}
	}
}

// LeadsTo reports whether an entry is about an earlier state of the topic in a later one, with which
// it shares an identifier. Within one timestamp it may as well be about a topic that has split off.
func LeadsTo(entry, later state.Link) bool {
	return entry.Updated.Before(later.Updated) || entry.Updated.Equal(later.Updated) && entry.URL == later.URL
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

package poller

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/state"
)

// walk is one reading of the fragments feed, over all its pages.
type walk struct {
	dates
	pages        int // zero if the feed has not been modified
	listings     []listing
	unidentified map[bridge.Key]string // titles
	err          error                 // why the walk is not whole
}

// listing is an entry of the fragments feed.
type listing struct {
	state.Link
	stamp string // Updated as it was written, which serves even if it cannot be read
}

// pair stands for the listing's resource and timestamp.
func (l listing) pair() bridge.Key {
	resource := bridge.KeyOf(l.Identifiers)
	return hash(string(resource[:]), l.stamp)
}

// entryKey tells apart the entries that have one pair. A resource that is deleted and made
// again within a second has two that differ only in their links. Links may change from walk
// to walk, so they are counted.
func entryKey(pair bridge.Key, ordinal int) bridge.Key {
	return hash(string(pair[:]), strconv.Itoa(ordinal))
}

// walk lists the entries from since on. What it has seen before an error is kept. Before it
// asks for a next page, it shows meanwhile what the present one lists, and the source's time.
func (s *source) walk(ctx context.Context, since time.Time, meanwhile func([]listing, time.Time)) *walk {
	w := &walk{unidentified: map[bridge.Key]string{}}
	if w.err = s.walkPages(ctx, since, w, meanwhile); w.err != nil {
		s.feeds = nil
		s.forgetValidators()
	}
	return w
}

func (s *source) walkPages(ctx context.Context, since time.Time, w *walk, meanwhile func([]listing, time.Time)) (err error) {
	if err := s.discover(ctx); err != nil {
		return err
	}
	address := withSince(s.feeds.fragments, since)
	var first page
	if s.feeds.first != nil && since.IsZero() {
		first = *s.feeds.first
	} else if first, err = s.page(ctx, address, s.validators.header(address)); err != nil {
		return err
	}
	if s.feeds.first, w.now = nil, first.now; first.Page == nil {
		return nil
	}
	if isDirectory(first.Entries) {
		s.direct = false
		return fmt.Errorf("feed %s lists other feeds or snapshots, not changes", iri.Public(address))
	}
	if s.forgetValidators(); first.Next == "" {
		s.validators = validatorsOf(address, first)
	}

	prefix := iri.Public(s.feeds.collection)
	return s.follow(ctx, address, first, since, func(p page) {
		w.pages++
		prefix = cmp.Or(p.Prefix, prefix)
		before := len(w.listings)
		for _, e := range p.Entries {
			// Some servers ignore since.
			if e.Updated.IsZero() || !e.Updated.Before(since) {
				w.add(e, prefix, s.Types)
			}
		}
		if p.Next != "" {
			meanwhile(w.listings[before:], w.now)
		}
	})
}

func (w *walk) add(e sdshare.Entry, prefix string, types []string) {
	w.see(e.Updated)
	if len(e.Identifiers) == 0 {
		w.unidentified[hash(e.ID, e.Title, e.Stamp)] = cmp.Or(e.Title, e.ID)
		return
	}
	link, _ := e.DataLink(sdshare.FragmentLink, types) // an entry with none fails when it is fetched
	w.listings = append(w.listings, listing{
		state.Link{Identifiers: e.Identifiers, URL: link.URL, MediaType: link.Type, Prefix: prefix, Updated: e.Updated},
		e.Stamp,
	})
}

func hash(parts ...string) bridge.Key {
	all := make([]byte, 0, 128)
	for _, part := range parts {
		all = append(append(all, part...), 0)
	}
	sum := sha256.Sum256(all)
	return bridge.Key(sum[:])
}

// change is all that a walk lists about one resource.
type change struct {
	// links are those of the newest entry, and of any other that may be as new.
	links   []state.Link
	newest  time.Time // of the dates that can be believed
	entries []entry
}

// entry is a listing, as it is remembered.
type entry struct {
	key     bridge.Key
	updated time.Time
}

// changes groups the listings by resource, oldest first. Entries that share an identifier
// are about one resource.
func (w *walk) changes() []*change {
	// Of two entries with the same date, or none, the later in the feed is tried first.
	slices.SortStableFunc(w.listings, func(a, b listing) int { return a.Updated.Compare(b.Updated) })
	var changes []*change
	n := len(w.listings)
	byID, links, ordinals := make(map[bridge.Key]*change, n), make(map[bridge.Key]bool, n), make(map[bridge.Key]int, n)
	for _, l := range slices.Backward(w.listings) {
		var c *change
		for _, id := range l.Identifiers {
			c = cmp.Or(c, byID[id.Key()])
		}
		if c == nil {
			c = &change{}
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
		c.entries = append(c.entries, entry{entryKey(pair, ordinals[pair]), l.Updated})
		c.offer(l.Link, w.believable(l.Updated))
	}
	slices.Reverse(changes)
	return changes
}

// offer takes a link unless a newer entry has replaced it. Links are offered newest first.
func (c *change) offer(link state.Link, dated bool) {
	if dated && c.newest.IsZero() {
		c.newest = link.Updated
	}
	if (!dated || link.Updated.Equal(c.newest)) && !slices.ContainsFunc(c.links, func(l state.Link) bool { return l.URL == link.URL }) {
		c.links = append(c.links, link)
	}
}

// list walks the feed from the cursor, and makes a task of each resource with a new entry.
func (s *session) list(ctx context.Context) *walk {
	early := s.newHeadStart()
	w := s.source.walk(ctx, windowStart(s.cursor.Time, s.cfg.Overlap), early.begin)
	listed, oldestNew := make(map[bridge.Key]bool, len(w.listings)), time.Time{}
	for _, c := range w.changes() {
		known := s.tasks.find(c.links)
		c.entries = slices.DeleteFunc(c.entries, func(e entry) bool {
			listed[e.key] = true
			return s.handled.entries[e.key] || known != nil && known.entries[e.key]
		})
		if len(c.entries) == 0 {
			continue
		}
		early.handOver(c, s.schedule(c, w.dates))
		for _, e := range c.entries {
			if oldestNew.IsZero() || !e.updated.IsZero() && e.updated.Before(oldestNew) {
				oldestNew = e.updated
			}
		}
	}
	s.reportUnidentified(w)

	if errors.Is(w.err, errLoop) {
		s.goal.walked = true
	}
	if w.err != nil {
		return w
	}
	if last := s.cursor.LastPoll; !last.IsZero() && time.Since(last) > forgetful {
		s.mayHaveMissed("the source was not polled for over 12 hours, and may have forgotten changes")
	}
	s.cursor.LastPoll = time.Now().UTC()
	if w.pages > 0 {
		s.handled.keepOnly(listed)
	}
	// A clock that was set back dates changes before the window, where they modify nothing.
	if w.pages > 0 || w.now.Before(s.cursor.Time) {
		s.goal.update(w.reach(s.cursor.Time), w.pages, oldestNew, s.cfg.Overlap)
	}
	return w
}

func (s *session) reportUnidentified(w *walk) {
	if w.pages == 0 {
		return
	}
	fresh, example := 0, ""
	for key, title := range w.unidentified {
		if _, reported := s.unidentified[key]; !reported {
			fresh, example = fresh+1, title
		}
	}
	s.unidentified = w.unidentified
	if fresh > 0 {
		s.cfg.Logger.Warn("skipped entries that have no identity", "count", fresh, "example", example)
		s.update(func(status *Status) { status.Unidentified += fresh })
	}
}

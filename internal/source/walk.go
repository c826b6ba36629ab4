package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/state"
)

// Walk is one reading of the fragments feed, over all its pages.
type Walk struct {
	Dates
	Pages        int // zero if the feed has not been modified
	Listings     []Listing
	Unidentified map[bridge.Key]string // titles
	Err          error                 // why the walk is not whole

	Advanced bool // it has got further than its first page, and than the last call
	// Skipped is the end of the last second in which the feed has more entries than it can be made to list.
	Skipped time.Time

	prefix   string
	pager    *pager
	eachPage func(*Walk)
	failures int // in a row, at the pager's next page
}

// Listing is an entry of the fragments feed.
type Listing struct {
	state.Link
	stamp string // Updated as it was written, which serves even if it cannot be read
}

// maxPageFailures is how often a page may fail, other than for a rate limit, before a walk starts over.
const maxPageFailures = 3

// Walk lists the entries from since on. What it has seen before an error is kept. If a later page
// failed, the next walk with that since goes on from there, and lists all from the first page on.
//
// Unless eachPage is nil, it is shown every page but the last, as a walk of its own.
func (s *Source) Walk(ctx context.Context, since time.Time, eachPage func(*Walk)) *Walk {
	w := s.unfinished
	s.unfinished = nil
	if w != nil && w.pager.since.Equal(since) {
		w.Advanced, w.eachPage = false, eachPage
		w.Err = s.follow(ctx, w.pager, func(p page) { w.addPage(p, s.Types) })
	} else {
		w = &Walk{Unidentified: map[bridge.Key]string{}, eachPage: eachPage}
		w.Err = s.walkPages(ctx, since, w)
	}
	if w.Err == nil {
		return w
	}

	s.ForgetValidators()
	status := StatusOf(w.Err)
	if !IsLimited(w.Err) {
		w.failures++
	}
	linkIsBad := errors.Is(w.Err, ErrLoop) || status/100 == 4 && status != http.StatusTooManyRequests
	if w.pager != nil && w.pager.next != "" && !linkIsBad && w.failures < maxPageFailures {
		s.unfinished = w
	} else if status != http.StatusTooManyRequests {
		s.feeds = nil
	}
	return w
}

func (s *Source) walkPages(ctx context.Context, since time.Time, w *Walk) (err error) {
	if err := s.discover(ctx); err != nil {
		return err
	}
	address := withSince(s.feeds.fragments, since)
	var first page
	if s.feeds.first != nil && since.IsZero() {
		first = *s.feeds.first
	} else {
		first, err = s.page(ctx, address, s.validators.header(address))
	}
	if err != nil {
		return err
	}
	s.feeds.first, w.Now = nil, first.now
	if first.Page == nil {
		return nil
	}
	if isDirectory(first.Entries) {
		s.Direct = false
		return fmt.Errorf("feed %s lists other feeds or snapshots, not changes", iri.Public(address))
	}
	s.ForgetValidators()
	if first.Next == "" {
		s.validators = validatorsOf(address, first)
	}

	w.prefix, w.pager = iri.Public(s.feeds.collection), newPager(address, first, since)
	w.addPage(first, s.Types)
	if first.Next == "" {
		return s.passCap(ctx, w, first)
	}
	return s.follow(ctx, w.pager, func(p page) { w.addPage(p, s.Types) })
}

func (w *Walk) addPage(p page, types []string) {
	w.Pages, w.Advanced, w.failures, w.prefix = w.Pages+1, w.Pages > 0, 0, cmp.Or(p.Prefix, w.prefix)
	if p.complete.Before(p.now) && (w.complete.IsZero() || p.complete.Before(w.complete)) {
		w.complete = p.complete
	}
	w.mixed = w.Pages > 1
	before := len(w.Listings)
	for _, e := range p.Entries {
		// Some servers ignore since.
		if e.Updated.IsZero() || !e.Updated.Before(w.pager.since.Truncate(time.Second)) {
			w.add(e, w.prefix, types)
		}
	}
	if w.eachPage != nil && p.Next != "" {
		w.eachPage(&Walk{Dates: w.Dates, Listings: slices.Clone(w.Listings[before:])})
	}
}

func (w *Walk) add(e sdshare.Entry, prefix string, types []string) {
	w.see(e.Updated)
	if len(e.Identifiers) == 0 {
		w.Unidentified[hash(e.ID, e.Title, e.Stamp)] = cmp.Or(e.Title, e.ID)
		return
	}
	link, _ := e.DataLink(sdshare.FragmentLink, types) // an entry with none fails when it is fetched
	if e.Spoiled {
		link.URL = ""
	}
	w.Listings = append(w.Listings, Listing{
		state.Link{Identifiers: e.Identifiers, Former: e.Former, URL: link.URL, MediaType: link.Type, Prefix: prefix, Updated: e.Updated},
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

package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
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
}

// Listing is an entry of the fragments feed.
type Listing struct {
	state.Link
	stamp string // Updated as it was written, which serves even if it cannot be read
}

// Walk lists the entries from since on. What it has seen before an error is kept.
func (s *Source) Walk(ctx context.Context, since time.Time) *Walk {
	w := &Walk{Unidentified: map[bridge.Key]string{}}
	w.Err = s.walkPages(ctx, since, w)
	if w.Err != nil {
		s.feeds = nil
		s.ForgetValidators()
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

	prefix := iri.Public(s.feeds.collection)
	return s.follow(ctx, address, first, since, func(p page) {
		w.Pages++
		prefix = cmp.Or(p.Prefix, prefix)
		for _, e := range p.Entries {
			// Some servers ignore since.
			if e.Updated.IsZero() || !e.Updated.Before(since.Truncate(time.Second)) {
				w.add(e, prefix, s.Types)
			}
		}
	})
}

func (w *Walk) add(e sdshare.Entry, prefix string, types []string) {
	w.see(e.Updated)
	if len(e.Identifiers) == 0 {
		w.Unidentified[hash(e.ID, e.Title, e.Stamp)] = cmp.Or(e.Title, e.ID)
		return
	}
	link, _ := e.DataLink(sdshare.FragmentLink, types) // an entry with none fails when it is fetched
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

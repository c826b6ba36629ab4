package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// feeds are the addresses of a collection's feeds.
type feeds struct {
	collection string
	fragments  string
	snapshots  string // empty if there is none

	// first is the fragments feed's first page, if finding the feed meant reading it.
	first *page
}

// Rediscover finds the feeds again, since they may have moved.
func (s *Source) Rediscover(ctx context.Context) error {
	s.feeds = nil
	return s.discover(ctx)
}

// discover finds the feeds, from whichever kind of feed the configured URL is.
func (s *Source) discover(ctx context.Context) error {
	if s.feeds != nil {
		return nil
	}
	if s.Direct {
		// Reading it without since, only to learn its kind, could fetch all its history.
		s.feeds = &feeds{collection: s.URL, fragments: s.URL}
		return nil
	}
	address := s.URL
	for range 2 {
		first, err := s.page(ctx, address, http.Header{})
		if err != nil {
			return err
		}
		if address == s.URL && !isDirectory(first.Entries) {
			s.feeds, s.Direct = &feeds{collection: address, fragments: address, first: &first}, true
			return nil
		}
		entries, err := s.entries(ctx, address, first)
		if err != nil {
			return err
		}
		if fragments := findLink(entries, sdshare.FragmentsFeed); fragments != "" {
			s.feeds = &feeds{collection: address, fragments: fragments, snapshots: findLink(entries, sdshare.SnapshotsFeed)}
			return nil
		}
		if findLink(entries, sdshare.CollectionFeed) == "" {
			break
		}
		address, err = choose(entries, s.Select)
		if err != nil {
			return fmt.Errorf("overview %s: %w", iri.Public(s.URL), err)
		}
	}
	return fmt.Errorf("feed %s links to no fragments feed; poll.url must be an overview, collection or fragments feed", iri.Public(address))
}

// isDirectory reports whether a feed lists other feeds or snapshots, and not changes.
func isDirectory(entries []sdshare.Entry) bool {
	return slices.ContainsFunc([]sdshare.Rel{sdshare.CollectionFeed, sdshare.FragmentsFeed, sdshare.SnapshotsFeed, sdshare.SnapshotLink},
		func(rel sdshare.Rel) bool { return findLink(entries, rel) != "" })
}

func findLink(entries []sdshare.Entry, rel sdshare.Rel) string {
	for _, e := range entries {
		if link, ok := e.Link(rel); ok {
			return link.URL
		}
	}
	return ""
}

// choose returns the address of the wanted collection in an overview.
func choose(entries []sdshare.Entry, want string) (string, error) {
	var choices, matches []string
	for _, e := range entries {
		link, ok := e.Link(sdshare.CollectionFeed)
		if !ok {
			continue
		}
		segment := path.Base(iri.Public(link.URL))
		choices = append(choices, fmt.Sprintf("%q (id %q)", e.Title, e.ID))
		if (want == "" || want == e.ID || strings.EqualFold(want, e.Title) || want == segment) && !slices.Contains(matches, link.URL) {
			matches = append(matches, link.URL)
		}
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	if len(choices) > 50 {
		choices = append(choices[:50], "and more")
	}
	problem := fmt.Sprintf("%d collections are called %q", len(matches), want)
	if want == "" {
		problem = "it has several collections"
	}
	return "", errors.New(problem + "; set poll.collection to the title or id of one of: " + strings.Join(choices, ", "))
}

package source

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// Findings is what a few requests show of a source. Each field is worded for a person.
type Findings struct {
	Dialect  string
	Formats  []string // of the fragments; the first is the one that would be taken
	Fragment string   // how the fetching of one went
	Snapshot string
	Since    string
}

// Choice is a collection that a URL leads to.
type Choice struct {
	Title, URL string
}

// Choices returns the collections of an overview feed. Any other feed is its own one choice.
func (s *Source) Choices(ctx context.Context) (choices []Choice, err error) {
	first, err := s.page(ctx, s.URL, http.Header{})
	if err != nil {
		return nil, err
	}
	if findLink(first.Entries, sdshare.CollectionFeed) == "" {
		return []Choice{{URL: s.URL}}, nil
	}
	entries, err := s.entries(ctx, s.URL, first)
	for _, e := range entries {
		if link, ok := e.Link(sdshare.CollectionFeed); ok {
			choices = append(choices, Choice{e.Title, link.URL})
		}
	}
	return choices, err
}

// Probe makes a few requests. An error means that it cannot be polled.
func (s *Source) Probe(ctx context.Context) (f Findings, err error) {
	if err := s.discover(ctx); err != nil {
		return f, err
	}
	first, err := s.page(ctx, s.feeds.fragments, http.Header{})
	if err != nil {
		return f, err
	}
	const noEntry = "unknown, since the fragments feed has no entry with an identity"
	f = Findings{Dialect: noEntry, Fragment: noEntry, Since: s.probeSince(ctx, first), Snapshot: s.probeSnapshot(ctx)}
	i := slices.IndexFunc(first.Entries, func(e sdshare.Entry) bool { return len(e.Identifiers) > 0 })
	if i < 0 {
		return f, nil
	}

	e := first.Entries[i]
	f.Dialect = "SDShare 1.0"
	if e.Identifiers[0].Kind != bridge.Resource {
		f.Dialect = "the older dialect"
		if _, both := e.Link(sdshare.FragmentLink); both {
			f.Dialect = "SDShare 1.0 and the older dialect"
		}
	}
	best, _ := e.DataLink(sdshare.FragmentLink, s.Types)
	for _, link := range append([]sdshare.Link{best}, e.Links...) {
		if (link.Rel == sdshare.FragmentLink || link.Rel == sdshare.Alternate) && link.Type != "" && !slices.Contains(f.Formats, link.Type) {
			f.Formats = append(f.Formats, link.Type)
		}
	}
	var w Walk
	w.add(e, cmp.Or(first.Prefix, iri.Public(s.feeds.collection)), s.Types)
	f.Fragment = "one was fetched, and is valid"
	if _, _, err := s.fragment(ctx, w.Listings[0].Link, s.MaxPageBytes); err != nil {
		f.Fragment = "one could not be had: " + err.Error()
	}
	return f, nil
}

// probeSince asks for what is newer than some entries, and sees whether they are listed still.
func (s *Source) probeSince(ctx context.Context, first page) string {
	var oldest time.Time
	for _, e := range first.Entries {
		if oldest.IsZero() || !e.Updated.IsZero() && e.Updated.Before(oldest) {
			oldest = e.Updated
		}
	}
	if oldest.IsZero() {
		return "unknown, since the fragments feed has no dated entry"
	}
	since := oldest.Add(2 * time.Second)
	p, err := s.page(ctx, withSince(s.feeds.fragments, since), http.Header{})
	switch {
	case err != nil:
		return "refused: " + err.Error()
	case slices.ContainsFunc(p.Entries, func(e sdshare.Entry) bool { return e.Updated.Equal(oldest) }):
		return "ignored, so every poll reads the whole feed"
	}
	return "honoured"
}

// probeSnapshot asks for the snapshot, and reads none of it.
func (s *Source) probeSnapshot(ctx context.Context) string {
	ctx, cancel := s.timed(ctx)
	defer cancel()
	o, err := s.NewestSnapshot(ctx)
	if o == nil && err == nil {
		return "none, so subscribers get only what the fragments feed still lists"
	}
	if err == nil && o.link.Type != "" && !sdshare.CanSplit(o.link.Type) {
		err = errors.New("sdgate cannot split " + o.link.Type)
	}
	if err == nil {
		err = s.get(ctx, o.link.URL, http.Header{"Accept": {sdshare.Accept(o.link.Type)}}, checkStatus)
	}
	switch {
	case err != nil && !IsBuilding(err):
		return "cannot be had: " + err.Error()
	case o.link.Rel == sdshare.ChunkedSnapshot:
		return "chunked, dated " + o.Taken.UTC().Format(time.RFC3339)
	}
	return cmp.Or(o.link.Type, "of no stated type") + ", dated " + o.Taken.UTC().Format(time.RFC3339)
}

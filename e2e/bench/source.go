package main

import (
	"fmt"
	"net/http"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	pageSize = 1000
	atomType = "application/atom+xml"
)

// source is an SDShare server that costs as little as it can, since it shares the cores.
// It holds every request until it is opened, so that a gateway's start is not timed.
type source struct {
	url      string // of the collection feed; the other paths are below it
	delay    time.Duration
	snapshot time.Time // the date of the snapshot, or zero if there is none
	opened   chan struct{}

	mu       sync.RWMutex
	versions []int
	changes  []change // oldest first
}

type change struct {
	resource int
	at       time.Time
}

// newFeedSource lists each resource in its fragments feed, a second apart, up to an hour ago.
func newFeedSource(t *trial, resources int, delay time.Duration) *source {
	s := &source{delay: delay}
	end := time.Now().Add(-time.Hour).Truncate(time.Second)
	for n := range resources {
		s.changes = append(s.changes, change{n, end.Add(time.Duration(n-resources) * time.Second)})
	}
	return s.start(t, resources)
}

// newSnapshotSource has its resources in a snapshot, and an empty fragments feed.
func newSnapshotSource(t *trial, resources int) *source {
	return (&source{snapshot: time.Now().Add(-time.Hour)}).start(t, resources)
}

func (s *source) start(t *trial, resources int) *source {
	s.versions, s.opened = firstVersions(resources), make(chan struct{})
	s.url = t.serve(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-s.opened:
			time.Sleep(s.delay)
			s.serve(w, r)
		case <-t.ctx.Done():
		}
	})
	return s
}

func firstVersions(resources int) []int { return slices.Repeat([]int{1}, resources) }

// open lets requests through, and returns the time. Call it once.
func (s *source) open() time.Time {
	defer close(s.opened)
	return time.Now()
}

// update gives a resource its next version.
func (s *source) update(resource int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.versions[resource]++
	s.changes = append(s.changes, change{resource, time.Now()})
}

// state returns the version of each resource.
func (s *source) state() []int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.versions)
}

func (s *source) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/snapshot" {
		s.writeSnapshot(w)
		return
	}
	mediaType, body := s.document(r)
	if body == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // the client may have left
}

func (s *source) document(r *http.Request) (mediaType string, body []byte) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if n, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/fragment/")); err == nil && n >= 0 && n < len(s.versions) {
		return rdfType, fragment(n, s.versions[n])
	}
	feed := []byte(openFeed)
	switch r.URL.Path {
	case "/":
		feed = appendEntry(feed, time.Now(), "", "snapshotsfeed", atomType, "/snapshots")
		feed = appendEntry(feed, time.Now(), "", "fragmentsfeed", atomType, "/fragments")
	case "/snapshots":
		if !s.snapshot.IsZero() {
			feed = appendEntry(feed, s.snapshot, "", "snapshot", rdfType, "/snapshot")
		}
	case "/fragments":
		feed = s.appendPage(feed, r)
	default:
		return "", nil
	}
	return atomType, append(feed, closeFeed...)
}

func (s *source) appendPage(feed []byte, r *http.Request) []byte {
	since, _ := time.Parse(time.RFC3339, r.FormValue("since")) // without either, start at the beginning
	from, _ := strconv.Atoi(r.FormValue("from"))
	from = max(from, sort.Search(len(s.changes), func(i int) bool { return !s.changes[i].at.Before(since) }))
	to := min(from+pageSize, len(s.changes))
	if to < len(s.changes) {
		feed = appendNumber(feed, `<link rel="next" href="/fragments?from=`, to, `"/>`)
	}
	for _, c := range s.changes[min(from, to):to] {
		n := strconv.Itoa(c.resource)
		feed = appendEntry(feed, c.at, "<core:resource>"+resourcePrefix+n+"</core:resource>", "fragment", rdfType, "/fragment/"+n)
	}
	return feed
}

func appendEntry(feed []byte, updated time.Time, identity, rel, mediaType, href string) []byte {
	return fmt.Appendf(feed, `<entry><id>urn:bench:%s:%s</id><title>%[1]s</title><updated>%[2]s</updated>%s`+
		`<link rel="http://www.sdshare.org/2012/core/%s" type="%s" href="%[1]s"/></entry>`,
		href, updated.UTC().Format(time.RFC3339Nano), identity, rel, mediaType)
}

// writeSnapshot makes up the first version of every resource as it goes.
func (s *source) writeSnapshot(w http.ResponseWriter) {
	w.Header().Set("Content-Type", rdfType)
	chunk := []byte(openRDF)
	for n := range len(s.versions) {
		chunk = appendDescription(chunk, n, 1)
		if len(chunk) > 64<<10 {
			if _, err := w.Write(chunk); err != nil {
				return
			}
			chunk = chunk[:0]
		}
	}
	_, _ = w.Write(append(chunk, closeRDF...))
}

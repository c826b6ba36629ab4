package sdtest

import (
	"cmp"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sort"
	"sync"
	"testing"
	"time"
)

// Since is what a source makes of the since parameter.
type Since int

// The ways in which real servers take since.
const (
	Inclusive Since = iota
	Exclusive
	Ignored
)

// Next is how a source writes its next links.
type Next int

// The next links of real servers.
const (
	KeepsSince Next = iota
	DropsSince      // the link has a page number and nothing else
	Loops           // the link leads to the same page for ever
)

// SourceOptions are a source's habits. The zero value is a well-behaved source whose
// feed is one page, oldest entry first.
type SourceOptions struct {
	PageSize    int
	NewestFirst bool
	Since       Since
	Next        Next
	Delay       time.Duration // before every answer
	ETag        bool          // on the fragments feed, with 304 for a match
	Gzip        bool
	Snapshot    bool // list an RDF/XML snapshot; without it the snapshots feed is empty
}

// Kind is what a request to a source asks for.
type Kind string

// The kinds of request. Each is the path that it is served at.
const (
	OverviewFeed   Kind = "/overview"
	CollectionFeed Kind = "/collection"
	FragmentsFeed  Kind = "/fragments"
	SnapshotsFeed  Kind = "/snapshots"
	FragmentData   Kind = "/fragment"
	SnapshotData   Kind = "/snapshot"
)

// Request is a request to a source.
type Request struct {
	*http.Request
	Kind     Kind
	Resource string // of a fragment
	Page     int    // of the fragments feed, from 1
}

// Source is an SDShare server with one collection. Its feed lists every change, dated in
// whole seconds. It is safe for concurrent use.
type Source struct {
	// URL is the collection feed. See also Address.
	URL string

	opts   SourceOptions
	server *httptest.Server

	mu        sync.RWMutex
	resources map[string]stored
	changes   []change // by date
	version   int      // of changes
	skew      time.Duration
	intercept func(http.ResponseWriter, Request) bool
	requests  map[Kind]int
	fetches   map[string]int
}

type change struct {
	resource string
	topic    []string // its subject identifiers, if it is one
	updated  time.Time
}

// NewSource starts an empty source, which stops with the test.
func NewSource(t testing.TB, opts SourceOptions) *Source {
	s := &Source{opts: opts, resources: map[string]stored{}, requests: map[Kind]int{}, fetches: map[string]int{}}
	s.server = httptest.NewServer(http.HandlerFunc(s.handle))
	s.URL = s.Address(CollectionFeed)
	t.Cleanup(func() { stop(s.server) })
	return s
}

// stop also ends the requests that a hook keeps hanging.
func stop(server *httptest.Server) {
	_ = server.Config.Close() // it fails only if it is closed already
	server.Close()
}

// Address returns the URL of one of the source's feeds.
func (s *Source) Address(kind Kind) string { return s.server.URL + string(kind) }

// Put gives a resource a value, and lists the change.
func (s *Source) Put(resource, value string) { s.PutAt(resource, value, time.Time{}) }

// PutAt is Put with the date that the change is listed under.
func (s *Source) PutAt(resource, value string, updated time.Time) {
	s.change(change{resource: resource, updated: updated}, stored{mediaType: RDFXML, value: value})
}

// PutRaw makes any bytes a resource's fragment, and lists the change. See Value.
func (s *Source) PutRaw(resource, mediaType string, body []byte) {
	s.change(change{resource: resource}, storedRaw(mediaType, body))
}

// Delete makes a resource's fragment empty RDF/XML, and lists the change.
func (s *Source) Delete(resource string) { s.PutRaw(resource, RDFXML, []byte(openRDF+closeRDF)) }

// PutTopic gives a topic a name, or deletes it if that is empty, and lists the change under its
// subject identifiers. The links of earlier entries, which began with these or with one of its
// former identifiers, lead to it too.
func (s *Source) PutTopic(identifiers, former []string, name string) {
	s.PutTopicAt(identifiers, former, name, time.Time{})
}

// PutTopicAt is PutTopic with the date that the change is listed under.
func (s *Source) PutTopicAt(identifiers, former []string, name string, updated time.Time) {
	s.change(change{resource: identifiers[0], topic: identifiers, updated: updated}, storedRaw(XTM, topicMap(identifiers, name)), slices.Concat(identifiers, former)...)
}

func (s *Source) change(c change, r stored, aliases ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.updated = cmp.Or(c.updated, s.now()).UTC().Truncate(time.Second)
	for _, name := range append(aliases, c.resource) {
		s.resources[name] = r
	}
	s.changes = slices.Insert(s.changes, s.firstAfter(c.updated), c)
	s.version++
}

func (s *Source) firstAfter(t time.Time) int {
	return sort.Search(len(s.changes), func(i int) bool { return s.changes[i].updated.After(t) })
}

// Forget drops the feed's entries up to and including a date. The resources stay.
func (s *Source) Forget(through time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes = s.changes[s.firstAfter(through):]
	s.version++
}

// State returns the value of every resource that is not deleted.
func (s *Source) State() map[string]string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	state := make(map[string]string, len(s.resources))
	for resource, r := range s.resources {
		if !r.deleted {
			state[resource] = r.value
		}
	}
	return state
}

// Now returns the time by the source's clock, which dates its changes and its responses.
func (s *Source) Now() time.Time {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.now()
}

func (s *Source) now() time.Time { return time.Now().Add(s.skew).UTC() }

// Skew sets how far the source's clock is ahead of the true time.
func (s *Source) Skew(ahead time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.skew = ahead
}

// Intercept shows every request to a hook, which returns true if it has answered. The
// hook may block, and may call the source's methods. Nil removes it.
func (s *Source) Intercept(hook func(http.ResponseWriter, Request) (answered bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = hook
}

// Requests counts the requests of these kinds, or of all if none is named. Intercepted
// ones count too.
func (s *Source) Requests(kinds ...Kind) (n int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(kinds) == 0 {
		kinds = slices.Collect(maps.Keys(s.requests))
	}
	for _, kind := range kinds {
		n += s.requests[kind]
	}
	return n
}

// Fetches counts the requests for one resource's fragment.
func (s *Source) Fetches(resource string) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.fetches[resource]
}

//go:build linux

package fault

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// Every value is a word of this form, so that it is found in any syntax.
var valueForm = regexp.MustCompile(`value-[a-z0-9]+`)

// valueIn returns the value in a fragment, or all of one that has none.
func valueIn(content []byte) string {
	return cmp.Or(string(valueForm.Find(content)), "<"+string(content)+">")
}

// store is what a subscriber or a pull client holds. It writes what it is given into a history.
type store struct {
	name    string
	history *History
	reached sync.Map // the date of a pull client's last entry, by collection

	mu     sync.Mutex
	values map[Resource]string
	topics map[Resource][]string // all the identifiers of what has this one
}

func newStore(name string, history *History) *store {
	return &store{name: name, history: history, values: map[Resource]string{}, topics: map[Resource][]string{}}
}

// take applies so many of a batch's entries.
func (s *store) take(collection string, entries []sdtest.Entry, applied int, accepted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var states []State
	for _, e := range entries[:applied] {
		states = append(states, s.replace(collection, e)...)
	}
	if accepted {
		s.history.Accepted(s.name, states)
		return
	}
	changed := len(states)
	for _, e := range entries[applied:] {
		states = append(states, statesIn(collection, e)...)
	}
	s.history.Pushed(s.name, states, changed)
}

// replace puts an entry in place of all that shares an identifier with it, and returns what has
// become of each identifier.
func (s *store) replace(collection string, e sdtest.Entry) []State {
	states, identifiers := statesIn(collection, e), current(e)
	for _, id := range e.Identifiers {
		for _, old := range s.topics[In(collection, id)] {
			r := In(collection, old)
			delete(s.topics, r)
			delete(s.values, r)
			if !slices.Contains(identifiers, old) {
				states = append(states, State{Resource: r})
			}
		}
	}
	for _, state := range statesIn(collection, e) {
		if state.Value != "" {
			s.topics[state.Resource], s.values[state.Resource] = identifiers, state.Value
		}
	}
	return states
}

// current returns the identifiers that an entry gives a state. A topic may have dropped one between
// its listing and its fetch.
func current(e sdtest.Entry) []string {
	return slices.DeleteFunc(slices.Clone(e.Identifiers), func(id string) bool {
		return slices.Contains(e.Former, id) || !e.Deleted && bytes.Contains(e.Content, []byte("<topicMap")) && !bytes.Contains(e.Content, []byte(id+`"`))
	})
}

func statesIn(collection string, e sdtest.Entry) (states []State) {
	value := ""
	if !e.Deleted {
		value = valueIn(e.Content)
	}
	for _, id := range current(e) {
		states = append(states, State{In(collection, id), value})
	}
	return states
}

func (s *store) has(state State) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.values[state.Resource] == state.Value
}

// subscriber is pushed to, and answers as its fault says.
type subscriber struct {
	*store
	url   string
	fault atomic.Pointer[subscriberFault]
}

// batchReader reads one format.
type batchReader func(body []byte) (collection string, entries []sdtest.Entry, err error)

func newSubscriber(t *testing.T, store *store, read batchReader) *subscriber {
	s := &subscriber{store: store}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler) // the sender died
		}
		collection, entries, err := read(body)
		if err != nil {
			t.Errorf("%s cannot read a push: %v\n%.2000s", s.name, err, body)
		}
		applied, response := s.decide(sdtest.Batch{Request: r, Entries: entries, Arrived: time.Now()})
		s.take(collection, entries, applied, response.Status == 0)

		w.Header().Set("Content-Type", "text/plain")
		maps.Copy(w.Header(), response.Header)
		w.WriteHeader(cmp.Or(response.Status, http.StatusOK))
		_, _ = io.WriteString(w, response.Body) // the sender may have left
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *subscriber) decide(b sdtest.Batch) (applied int, response sdtest.Response) {
	if fault := s.fault.Load(); fault != nil {
		return (*fault)(b)
	}
	// Work takes a moment, so that a signal often finds a request under way.
	working, done := context.WithTimeout(context.Background(), 30*time.Millisecond)
	defer done()
	return stall(working)(b)
}

var feedTitle = regexp.MustCompile(`<title>Changes to ([a-z]+)</title>`)

func readAtom(body []byte) (collection string, entries []sdtest.Entry, err error) {
	batch, err := sdtest.ParseBatch(body)
	if title := feedTitle.FindSubmatch(body); title != nil {
		collection = string(title[1])
	}
	return collection, batch.Entries, err
}

func readJSON(body []byte) (collection string, entries []sdtest.Entry, err error) {
	var batch struct {
		Collection string
		Changes    []struct {
			ID, Resource string
			Deleted      bool
			Data         json.RawMessage
		}
	}
	err = json.Unmarshal(body, &batch)
	for _, c := range batch.Changes {
		entries = append(entries, sdtest.Entry{ID: c.ID, Resource: c.Resource, Identifiers: []string{c.Resource}, Content: c.Data, Deleted: c.Deleted})
	}
	return batch.Collection, entries, err
}

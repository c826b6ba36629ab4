// Package demo is the two ends of "sdgate demo": a source that changes, and a subscriber
// that prints.
package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/sdgate/sdgate/internal/retry"
)

var places = []string{"Bergen", "Oslo", "Stavanger", "Tromsø", "Trondheim"}

// Source is an SDShare fragments feed of weather stations, with made-up readings.
type Source struct {
	mu       sync.Mutex
	stations []station
}

type station struct {
	celsius  int
	doorCode int
	closed   bool
	updated  time.Time
}

// NewSource returns a source in which every station is open.
func NewSource() *Source {
	s := &Source{}
	for range places {
		s.stations = append(s.stations, station{celsius: rand.N(15), doorCode: rand.N(10_000), updated: time.Now()})
	}
	return s
}

// Run changes a station every second, and now and then closes one, until the context ends.
func (s *Source) Run(ctx context.Context) {
	for turn := 1; retry.Sleep(ctx, time.Second) == nil; turn++ {
		s.mu.Lock()
		changed := &s.stations[turn%len(places)]
		*changed = station{celsius: changed.celsius + 2*rand.N(2) - 1, doorCode: rand.N(10_000), closed: turn%4 == 0, updated: time.Now()}
		s.mu.Unlock()
	}
}

const (
	feedStart = `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:sdshare="http://www.sdshare.org/2012/core/">
  <title>Weather stations</title><id>http://example.org/stations</id><updated>%s</updated>
  <author><name>sdgate demo</name></author>
`
	feedEntry = `  <entry>
    <title>%[1]s</title><id>http://example.org/change/%[1]s/%[2]s</id><updated>%[2]s</updated>
    <link rel="alternate" type="application/rdf+xml" href="/%[1]s"/>
    <sdshare:resource>http://example.org/station/%[1]s</sdshare:resource>
  </entry>
`
	fragment = `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://example.org/weather#">
  <Station rdf:about="http://example.org/station/%s">
    <celsius rdf:datatype="http://www.w3.org/2001/XMLSchema#integer">%d</celsius>
    <doorCode>%04d</doorCode>
  </Station>
</rdf:RDF>
`
)

// ServeHTTP serves the feed at /, and each station's fragment under its name.
func (s *Source) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	feed := fmt.Appendf(nil, feedStart, time.Now().UTC().Format(time.RFC3339))
	for i, place := range places {
		switch st := s.stations[i]; {
		case r.URL.Path != "/"+place:
			feed = fmt.Appendf(feed, feedEntry, place, st.updated.UTC().Format(time.RFC3339))
		case st.closed:
			w.WriteHeader(http.StatusGone)
			return
		default:
			w.Header().Set("Content-Type", "application/rdf+xml")
			_, _ = fmt.Fprintf(w, fragment, place, st.celsius, st.doorCode)
			return
		}
	}
	w.Header().Set("Content-Type", "application/atom+xml")
	_, _ = w.Write(append(feed, "</feed>\n"...))
}

// Printer returns a subscriber of the format json that writes a line for each station that it is sent.
func Printer(out io.Writer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var batch struct {
			Changes []struct {
				Resource string
				Deleted  bool
				Data     map[string]json.RawMessage
			}
		}
		if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		for _, c := range batch.Changes {
			delete(c.Data, "@context")
			delete(c.Data, "@id")
			data, _ := json.Marshal(c.Data) // it came from JSON
			if c.Deleted {
				data = []byte("deleted")
			}
			_, _ = fmt.Fprintf(out, "%s  push  %-38s %s\n", time.Now().Format(time.TimeOnly), c.Resource, data)
		}
	}
}

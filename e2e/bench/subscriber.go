package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// subscriber checks every entry that it is sent, and fails the trial at a wrong one.
type subscriber struct {
	url string

	mu       sync.Mutex
	body     bytes.Buffer
	versions []int       // zero until the resource has come
	arrived  []time.Time // of each resource's newest version
	first    time.Time   // when the first request came
	inFirst  int         // the entries in it
	last     time.Time   // when news last came
	requests int
}

func newSubscriber(t *trial, resources int) *subscriber {
	s := &subscriber{versions: make([]int, resources), arrived: make([]time.Time, resources)}
	s.url = t.serve(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.body.Reset()
		if _, err := s.body.ReadFrom(r.Body); err != nil {
			w.WriteHeader(http.StatusServiceUnavailable) // the gateway was stopped
		} else if err := s.apply(s.body.Bytes(), time.Now()); err != nil {
			t.fail(err)
		}
	})
	return s
}

func (s *subscriber) apply(feed []byte, now time.Time) error {
	s.requests++
	if s.requests == 1 {
		s.first, s.inFirst = now, bytes.Count(feed, []byte("</entry>"))
	}
	for {
		entry, rest, found := bytes.Cut(feed, []byte("</entry>"))
		if !found {
			break
		}
		resource, version, err := readEntry(entry)
		switch {
		case err != nil:
			return err
		case resource >= len(s.versions):
			return fmt.Errorf("resource %d is not at the source", resource)
		case version < s.versions[resource]:
			return fmt.Errorf("resource %d went back from version %d to %d", resource, s.versions[resource], version)
		case version > s.versions[resource]:
			s.versions[resource], s.arrived[resource], s.last = version, now, now
		}
		feed = rest
	}
	if string(bytes.TrimSpace(feed)) != closeFeed {
		return errors.New("a pushed feed is cut off")
	}
	return nil
}

// converge waits until the subscriber holds exactly these versions, and returns when it came to.
func (s *subscriber) converge(t *trial, want []int) (at time.Time, err error) {
	next := 0 // those before it are right
	err = t.await(2*time.Minute+time.Duration(len(want))*time.Millisecond, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		for next < len(want) && s.versions[next] == want[next] {
			next++
		}
		if next == len(want) {
			next = 0 // check them all at one moment
		}
		for n := next; n < len(want); n++ {
			if s.versions[n] != want[n] {
				err := fmt.Errorf("the subscriber has version %d of resource %d, and the source %d", s.versions[n], n, want[n])
				if s.versions[n] > want[n] {
					t.fail(err)
				}
				return err
			}
		}
		at = s.last
		return nil
	})
	return at, err
}

// broken is ten subscribers that accept nothing. Five drop the connection, and five never answer.
type broken struct {
	urls  []string
	tried atomic.Int32 // how many of them have had a request
}

func newBroken(t *trial) *broken {
	b := &broken{}
	for i := range 10 {
		var once sync.Once
		b.urls = append(b.urls, t.serve(func(_ http.ResponseWriter, r *http.Request) {
			once.Do(func() { b.tried.Add(1) })
			if i%2 == 0 {
				_, _ = io.Copy(io.Discard, r.Body) // or the end of the connection goes unseen
				<-r.Context().Done()
			}
			panic(http.ErrAbortHandler)
		}))
	}
	return b
}

// awaitTried waits until the gateway has tried them all.
func (b *broken) awaitTried(t *trial) error {
	return t.await(time.Minute, func() error {
		if tried := int(b.tried.Load()); tried < len(b.urls) {
			return fmt.Errorf("only %d of the broken subscribers were tried", tried)
		}
		return nil
	})
}

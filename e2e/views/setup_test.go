// Package views tests the built binary on views and rates.
package views

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestMain(m *testing.M) { rig.MainParallel(m, 4) }

// receiver takes the format json, and fails the test if it is sent the word SECRET.
type receiver struct {
	url string

	mu       sync.Mutex
	refuses  func(request int) bool // or nil
	requests []request
	held     map[string]string // each resource's data, without its context and id
}

type request struct {
	arrived time.Time
	refused bool
	Changes []struct {
		Resource string
		Deleted  bool
		Data     map[string]json.RawMessage
	}
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{held: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		got := request{arrived: time.Now()}
		body, err := io.ReadAll(req.Body)
		if err != nil {
			panic(http.ErrAbortHandler) // the gateway was killed
		}
		if err := json.Unmarshal(body, &got); err != nil || strings.Contains(string(body), "SECRET") {
			t.Errorf("a request is %s (%v)", body, err)
		}
		if !r.take(got) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) take(got request) (accepted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	got.refused = r.refuses != nil && r.refuses(len(r.requests))
	r.requests = append(r.requests, got)
	for _, c := range got.Changes {
		delete(c.Data, "@context")
		delete(c.Data, "@id")
		if data, _ := json.Marshal(c.Data); !got.refused && !c.Deleted { // it came from JSON
			r.held[c.Resource] = string(data)
		} else if !got.refused {
			delete(r.held, c.Resource)
		}
	}
	return !got.refused
}

func (r *receiver) refuse(which func(request int) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refuses = which
}

func (r *receiver) state() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.held)
}

func (r *receiver) seen() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// push sends a resource as N-Triples, until it is accepted.
func push(t *testing.T, g *rig.Gateway, collection, resource, body string) {
	t.Helper()
	sdtest.Eventually(t, "a push to be accepted", func() bool {
		resp, err := http.Post(g.Public+"/push/"+collection+"?resource="+url.QueryEscape(resource), "text/plain", strings.NewReader(body))
		sdtest.Must(t, err)
		_ = resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	})
}

func get(t *testing.T, address string) (status int, body string) {
	t.Helper()
	resp, err := http.Get(address)
	sdtest.Must(t, err)
	defer func() { _ = resp.Body.Close() }()
	content, err := io.ReadAll(resp.Body)
	sdtest.Must(t, err)
	return resp.StatusCode, string(content)
}

// reconfigure waits until each replica has loaded a configuration, which must differ from the last.
func reconfigure(config string, replicas ...*rig.Gateway) {
	began := time.Now()
	for _, g := range replicas {
		g.Configure(config)
	}
	for _, g := range replicas {
		g.Await("the new configuration", func(s rig.Status) bool { return s.Config.Loaded.After(began) })
	}
}

// startReplicas gives several a NATS to share, and one its own.
func startReplicas(t *testing.T, config string, count int) (replicas []*rig.Gateway) {
	var env []string
	if count > 1 {
		env = []string{"SDGATE_NATS_URL=" + sdtest.StartNATS(t).URL, "SDGATE_LEASE_TTL=2s"}
	}
	for range count {
		replicas = append(replicas, rig.Run(t, config, env...))
	}
	return replicas
}

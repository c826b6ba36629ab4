//go:build linux

package fault

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/state"
)

// gate holds the first request that comes to it, until it is opened.
type gate struct {
	held   atomic.Bool
	opened context.Context
	open   func()
}

func newGate(t *testing.T) *gate {
	g := &gate{}
	g.opened, g.open = context.WithCancel(t.Context())
	return g
}

func (g *gate) pass() {
	if !g.held.Swap(true) {
		<-g.opened.Done()
	}
}

func valuesAt(s *sdtest.Subscriber, resource string) (values []string) {
	for _, e := range s.Entries() {
		if e.Resource == resource {
			values = append(values, e.Value)
		}
	}
	return values
}

// overtake freezes a replica whose request the gate holds, and has a second replica deliver
// a newer state of the resource. It then lets the request go on, and returns both replicas.
func (s *site) overtake(g *gate, resource string) (frozen, successor *rig.Gateway) {
	lease := "SDGATE_LEASE_TTL=" + leaseTTL.String()
	s.source.Put(resource, "old")
	// With no poll due, the first thing that it does on waking is to use the answer.
	frozen = rig.Run(s.t, strings.Replace(s.config, "interval: 100ms", "interval: 1h", 1), s.nats, lease)
	sdtest.Eventually(s.t, "a request to hold", g.held.Load)
	frozen.Freeze()

	s.source.Put(resource, "new")
	successor = s.run(lease)
	s.flow()
	g.open()
	return frozen, successor
}

func TestWokenReplicaCannotAppendWhatItFetched(t *testing.T) {
	t.Parallel()
	s, g, resource := newSite(t, settingOf(sdtest.StartNATS(t)), 1), newGate(t), sdtest.Resource(0)
	s.source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		if r.Resource != resource {
			return false
		}
		early := httptest.NewRecorder()
		s.source.Serve(early, r)
		g.pass()
		w.Header().Set("Content-Type", sdtest.RDFXML)
		_, _ = early.Body.WriteTo(w)
		return true
	})
	frozen, successor := s.overtake(g, resource)

	frozen.Thaw()
	awaitShares(successor, 1, 1)
	frozen.Stop()
	s.flow() // it comes after whatever the woken replica may have appended
	if got := valuesAt(s.subscribers[0], resource); slices.Contains(got, "old") {
		t.Errorf("the subscriber got %q", got)
	}
}

func TestWokenReplicaMovesNoCheckpointAndItsLateRequestIsMended(t *testing.T) {
	t.Parallel()
	server := sdtest.StartNATS(t)
	owners := watchOwners(t, server)
	s, g, resource := newSite(t, settingOf(server), 1), newGate(t), sdtest.Resource(0)
	subscriber := s.subscribers[0]
	subscriber.Respond(func(sdtest.Batch) sdtest.Response { g.pass(); return sdtest.Response{} })
	frozen, _ := s.overtake(g, resource)
	sdtest.Eventually(t, "the late request to be applied", func() bool { return subscriber.State()[resource] == "old" })

	frozen.Thaw()
	sdtest.Converge(t, s.source.State, subscriber.State)
	frozen.Stop()
	s.flow()
	if got := owners(); len(got) < 2 || slices.Contains(got[1:], got[0]) {
		t.Errorf("the checkpoint's owners were %v; want the first to be replaced for good", got)
	}
}

// watchOwners returns a function that lists the owners that checkpoints have had, in order.
func watchOwners(t *testing.T, server *sdtest.NATS) func() []string {
	conn, _ := sdtest.Connect(t, bridge.Options{URL: server.URL})
	bucket, err := conn.JetStream().KeyValue(t.Context(), "sdgate-state")
	if err != nil {
		t.Fatal(err)
	}
	watcher, err := bucket.Watch(t.Context(), "checkpoint.>")
	if err != nil {
		t.Fatal(err)
	}
	return func() (owners []string) {
		for range len(watcher.Updates()) {
			var checkpoint state.Checkpoint
			if entry := <-watcher.Updates(); entry != nil && json.Unmarshal(entry.Value(), &checkpoint) == nil {
				owners = append(owners, checkpoint.Owner)
			}
		}
		return slices.Compact(owners)
	}
}

//go:build linux

package fault

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// noExpiry outlasts any test, so that only a hand-over can move a lease.
const noExpiry = "SDGATE_LEASE_TTL=1h"

// site is one collection, "data", and subscribers to it named s0, s1 and so on.
type site struct {
	t           *testing.T
	source      *sdtest.Source
	subscribers []*sdtest.Subscriber
	config      string
	nats        string // the setting
	changes     int
}

func newSite(t *testing.T, nats string, subscribers int) *site {
	s := &site{t: t, nats: nats, source: sdtest.NewSource(t, sdtest.SourceOptions{})}
	s.config = fmt.Sprintf("collections:\n  data: {poll: {url: %q, interval: 100ms}}\nsubscribers:\n", s.source.URL)
	for i := range subscribers {
		s.subscribers = append(s.subscribers, sdtest.NewSubscriber(t))
		s.config += fmt.Sprintf("  s%d: {url: %q, collections: [data]}\n", i, s.subscribers[i].URL)
	}
	return s
}

func settingOf(server *sdtest.NATS) string { return "SDGATE_NATS_URL=" + server.URL }

func (s *site) run(env ...string) *rig.Gateway {
	s.t.Helper()
	return rig.Run(s.t, s.config, append(env, s.nats)...)
}

// flow adds a resource and waits until every subscriber holds what the source holds.
func (s *site) flow() {
	s.t.Helper()
	s.changes++
	s.source.Put(sdtest.Resource(s.changes), "new")
	for _, subscriber := range s.subscribers {
		sdtest.Converge(s.t, s.source.State, subscriber.State)
	}
}

// holders returns the replica that runs each job: the polling first, then each delivery.
func holders(s rig.Status) []string {
	replicas := []string{s.Collection("data").Replica}
	for _, d := range s.Deliveries {
		replicas = append(replicas, d.Replica)
	}
	return replicas
}

// awaitShares waits until a gateway says that the replicas run so many jobs each.
func awaitShares(g *rig.Gateway, want ...int) rig.Status {
	return g.Await(fmt.Sprint("shares of ", want), func(s rig.Status) bool {
		shares := map[string]int{}
		for _, replica := range holders(s) {
			shares[replica]++
		}
		return s.Healthy && slices.Equal(slices.Sorted(maps.Values(shares)), want)
	})
}

func TestLeasesSpreadEvenlyAsReplicasJoin(t *testing.T) {
	t.Parallel()
	s := newSite(t, settingOf(sdtest.StartNATS(t)), 5)
	for _, shares := range [][]int{{6}, {3, 3}, {2, 2, 2}} {
		awaitShares(s.run(noExpiry), shares...)
		s.flow()
	}
	for i, subscriber := range s.subscribers {
		if got := len(subscriber.Entries()); got != s.changes {
			t.Errorf("s%d got %d entries for %d changes", i, got, s.changes)
		}
	}
}

func TestRolesSplitTheWork(t *testing.T) {
	t.Parallel()
	s := newSite(t, settingOf(sdtest.StartNATS(t)), 3)
	s.source.Put(sdtest.Resource(0), "first")
	server, poller := s.run("SDGATE_ROLES=server"), s.run("SDGATE_ROLES=poller")
	server.Await("a logged change, and a delivery that blames the roles", func(s rig.Status) bool {
		return s.Collection("data").Logged == 1 && strings.Contains(s.Delivery("s0", "data").Error, "SDGATE_ROLES")
	})
	if n := s.subscribers[0].Requests(); n != 0 {
		t.Errorf("%d pushes came with no pusher", n)
	}

	pusher := s.run("SDGATE_ROLES=pusher")
	s.flow()
	polls, pushes := poller.Status().Replica, pusher.Status().Replica
	if diff := cmp.Diff([]string{polls, pushes, pushes, pushes}, holders(awaitShares(server, 1, 3))); diff != "" {
		t.Error(diff)
	}
}

func TestAnyReplicaAnswersForAll(t *testing.T) {
	t.Parallel()
	s := newSite(t, settingOf(sdtest.StartNATS(t)), 3)
	gateways := []*rig.Gateway{s.run(), s.run()}
	awaitShares(gateways[1], 2, 2)

	for i, subscriber := range s.subscribers {
		subscriber.Respond(func(sdtest.Batch) sdtest.Response {
			return sdtest.Response{Status: 503, Body: fmt.Sprint("trouble at s", i)}
		})
	}
	s.source.Put(sdtest.Resource(1), "good")
	s.source.PutRaw(sdtest.Resource(2), sdtest.RDFXML, []byte("<broken"))
	for _, g := range gateways {
		g.Await("both replicas, the failing fragment and each subscriber's own trouble", func(s rig.Status) bool {
			failing := s.Collection("data").Failing
			for _, d := range s.Deliveries {
				if d.Backlog != 1 || !strings.Contains(d.Error, "trouble at "+d.Subscriber) {
					return false
				}
			}
			return len(s.Replicas) == 2 && len(s.Deliveries) == 3 && len(failing) == 1 && failing[0].Resource == sdtest.Resource(2)
		})
	}
}

// handOver ends the replica that polls, and logs how long the other takes to deliver a
// change to every subscriber.
func handOver(t *testing.T, lease string, end func(*rig.Gateway)) {
	s := newSite(t, settingOf(sdtest.StartNATS(t)), 3)
	leaving, staying := s.run(lease), s.run(lease)
	if status := awaitShares(staying, 2, 2); status.Collection("data").Replica == status.Replica {
		leaving, staying = staying, leaving
	}
	s.flow()

	began := time.Now()
	end(leaving)
	s.flow()
	t.Logf("%s: delivery went on after %s", lease, time.Since(began).Round(time.Millisecond))
	if status := awaitShares(staying, 4); !slices.Equal(status.Replicas, []string{status.Replica}) {
		t.Errorf("the replicas are %v, want only %s", status.Replicas, status.Replica)
	}
}

func TestStoppedReplicaHandsOverWithoutWaitingForItsLease(t *testing.T) {
	t.Parallel()
	handOver(t, noExpiry, (*rig.Gateway).Stop)
}

var killedLease = flag.Duration("lease", leaseTTL, "the lease of the replica that is killed to time a takeover")

func TestKilledReplicaIsTakenOver(t *testing.T) {
	t.Parallel()
	handOver(t, "SDGATE_LEASE_TTL="+killedLease.String(), (*rig.Gateway).Kill)
}

func TestTheStatusKnowsOfAPushWhoseReplicaHasLeft(t *testing.T) {
	t.Parallel()
	const config = "collections: {pushed: {receive: {anonymous: true}}}"
	nats := settingOf(sdtest.StartNATS(t))
	w, staying := &world{t: t}, rig.Run(t, config, nats)
	for i := range 3 {
		leaving := rig.Run(t, config, nats)
		change := pushedChange{State: State{In("pushed", "urn:a"), fmt.Sprint("value-", i)}}
		w.await("a push that is accepted", func() bool { return w.push(&replicaProcess{public: leaving.Public}, change) })
		logged := leaving.Status().Collection("pushed").Log.Last
		leaving.Kill()
		if c := staying.Status().Collection("pushed"); c.Log.Last < logged || logged == 0 {
			t.Errorf("the log is said to end at %d, and a push was logged at %d", c.Log.Last, logged)
		}
	}
}

package views

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/pusher"
)

// expectRate fails if any second holds more requests than the rate, or if none comes near it.
func expectRate(t *testing.T, arrivals []time.Time, perSecond int) {
	t.Helper()
	slices.SortFunc(arrivals, time.Time.Compare)
	var spans []time.Duration
	for i := perSecond; i < len(arrivals); i++ {
		spans = append(spans, arrivals[i].Sub(arrivals[i-perSecond]))
	}
	slices.Sort(spans)
	t.Logf("%d requests in %s; %d more took from %s, and %s in the median", len(arrivals), arrivals[len(arrivals)-1].Sub(arrivals[0]), perSecond, spans[0], spans[len(spans)/2])
	if spans[0] < time.Second || spans[0] > 1200*time.Millisecond {
		t.Errorf("the closest %d requests came within %s", perSecond+1, spans[0])
	}
}

func TestASubscribersRateHoldsOverCollectionsReplicasAndRetries(t *testing.T) {
	t.Parallel()
	r, names := newReceiver(t), []string{"a", "b", "c"}
	r.refuse(func(n int) bool { return n%7 == 3 })
	config := "collections:\n  a: &in {receive: {anonymous: true}}\n  b: *in\n  c: *in\nsubscribers:\n" +
		fmt.Sprintf("  old: {url: %q, collections: '*', format: json, rate: 5/s, timeout: 10s}\n", r.url)
	replicas := startReplicas(t, config, 2)

	want, wasSaid := map[string]string{}, false
	feedUntil := func(g *rig.Gateway, requests int) {
		for len(r.seen()) < requests {
			resource := fmt.Sprint("urn:r:", len(want))
			push(t, g, names[len(want)%3], resource, "<"+resource+`> <urn:n> "1" .`)
			want[resource] = `{"urn:n":"1"}`
			wasSaid = g.Status().Delivery("old", "a").State == pusher.RateLimited || wasSaid
		}
	}
	feedUntil(replicas[0], 25)
	holder := replicas[0].Status().Delivery("old", "a").Replica
	i := slices.IndexFunc(replicas, func(g *rig.Gateway) bool { return g.Status().Replica == holder })
	replicas[i].Stop()
	feedUntil(replicas[1-i], 50)
	sdtest.Converge(t, func() map[string]string { return want }, r.state)

	var arrivals []time.Time
	for _, request := range r.seen() {
		arrivals = append(arrivals, request.arrived)
	}
	expectRate(t, arrivals, 5)
	if !wasSaid || len(want) < 2*len(arrivals) {
		t.Errorf("the status named the rate: %t; %d changes took %d requests", wasSaid, len(want), len(arrivals))
	}
}

func TestASourcesRateCountsEveryRequestAndUsesUpNoTimeout(t *testing.T) {
	t.Parallel()
	source := sdtest.NewSource(t, sdtest.SourceOptions{})
	for n := range 30 {
		source.Put(sdtest.Resource(n), "x")
	}
	var mu sync.Mutex
	var arrivals []time.Time
	source.Intercept(func(http.ResponseWriter, sdtest.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		arrivals = append(arrivals, time.Now())
		return false
	})
	g := rig.Run(t, fmt.Sprintf("collections:\n  things: {poll: {url: %q, rate: 5/s, timeout: 3s, concurrency: 30, snapshot: never}}\n", source.URL))
	g.Await("the status to name the rate", func(s rig.Status) bool { return s.Collection("things").RateLimited })
	g.Await("the load", func(s rig.Status) bool {
		if c := s.Collection("things"); !c.Healthy && c.Replica != "" {
			t.Fatal(c.Error, c.Failing)
		}
		return s.Collection("things").Resources == 30
	})
	mu.Lock()
	defer mu.Unlock()
	expectRate(t, arrivals, 5)
}

//go:build linux

package fault

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

const (
	logStream   = "sdgate-log-data"
	stateStream = "KV_sdgate-state"
)

func awaitHealth(g *rig.Gateway) { g.Await("health", func(s rig.Status) bool { return s.Healthy }) }

func TestDeliveryOutlastsTheLeaderAndWaitsForAQuorum(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	s := newSite(t, c.setting(), 1)
	g := s.run()
	s.flow()

	first, began := c.leader(logStream), time.Now()
	first.kill()
	s.flow()
	t.Logf("delivery went on after %s", time.Since(began).Round(time.Millisecond))

	c.leader(stateStream).kill()
	s.source.Put(sdtest.Resource(1), "changed with no quorum")
	g.Await("an error that names JetStream", func(s rig.Status) bool { return strings.Contains(s.Error, "JetStream") })
	first.start()
	s.flow()
	awaitHealth(g)
}

func TestGatewayWaitsForNATSAtStartAndLater(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t, func(o *server.Options) { o.Port = int(rig.Reserve(t).Port()) })
	s := newSite(t, settingOf(nats), 1)
	g := rig.New(t, s.config, s.nats)
	for _, outage := range []func(){func() { nats.Stop(); g.Launch() }, nats.Stop} {
		outage()
		s.source.Put(sdtest.Resource(0), time.Now().String())
		sdtest.Eventually(t, "a 503 from /readyz that says why", func() bool {
			code, body := g.Get("/readyz")
			return code == http.StatusServiceUnavailable && strings.Contains(body, "NATS is unreachable")
		})
		nats.Start()
		s.flow()
		awaitHealth(g)
	}
}

func TestGatewayWaitsAtTheStorageLimitAndGoesOnWhenItIsRaised(t *testing.T) {
	t.Parallel()
	var options *server.Options
	nats := sdtest.StartNATS(t, func(o *server.Options) { o.Port, o.JetStreamMaxStore, options = int(rig.Reserve(t).Port()), 1<<20, o })
	s := newSite(t, settingOf(nats), 1)
	g := s.run()
	s.flow()

	for i := range 40 {
		s.source.Put(sdtest.Resource(100+i), strings.Repeat("x", 50_000))
	}
	g.Await("an error that names the limit", func(s rig.Status) bool {
		return !s.Healthy && strings.Contains(s.Error+s.Collection("data").Error, "storage limit")
	})

	nats.Stop()
	options.JetStreamMaxStore = 64 << 20
	nats.Start()
	s.flow()
	awaitHealth(g)
}

func TestDeletedStreamsAreRebuilt(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t)
	conn, _ := sdtest.Connect(t, bridge.Options{URL: nats.URL})
	s := newSite(t, settingOf(nats), 1)
	g := s.run()
	s.flow()
	remove := func(stream string) {
		if err := conn.JetStream().DeleteStream(t.Context(), stream); err != nil {
			t.Fatal(err)
		}
		s.source.Put(sdtest.Resource(0), "changed without "+stream)
		s.flow()
		awaitHealth(g)
	}

	remove(logStream)
	g.Await("warnings of lost deletions", func(s rig.Status) bool {
		return strings.Contains(s.Collection("data").Warning, "past deletions cannot be rebuilt") &&
			strings.Contains(s.Delivery("s0", "data").Warning, "cannot be rebuilt")
	})
	if got := valuesAt(s.subscribers[0], sdtest.Resource(1)); len(got) < 2 {
		t.Errorf("a resource from before the loss was delivered %d times, so it is not in the new log", len(got))
	}
	remove(stateStream)
}

func TestEmptiedStoreIsRebuilt(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t, func(o *server.Options) { o.Port = int(rig.Reserve(t).Port()) })
	s := newSite(t, settingOf(nats), 1)
	g := s.run()
	s.flow()

	nats.Stop()
	if err := os.RemoveAll(nats.Dir); err != nil {
		t.Fatal(err)
	}
	nats.Start()
	s.flow()
	g.Await("health, and a warning of lost deletions", func(s rig.Status) bool {
		return s.Healthy && strings.Contains(s.Delivery("s0", "data").Warning, "cannot be rebuilt")
	})
}

package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestNATSWithoutJetStreamIsRefusedPlainly(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t, func(o *server.Options) { o.JetStream = false })
	g := rig.New(t, things(sourceOf(t, 1).URL), "SDGATE_NATS_URL="+nats.URL)
	wantRefusal(t, g.Command("run"), "JetStream is not enabled", "--jetstream")
}

func TestGatewayWaitsForNATSAndSaysWhy(t *testing.T) {
	t.Parallel()
	nats, source, search := sdtest.StartNATS(t), sourceOf(t, 3), sdtest.NewSubscriber(t)
	g := rig.New(t, things(source.URL)+subscriber("search", search.URL), "SDGATE_NATS_URL="+nats.URL)
	outage := func(word string) {
		g.Await("the cause", func(s rig.Status) bool { return !s.Healthy && strings.Contains(s.Error, "NATS is unreachable") })
		ready, _ := g.Get("/readyz")
		if alive, _ := g.Get("/healthz"); alive != http.StatusOK || ready != http.StatusServiceUnavailable {
			t.Errorf("without NATS, /healthz gives %d and /readyz %d", alive, ready)
		}
		fill(source, 5, word)
		nats.Start()
		g.AwaitReady()
		converge(t, source, search)
	}

	nats.Stop()
	g.Launch()
	outage("before the start")
	nats.Stop()
	outage("while running")

	g.Stop()
	for _, message := range []string{"waiting for NATS", "NATS is available"} {
		if got := strings.Count(g.Output(), message); got != 2 {
			t.Errorf("%q is logged %d times, want once for each of two outages", message, got)
		}
	}
}

func TestAllStateIsInTheExternalNATS(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t, func(o *server.Options) { o.Username, o.Password = "gate", "open-sesame" })
	source, search := sourceOf(t, 3), sdtest.NewSubscriber(t)
	config := things(source.URL) + subscriber("search", search.URL)
	env := []string{"SDGATE_NATS_URL=" + nats.URL, "SDGATE_NATS_USER=gate", "SDGATE_NATS_PASSWORD=open-sesame"}
	first := rig.Run(t, config, env...)
	converge(t, source, search)
	wantNoSecret(t, first, "open-sesame")
	first.Stop()
	if err := os.RemoveAll(first.Dir); err != nil {
		t.Fatal(err)
	}

	rig.Run(t, config, env...)
	wantOnlyNews(t, source, map[*sdtest.Subscriber]int{search: 3})
}

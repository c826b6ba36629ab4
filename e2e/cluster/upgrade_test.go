//go:build cluster

package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAnUpgradeFromTheLastReleaseLosesNothing(t *testing.T) {
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		upgradeUnderLoad(newNamespace(t), "")
	})
	t.Run("external", func(t *testing.T) { // where the two releases run side by side for a while
		t.Parallel()
		n := newNamespace(t)
		n.startNATS()
		upgradeUnderLoad(n, "nats: {url: 'nats://nats:4222'}\n")
	})
}

func upgradeUnderLoad(n *namespace, moreValues string) {
	t := n.t
	releasedChart := setting(t, "SDGATE_TEST_RELEASED_CHART", "the path of the last release's chart")
	releasedImage := setting(t, "SDGATE_TEST_RELEASED_IMAGE", "the last release's image, as REPOSITORY:TAG")
	w, archive := newWorld(n), guarded(t, "sesame")
	values := w.values + moreValues
	receiving := []string{"--set=config.collections.orders.receive.anonymous=true", "--set=config.subscribers.search.collections={things,orders}"}
	version := func() string { return n.kubectl("exec", "deployment/sdgate", "--", "sdgate", "version") }

	n.deployFrom(releasedChart, releasedImage, values, receiving...)
	released := version()
	w.sender = newSender(n, "orders")

	added := fmt.Sprintf("subscribers:\n  archive:\n    url: %s\n    collections: [things, orders]\n    auth:\n      bearer: ${file:/secrets/archive}\n", expose(t, archive.URL))
	w.during("a subscriber is added to the last release", func() {
		n.set("secret/sdgate-secrets", "stringData", "archive", "sesame")
		n.set("configmap/sdgate-subscribers", "data", "archive.yaml", added)
		n.await("the new subscriber's first batch", func() bool { return sendings(archive) > 0 })
	}, archive)
	remembered := w.remembering(archive)

	w.during("the upgrade", func() {
		// One subscriber is down, so that the last release leaves it a backlog of both collections.
		w.search.Respond(func(sdtest.Batch) sdtest.Response { return sdtest.Response{Status: http.StatusServiceUnavailable} })
		n.awaitStatus("a backlog", func(s gateway.Status) bool {
			lagging := slices.DeleteFunc(s.Deliveries, func(d gateway.DeliveryStatus) bool { return d.Subscriber != "search" || d.Backlog < 10 })
			return len(lagging) == 2
		})
		n.deploy(values, receiving...)
		w.search.Respond(nil)

		before := len(w.sender.state())
		n.await("pushes to the new release", func() bool { return len(w.sender.state()) >= before+20 })
	}, archive)
	t.Logf("%d resources were polled and %d pushed, and %d pushes had to be repeated", len(w.source.State()), len(w.sender.state()), w.sender.repeats.Load())

	if now := version(); now == released {
		t.Errorf("the upgrade left %s running", now)
	}
	sdtest.Expect(t, "the edited ConfigMap", n.kubectl("get", "configmap/sdgate-subscribers", `--output=jsonpath={.data.archive\.yaml}`), added)
	n.awaitStatus("all to be up to date", func(s gateway.Status) bool { return s.Healthy && s.UpToDate && len(s.Deliveries) == 4 })
	remembered()
}

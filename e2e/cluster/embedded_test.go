//go:build cluster

package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/pusher"
)

func idle(s gateway.Status) bool {
	return s.Healthy && !slices.ContainsFunc(s.Deliveries, func(d gateway.DeliveryStatus) bool { return d.State != pusher.Current })
}

// guarded returns a subscriber that wants a bearer token.
func guarded(t *testing.T, token string) *sdtest.Subscriber {
	s := sdtest.NewSubscriber(t)
	s.Respond(func(b sdtest.Batch) sdtest.Response {
		if b.Request.Header.Get("Authorization") != "Bearer "+token {
			return sdtest.Response{Status: http.StatusUnauthorized}
		}
		return sdtest.Response{}
	})
	return s
}

func TestASubscriberAddedWithKubectlOutlastsEverything(t *testing.T) {
	n := newNamespace(t)
	w, archive := newWorld(n), guarded(t, "sesame")
	n.deploy("")
	pods := n.pods()
	adminToken := func() string { return n.kubectl("get", "secret/sdgate-admin", "--output=jsonpath={.data.token}") }
	token := adminToken()

	w.during("an upgrade of the configuration", func() { n.deploy(w.values) })

	good := fmt.Sprintf("subscribers:\n  archive:\n    url: %s\n    collections: [things]\n    auth:\n      bearer: ${file:/secrets/archive}\n", expose(t, archive.URL))
	broken := strings.Replace(good, "collections", "colections", 1)
	edit := func(text string) { n.set("configmap/sdgate-subscribers", "data", "config.yaml", text) }
	w.during("a new subscriber", func() {
		n.set("secret/sdgate-secrets", "stringData", "archive", "sesame")
		edit(good)
	}, archive)
	if now := n.pods(); now != pods {
		t.Errorf("the pods and their restarts were %s, and are %s", pods, now)
	}
	remembered := w.remembering(archive)
	n.await("helm test to pass", func() bool {
		_, err := n.try("", "helm", "test", "sdgate", timeout)
		if err != nil {
			t.Log(err)
		}
		return err == nil
	})

	complains := func(s gateway.Status) bool {
		return len(s.Deliveries) == 2 && strings.Contains(strings.Join(s.Config.Errors, "\n"), "colections")
	}
	w.during("a broken edit and a deleted pod", func() {
		edit(broken)
		n.awaitStatus("the mistake to be reported", complains)
		n.kubectl("delete", "pods", gateways)
		n.settle()
		n.awaitStatus("the new pod to report it too", complains)
	}, archive)

	wantKept := func(after string) {
		t.Helper()
		if got := n.kubectl("get", "configmap/sdgate-subscribers", `--output=jsonpath={.data.config\.yaml}`); got != good {
			t.Fatalf("after %s the ConfigMap holds %q, want %q", after, got, good)
		}
	}
	edit(good)
	pods = n.pods()
	w.during("an upgrade", func() { n.deploy(w.values, "--set=log.level=debug") }, archive)
	wantKept("an upgrade")
	if n.pods() == pods {
		t.Error("the upgrade replaced no pod")
	}

	w.during("a rollback", func() { n.helm("rollback", "sdgate"); n.settle() }, archive)
	wantKept("a rollback")
	if adminToken() != token {
		t.Error("the admin token has changed")
	}

	w.during("an uninstall and an install", func() {
		// helm's --wait may return while a Deployment is being deleted, and an install would take that one up.
		n.helm("uninstall", "sdgate")
		n.await("the gateway to be gone", func() bool {
			return n.kubectl("get", "deployments,replicasets,pods", gateways, "--output=name") == ""
		})
		wantKept("an uninstall")
		n.deploy(w.values)
	}, archive)
	wantKept("another install")
	remembered()

	// An action needs the admin token.
	had := sendings(archive)
	n.kubectl("exec", "deployment/sdgate", "--", "sdgate", "replay", "archive")
	n.await("the replay", func() bool { return sendings(archive) > had })
}

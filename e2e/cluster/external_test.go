//go:build cluster

package cluster

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/gateway"
)

// startNATS applies deploy/nats.yaml, with SDGATE_TEST_NATS_IMAGE in place of its image if that is set.
func (n *namespace) startNATS() {
	n.t.Helper()
	manifest, err := os.ReadFile("../../deploy/nats.yaml")
	if err != nil {
		n.t.Fatal(err)
	}
	if image := os.Getenv("SDGATE_TEST_NATS_IMAGE"); image != "" {
		manifest = regexp.MustCompile(`image: .*`).ReplaceAllLiteral(manifest, []byte("image: "+image))
	}
	n.run(string(manifest), "kubectl", "apply", "--filename=-")
	n.kubectl("rollout", "status", "statefulset/nats", timeout)
}

func replicas(n int) func(gateway.Status) bool {
	return func(s gateway.Status) bool { return s.Healthy && len(s.Replicas) == n }
}

func TestReplicasLoseNothingToAnUpgradeOrToALostNATSPod(t *testing.T) {
	n := newNamespace(t)
	w := newWorld(n)
	values := w.values + "nats: {url: 'nats://nats:4222'}\n"
	n.startNATS()
	w.during("the install", func() { n.deploy(values) })
	n.awaitStatus("two replicas", replicas(2))
	remembered := w.remembering()

	old := strings.Fields(n.pods())
	w.during("a rolling upgrade", func() { n.deploy(values, "--set=log.level=debug") })
	pods := n.pods()
	if slices.ContainsFunc(old, func(pod string) bool { return strings.Contains(pods, pod) }) {
		t.Errorf("the upgrade left one of %s among %s", old, pods)
	}

	// One after another, so that every leader is lost.
	for _, pod := range []string{"nats-0", "nats-1", "nats-2"} {
		w.during("the deletion of "+pod, func() {
			n.kubectl("delete", "pod", pod)
			n.kubectl("wait", "pod", pod, "--for=create", timeout)
			n.kubectl("wait", "pod", pod, "--for=condition=Ready", timeout)
		})
	}
	n.awaitStatus("two healthy replicas", replicas(2))
	if now := n.pods(); now != pods {
		t.Errorf("the pods and their restarts were %s, and are %s", pods, now)
	}

	w.during("a split by role", func() { n.deploy(values, "--set=roles.split=true,replicaCount=1") })
	n.awaitStatus("a replica for each role", replicas(3))
	w.during("the old replicas have left", func() {})
	remembered()
}

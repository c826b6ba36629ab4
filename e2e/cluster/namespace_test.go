//go:build cluster

// Package cluster tests the chart on the cluster that KUBECONFIG names, with kubectl and helm.
// Each test works in a namespace of its own, and deletes it. See docs/kubernetes.md.
package cluster

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/gateway"
)

const (
	chart = "../../helm/sdgate"
	// A kubelet may take over a minute to pass on a ConfigMap's edit.
	awaitTimeout = 4 * time.Minute
	timeout      = "--timeout=4m"
	gateways     = "--selector=app.kubernetes.io/name=sdgate"
)

func setting(t *testing.T, name, meaning string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("set %s to %s", name, meaning)
	}
	return value
}

// namespace enforces the restricted Pod Security level, and holds the release "sdgate".
type namespace struct {
	t           *testing.T
	name, image string
}

func newNamespace(t *testing.T) *namespace {
	setting(t, "KUBECONFIG", "the configuration of a cluster that the test may use")
	n := &namespace{
		t: t, name: "sdgate-test-" + strings.ToLower(rand.Text()[:6]),
		image: setting(t, "SDGATE_TEST_IMAGE", "an image of sdgate that the cluster can run, as REPOSITORY:TAG"),
	}
	n.kubectl("create", "namespace", n.name)
	t.Cleanup(func() {
		if t.Failed() {
			n.describe()
		}
		n.kubectl("delete", "namespace", n.name, "--wait=false")
	})
	n.kubectl("label", "namespace", n.name, "pod-security.kubernetes.io/enforce=restricted")
	return n
}

// describe logs what is needed to understand a failure.
func (n *namespace) describe() {
	for _, args := range [][]string{
		{"get", "pods,events"},
		{"get", "--raw", n.adminPath("/api/v1/status")},
		{"logs", "--selector=app.kubernetes.io/name", "--prefix", "--tail=60", "--ignore-errors"},
	} {
		out, err := n.try("", "kubectl", args...)
		n.t.Logf("kubectl %s: %v\n%s", args, err, out)
	}
}

func (n *namespace) try(input, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, append([]string{"--namespace", n.name}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out), err
}

func (n *namespace) run(input, program string, args ...string) string {
	n.t.Helper()
	out, err := n.try(input, program, args...)
	if err != nil {
		n.t.Fatal(err)
	}
	return out
}

func (n *namespace) kubectl(args ...string) string {
	n.t.Helper()
	return n.run("", "kubectl", args...)
}

func (n *namespace) helm(args ...string) string {
	n.t.Helper()
	return n.run("", "helm", args...)
}

// deploy installs or upgrades the release, and waits until only its new pods are left.
func (n *namespace) deploy(values string, flags ...string) {
	n.t.Helper()
	n.deployFrom(chart, n.image, values, flags...)
}

// deployFrom is deploy with any chart and image.
func (n *namespace) deployFrom(chart, image, values string, flags ...string) {
	n.t.Helper()
	colon := strings.LastIndex(image, ":")
	n.run(values, "helm", append([]string{
		"upgrade", "--install", "sdgate", chart, "--values=-",
		"--set=image.repository=" + image[:max(colon, 0)], "--set=image.tag=" + image[colon+1:],
	}, flags...)...)
	n.settle()
}

// settle waits until every Deployment is rolled out, and no old pod is left.
func (n *namespace) settle() {
	n.t.Helper()
	n.kubectl("rollout", "status", "deployment", gateways, timeout)
	n.await("the old pods to end", func() bool {
		return strings.TrimSpace(n.kubectl("get", "pods", gateways, "--output=jsonpath={..deletionTimestamp}")) == ""
	})
}

// pods changes whenever a gateway's pod is replaced or its container restarts.
func (n *namespace) pods() string {
	n.t.Helper()
	return n.kubectl("get", "pods", gateways, "--output=jsonpath={range .items[*]}{.metadata.name}:{..restartCount} {end}")
}

// set writes one key of a ConfigMap's data or a Secret's stringData.
func (n *namespace) set(object, field, key, value string) {
	n.t.Helper()
	patch, err := json.Marshal(map[string]map[string]string{field: {key: value}})
	if err != nil {
		n.t.Fatal(err)
	}
	n.kubectl("patch", object, "--patch", string(patch))
}

func (n *namespace) adminPath(path string) string {
	return "/api/v1/namespaces/" + n.name + "/services/sdgate-admin:admin/proxy" + path
}

// awaitStatus asks through the admin Service.
func (n *namespace) awaitStatus(what string, done func(gateway.Status) bool) {
	n.t.Helper()
	n.await(what, func() bool {
		var status gateway.Status
		out, err := n.try("", "kubectl", "get", "--raw", n.adminPath("/api/v1/status"))
		return err == nil && json.Unmarshal([]byte(out), &status) == nil && done(status)
	})
}

func (n *namespace) await(what string, done func() bool) {
	n.t.Helper()
	began := time.Now()
	for ; !done(); time.Sleep(500 * time.Millisecond) {
		if time.Since(began) > awaitTimeout {
			n.t.Fatalf("waited %s in vain for %s", awaitTimeout, what)
		}
	}
	n.t.Logf("waited %s for %s", time.Since(began).Round(time.Second), what)
}

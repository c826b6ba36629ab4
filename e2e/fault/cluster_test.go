//go:build linux

package fault

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// natsServer builds the version that go.mod names. Unlike "go build", "go run" keeps what it links.
var natsServer = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "nats-server")
	if out, err := exec.Command("go", "run", "-exec=cp", "-ldflags=-s", "github.com/nats-io/nats-server/v2", path).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build nats-server: %w\n%s", err, out)
	}
	return path, nil
})

const nodeConfig = `
server_name: %s
listen: %s
http: %s
log_file: nats.log
jetstream {store_dir: %q, sync_interval: always}
cluster {name: sdgate, listen: %s, routes: [%s], advertise: %s, no_advertise: true}
`

// cluster is three nats-server processes. They reach each other by relays alone, since the
// address that each tells of is one that nothing listens on.
type cluster struct {
	t     *testing.T
	nodes []*node
}

type node struct {
	t                                 *testing.T
	name, dir, client, monitor, route string
	store                             string
	disk                              *sdtest.Disk    // nil without the right to mount
	routes                            []*sdtest.Relay // to it and from it
	cmd                               *exec.Cmd       // nil while it is down
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{t: t}
	for i := range 3 {
		n := &node{t: t, name: fmt.Sprint("n", i), dir: t.TempDir(), client: rig.Reserve(t).String(), monitor: rig.Reserve(t).String(), route: rig.Reserve(t).String()}
		n.store, n.disk = storeDir(t)
		c.nodes = append(c.nodes, n)
	}
	for _, n := range c.nodes {
		var routes []string
		for _, other := range c.nodes {
			if other != n {
				relay := sdtest.StartRelay(t, other.route)
				routes, n.routes, other.routes = append(routes, relay.URL), append(n.routes, relay), append(other.routes, relay)
			}
		}
		config := fmt.Sprintf(nodeConfig, n.name, n.client, n.monitor, n.store, n.route, strings.Join(routes, ", "), rig.Reserve(t))
		sdtest.Must(t, os.WriteFile(filepath.Join(n.dir, "nats.conf"), []byte(config), 0o600))
		n.start()
		t.Cleanup(n.clean)
	}
	return c
}

// storeDir returns a place for a store, which is on a disk of its own if one can be mounted.
func storeDir(t *testing.T) (string, *sdtest.Disk) {
	disk, err := sdtest.MountDisk(t)
	if err != nil {
		return filepath.Join(t.TempDir(), "store"), nil
	}
	return filepath.Join(disk.Dir, "store"), disk
}

func (n *node) start() {
	path, err := natsServer()
	if err != nil {
		n.t.Fatal(err)
	}
	cmd := exec.Command(path, "--config", "nats.conf")
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = n.dir, os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		n.t.Fatal(err)
	}
	n.cmd = cmd
}

func (n *node) signal(signal syscall.Signal) {
	if err := n.cmd.Process.Signal(signal); err != nil {
		n.t.Fatalf("send NATS node %s the signal %q: %v", n.name, signal, err)
	}
}

// wait waits for the end that a signal has asked for.
func (n *node) wait() {
	_ = n.cmd.Wait() // it reports the signal
	n.cmd = nil
}

func (n *node) kill() {
	n.signal(syscall.SIGKILL)
	n.wait()
}

func (n *node) clean() {
	if n.cmd != nil {
		n.kill()
	}
	if log, err := os.ReadFile(filepath.Join(n.dir, "nats.log")); err == nil && n.t.Failed() {
		n.t.Logf("the log of NATS node %s:\n%s", n.name, log[max(0, len(log)-4000):])
	}
}

// setting points a gateway at the cluster.
func (c *cluster) setting() string {
	var urls []string
	for _, n := range c.nodes {
		urls = append(urls, "nats://"+n.client)
	}
	return "SDGATE_NATS_URL=" + strings.Join(urls, ",")
}

// relayed points a gateway at the cluster by a network of its own.
func (c *cluster) relayed() (setting string, relays []*sdtest.Relay) {
	var urls []string
	for _, n := range c.nodes {
		relay := sdtest.StartRelay(c.t, n.client)
		urls, relays = append(urls, relay.URL), append(relays, relay)
	}
	return "SDGATE_NATS_URL=" + strings.Join(urls, ","), relays
}

// awaitWhole waits until every node has caught up with every stream.
func (c *cluster) awaitWhole() {
	for _, n := range c.nodes {
		sdtest.Eventually(c.t, "a healthy NATS node "+n.name, func() bool {
			resp, err := monitorClient.Get("http://" + n.monitor + "/healthz")
			return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
		})
	}
}

// leader waits for a node to say that it leads a stream.
func (c *cluster) leader(stream string) *node {
	i := -1
	sdtest.Eventually(c.t, "a leader of "+stream, func() bool {
		i = slices.IndexFunc(c.nodes, func(n *node) bool { return n.leads(stream) })
		return i >= 0
	})
	return c.nodes[i]
}

var monitorClient = &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func (n *node) leads(stream string) bool {
	resp, err := monitorClient.Get("http://" + n.monitor + "/jsz?streams=true")
	if err != nil {
		return false
	}
	var report struct {
		Accounts []struct {
			Streams []struct {
				Name    string
				Cluster struct{ Leader string }
			} `json:"stream_detail"`
		} `json:"account_details"`
	}
	if errors.Join(json.NewDecoder(resp.Body).Decode(&report), resp.Body.Close()) != nil {
		return false
	}
	for _, account := range report.Accounts {
		for _, s := range account.Streams {
			if s.Name == stream && s.Cluster.Leader == n.name {
				return true
			}
		}
	}
	return false
}

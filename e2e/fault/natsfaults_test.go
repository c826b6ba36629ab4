//go:build linux

package fault

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

var streams = []string{"KV_sdgate-state", "sdgate-log-plain", "sdgate-log-pushed", "sdgate-log-topics"}

// atAnyNode strikes a node, which is mostly the leader of a stream. The cluster is whole before, so
// that no two nodes are ever behind.
func (d *dealer) atAnyNode(area, kind string, strike func(n *node, stream string) (end func())) fault {
	i, stream, leader := d.IntN(3), streams[d.IntN(len(streams))], d.IntN(4) > 0
	target := fmt.Sprint("node ", i, ", ", stream)
	if leader {
		target = "the leader of " + stream
	}
	return fault{area, kind, target, d.longHead(), func(w *world) func() {
		w.cluster.awaitWhole()
		if leader {
			return strike(w.cluster.leader(stream), stream)
		}
		return strike(w.cluster.nodes[i], stream)
	}}
}

func (d *dealer) atNode(signal string) fault {
	return d.atAnyNode("NATS node", signal, func(n *node, _ string) func() {
		switch signal {
		case freeze:
			n.signal(syscall.SIGSTOP)
			return func() { n.signal(syscall.SIGCONT) }
		case kill:
			n.kill()
			return n.start
		}
		n.signal(syscall.SIGTERM)
		return func() { n.wait(); n.start() }
	})
}

// networkFaults each disturb one relay.
var networkFaults = map[string]func(*sdtest.Relay) (end func()){
	"held writes":  (*sdtest.Relay).Hold,
	"held answers": (*sdtest.Relay).HoldAnswers,
	"a split":      split,
	"a split that breaks connections": func(r *sdtest.Relay) func() {
		defer r.Reset()
		return split(r)
	},
	"a delay": func(r *sdtest.Relay) func() {
		r.Delay(150 * time.Millisecond)
		return func() { r.Delay(0) }
	},
}

func split(r *sdtest.Relay) (end func()) {
	up, down := r.Hold(), r.HoldAnswers()
	return func() { up(); down() }
}

func disturb(relays []*sdtest.Relay, kind string) (end func()) {
	var ends []func()
	for _, r := range relays {
		ends = append(ends, networkFaults[kind](r))
	}
	return func() {
		for _, end := range ends {
			end()
		}
	}
}

func (d *dealer) atRoutes(kind string) fault {
	return d.atAnyNode("network among the nodes", kind, func(n *node, _ string) func() { return disturb(n.routes, kind) })
}

func (d *dealer) atGatewayNetwork(kind string) fault {
	i := d.IntN(d.gateways)
	return fault{"network to NATS", kind, fmt.Sprint("gateway ", i), d.longHead(), func(w *world) func() { return disturb(w.gateways[i].network, kind) }}
}

// storeFaults each harm a stream in the store of a node that is down.
var storeFaults = map[string]func(store, stream string) error{
	"a wiped store":  func(store, _ string) error { return os.RemoveAll(store) },
	"a wiped stream": func(store, stream string) error { return os.RemoveAll(sdtest.StreamDir(store, stream)) },
	"cut blocks":     onBlocks(func(content []byte) []byte { return content[:len(content)/2] }),
	"zeros in blocks": onBlocks(func(content []byte) []byte {
		clear(content[len(content)/2 : len(content)*3/4])
		return content
	}),
}

func onBlocks(harm func([]byte) []byte) func(store, stream string) error {
	return func(store, stream string) error {
		blocks, err := filepath.Glob(filepath.Join(sdtest.StreamDir(store, stream), "msgs", "*.blk"))
		for _, block := range blocks {
			content, err := os.ReadFile(block)
			if err != nil {
				return err
			}
			if err := os.WriteFile(block, harm(content), 0o600); err != nil {
				return err
			}
		}
		return err
	}
}

func (d *dealer) atStore(kind string) fault {
	return d.atAnyNode("store", kind, func(n *node, stream string) func() {
		n.kill()
		sdtest.Must(n.t, storeFaults[kind](n.store, stream))
		return n.start
	})
}

// atNodeDisk restarts the node at the end, since a NATS server that has met a full disk stores
// nothing more until then.
func (d *dealer) atNodeDisk() fault {
	return d.atAnyNode("store", "a full disk", func(n *node, _ string) func() {
		free := n.disk.Fill()
		return func() { free(); n.kill(); n.start() }
	})
}

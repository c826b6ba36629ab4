package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sdgate/sdgate/e2e/internal/freeport"
)

// clusterCost has three NATS servers share the cores and the disk, and so shows the worst that a
// cluster can cost, short of its network.
func clusterCost(t *trial) (figures []figure, _ error) {
	for _, w := range []struct {
		title string
		work  workload
	}{
		{"Catch-up of %d, source at 0 ms", pollingAll(100_000, 0)},
		{pushesTitle, acceptPushes},
	} {
		embedded, _, err := w.work(t, t.binary)
		if err != nil {
			return nil, err
		}
		var clustered pass
		var used usage
		if err := t.onCluster(func() error { clustered, used, err = w.work(t, t.binary); return err }); err != nil {
			return nil, err
		}
		figures = append(figures, figure{
			fmt.Sprintf(w.title+", on three NATS servers", clustered.count), "the embedded NATS",
			100 * clustered.rate() / embedded.rate(), target{unit: "%"}, fmt.Sprintf("%v, %v against %v", clustered, used, embedded),
		})
	}
	err := t.onCluster(func() error {
		delays, err := latency(t)
		for _, f := range delays {
			f.work, f.target = f.work+", on three NATS servers", target{unit: f.target.unit}
			figures = append(figures, f)
		}
		return err
	})
	return figures, err
}

const nodeConfig = `
server_name: n%d
listen: %s
http: %s
jetstream {store_dir: store, sync_interval: always}
cluster {name: bench, listen: %s, routes: [nats://%s]}
`

// onCluster has the gateways that do starts use a new cluster.
func (t *trial) onCluster(do func() error) error {
	server, err := t.natsServer()
	addresses, noPorts := freeAddresses(9)
	if err := cmp.Or(err, noPorts); err != nil {
		return err
	}
	clients, monitors, routes := addresses[:3], addresses[3:6], addresses[6:]
	for i := range 3 {
		dir, err := t.folder()
		if err != nil {
			return err
		}
		config := fmt.Appendf(nil, nodeConfig, i, clients[i], monitors[i], routes[i], strings.Join(routes, ", nats://"))
		node := exec.CommandContext(t.ctx, server, "--config", "nats.conf")
		node.Dir = dir
		if err := cmp.Or(os.WriteFile(filepath.Join(dir, "nats.conf"), config, 0o600), node.Start()); err != nil {
			return err
		}
		defer func() { _, _ = node.Process.Kill(), node.Wait() }()
	}
	for _, monitor := range monitors {
		if err := t.await(time.Minute, func() error { _, err := t.get("http://" + monitor + "/healthz"); return err }); err != nil {
			return err
		}
	}
	t.natsURL = "nats://" + strings.Join(clients, ",nats://")
	defer func() { t.natsURL = "" }()
	return do()
}

func freeAddresses(count int) (addresses []string, _ error) {
	for range count {
		address, err := freeport.Reserve()
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address.String())
	}
	return addresses, nil
}

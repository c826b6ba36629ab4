package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/sdgate/sdgate/internal/retry"
)

// tuneMemory fits garbage collection to the gateway until the context ends. GOGC and
// GOMEMLIMIT override it.
func tuneMemory(ctx context.Context) {
	// Under a container's memory limit, collect before the kernel steps in.
	_, _ = memlimit.Set(memlimit.WithRatio(0.8))
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := 0; retry.Sleep(ctx, 250*time.Millisecond) == nil; {
		metrics.Read(live)
		if wanted := gcPercent(live[0].Value.Uint64()); wanted != current {
			debug.SetGCPercent(wanted)
			current = wanted
		}
	}
}

// gcPercent lets a small heap grow freely, which saves time in a catch-up, and a large one
// little. Most of a large one is the embedded NATS's cache, which each collection trims.
func gcPercent(live uint64) int {
	const headroom = 192 << 20
	return int(min(max(100*headroom/max(live, 1), 30), 300)) / 10 * 10
}

package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// tuneMemory fits garbage collection to the gateway. GOGC and GOMEMLIMIT override it.
func tuneMemory() {
	// Under a container's memory limit, collect before the kernel steps in.
	_, _ = memlimit.Set(memlimit.WithRatio(0.8))
	if os.Getenv("GOGC") == "" {
		retune(struct{}{})
	}
}

// retune runs after each collection, by way of an object that the next one frees.
func retune(struct{}) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	debug.SetGCPercent(gcPercent(bytes(0)+bytes(2), bytes(1)))
	runtime.AddCleanup(new(*byte), retune, struct{}{})
}

// gcPercent sets how far the heap may grow before the next collection. live includes the stacks.
//
// A small heap may grow to 160 MiB. A collection costs in proportion to what it scans. Most of a
// large heap is the logs' indexes and the embedded NATS's cache, which hold no pointers, so a small
// room will do. Only when there is much to scan, as in a long catch-up, does the room grow with
// that, to keep the time linear.
func gcPercent(live, scanned int64) int {
	room := max(160<<20-live, 44<<20) + 3*max(scanned-80<<20, 0)
	return int(min(max(100*room/max(live, 1), 5), 300))
}

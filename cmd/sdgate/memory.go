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
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	debug.SetGCPercent(gcPercent(int64(heap[0].Value.Uint64()), int64(heap[1].Value.Uint64())))
	runtime.AddCleanup(new(*byte), retune, struct{}{})
}

// gcPercent sets how far the heap may grow before the next collection.
//
// A collection costs in proportion to what it scans, so the room grows with that, and a large
// load takes linear time. The rest of a large heap is the embedded NATS's cache of its store,
// which is cheap to collect. So the room shrinks with the whole, down to 5% when it is mostly cache.
func gcPercent(live, scanned int64) int {
	room := 192<<20 + 5*scanned - live/2
	return int(min(max(100*room/max(live, 1), 5), 300))
}

package main

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestTheHeapMayGrowWithWhatIsScannedAndNotWithTheCache(t *testing.T) {
	for name, c := range map[string]struct {
		live, scanned int64 // MiB
		want          int
	}{
		"before the first collection": {0, 0, 300},
		"idle":                        {8, 2, 300},
		"many subscribers":            {120, 60, 36},
		"a long catch-up":             {480, 120, 34},
		"ten times that":              {4800, 1200, 70},
		"mostly index":                {400, 20, 11},
	} {
		if got := gcPercent(c.live<<20, c.scanned<<20); got != c.want {
			t.Errorf("%s: got %d%%, want %d%%", name, got, c.want)
		}
	}
}

func TestEveryCollectionTunesTheNext(t *testing.T) {
	retune(struct{}{})
	for range 3 {
		const untuned = 1000
		debug.SetGCPercent(untuned)
		sdtest.Eventually(t, "the setting to be replaced", func() bool {
			runtime.GC()
			return debug.SetGCPercent(untuned) != untuned
		})
	}
}

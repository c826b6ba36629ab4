package main

import "testing"

func TestALargerHeapMayGrowByASmallerShare(t *testing.T) {
	for live, want := range map[uint64]int{0: 300, 8 << 20: 300, 192 << 20: 100, 384 << 20: 50, 4 << 30: 30} {
		if got := gcPercent(live); got != want {
			t.Errorf("with %d MiB live: got %d%%, want %d%%", live>>20, got, want)
		}
	}
}

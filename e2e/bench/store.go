package main

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// storeSize replaces every resource five times, all in one random order. That leaves live states
// in most blocks, which is the hard case for a sweep.
func storeSize(t *trial) ([]figure, error) {
	resources := t.scaled(100_000)
	s := newSubscriber(t, resources)
	g := &gateway{t: t, origin: "receive: {anonymous: true}", subscribers: []string{s.url}}
	if err := g.start(); err != nil {
		return nil, err
	}
	versions, peak := make([]int, resources), 0.0
	replace := func(order []int) error {
		for some := range slices.Chunk(order, 500) {
			feed := []byte(openFeed)
			for _, n := range some {
				versions[n]++
				feed = appendPushed(feed, n, versions[n])
			}
			if err := t.post(g.public+"/push/"+collection, append(feed, closeFeed...)); err != nil {
				return g.explain(err)
			}
			peak = max(peak, g.storeMiB())
		}
		_, err := g.deliver(versions, s)
		return err
	}

	random := rand.New(rand.NewPCG(1, 1))
	if err := replace(random.Perm(resources)); err != nil {
		return nil, err
	}
	live, order, start := g.storeMiB(), slices.Repeat(random.Perm(resources), 5), time.Now()
	random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	if err := replace(order); err != nil {
		return nil, err
	}
	replacing, size, rested := pass{len(order), time.Since(start)}, g.storeMiB(), time.Now()
	ended := rested
	for time.Since(rested) < 10*time.Second {
		if err := t.sleep(time.Second); err != nil {
			return nil, err
		}
		if now := g.storeMiB(); now < size-1 {
			size, rested = now, time.Now()
		}
	}
	used, err := g.stop(syscall.SIGTERM)
	return []figure{{
		fmt.Sprintf("Store after each of %d resources has been replaced five times", resources), "the store of the live states alone",
		size / live, target{atMost, 2, "×"},
		fmt.Sprintf("%.0f against %.0f MiB, of which %d MiB are bodies; replaced %v, with a peak of %.0f MiB, and at rest %.0f s later; %v",
			size, live, resources*len(fragment(1, 1))>>20, replacing, peak, rested.Sub(ended).Seconds(), used),
	}}, err
}

func (g *gateway) storeMiB() float64 {
	var size int64
	_ = filepath.WalkDir(filepath.Join(g.dir, storeDir), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // it has just been removed
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return float64(size) / (1 << 20)
}

package main

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"
)

// settle leaves the gateway alone for a time, which is shorter at a small scale, and stops it.
func (g *gateway) settle(d time.Duration, signal syscall.Signal) (usage, error) {
	if err := g.t.sleep(time.Duration(float64(d) * min(g.t.scale, 1))); err != nil {
		return usage{}, err
	}
	return g.stop(signal)
}

func idleMemory(t *trial) ([]figure, error) {
	const resources = 100
	source, s := newFeedSource(t, resources, 0), newSubscriber(t, resources)
	g := polling(t, source, []string{s.url})
	if _, err := g.load(source, s); err != nil {
		return nil, err
	}
	used, err := g.settle(5*time.Second, syscall.SIGTERM)
	return []figure{{fmt.Sprintf("RSS when idle, with %d resources and one subscriber", resources), "", used.rss, target{atMost, 64, " MiB"}, used.String()}}, err
}

// million loads and delivers a large snapshot, and then uses that store for restarts and updates.
func million(t *trial) ([]figure, error) {
	// Each poll lists the whole overlap again, so the default would make this a test of the feed.
	keys := []string{"interval: 1s", "overlap: 5s"}
	tenth := t.scaled(100_000)
	source, s := newSnapshotSource(t, tenth), newSubscriber(t, tenth)
	small, usedSmall, err := polling(t, source, []string{s.url}, keys...).loadAndStop(source, s)
	if err != nil {
		return nil, err
	}
	source, s = newSnapshotSource(t, 10*tenth), newSubscriber(t, 10*tenth)
	g := polling(t, source, []string{s.url}, keys...)
	large, used, err := g.loadAndStop(source, s)
	if err != nil {
		return nil, err
	}
	load := figure{
		fmt.Sprintf("Time to load and deliver a snapshot of %d", large.count), fmt.Sprint("one of ", small.count),
		large.took.Seconds() / small.took.Seconds(), target{atMost, 12, "×"},
		fmt.Sprintf("%v, %v against %v, %v", large, used, small, usedSmall),
	}

	afterStop, err := restart(g, source, s, "a clean stop")
	if err != nil {
		return nil, err
	}
	afterStop.raw = fmt.Sprintf("%.1f s against %.1f s; %s", afterStop.value, large.took.Seconds(), afterStop.raw)
	afterStop.baseline, afterStop.value, afterStop.target = "the time to load", 100*afterStop.value/large.took.Seconds(), target{atMost, 5, "%"}
	updates, err := updateAtRandom(g, source, s)
	if err != nil {
		return nil, err
	}
	afterKill, err := restart(g, source, s, "those updates and a kill")
	return []figure{load, afterStop, updates, afterKill}, err
}

// restart times a stopped gateway from its launch until it has pushed a change made meanwhile.
func restart(g *gateway, source *source, s *subscriber, after string) (figure, error) {
	source.update(0)
	want, start := source.state(), time.Now()
	if err := g.launch(); err != nil {
		return figure{}, err
	}
	end, err := g.deliver(want, s)
	if err != nil {
		return figure{}, err
	}
	used, err := g.usage()
	return figure{"Restart to first push, after " + after, "", end.Sub(start).Seconds(), target{atMost, 30, " s"}, used.String()}, err
}

// updateAtRandom changes resources all over the store, and kills the gateway once it has
// delivered them. The peak is that of the whole process, its start included.
func updateAtRandom(g *gateway, source *source, s *subscriber) (figure, error) {
	const perSecond = 500
	updates, resources, random := min(g.t.scaled(60*perSecond), 120*perSecond), len(source.versions), rand.New(rand.NewPCG(1, 1))
	limit := 320.0
	if resources > 1_000_000 {
		limit = 1024
	}
	before, err := g.usage()
	if err != nil {
		return figure{}, err
	}
	start := time.Now()
	if err := g.t.pace(updates, perSecond, func(int) { source.update(random.IntN(resources)) }); err != nil {
		return figure{}, err
	}
	last := time.Now()
	end, err := g.deliver(source.state(), s)
	if err != nil {
		return figure{}, err
	}
	used, err := g.stop(syscall.SIGKILL)
	return figure{
		fmt.Sprintf("Peak RSS with %d resources under %d random updates a second", resources, perSecond), "", used.peak, target{atMost, limit, " MiB"},
		fmt.Sprintf("delivered %v, the last %.1f s after it was made; CPU %.1f s; RSS %.0f MiB before, %.0f MiB after",
			pass{updates, end.Sub(start)}, end.Sub(last).Seconds(), used.cpu-before.cpu, before.rss, used.rss),
	}, err
}

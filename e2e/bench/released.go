package main

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// A workload runs on any build of sdgate.
type workload func(t *trial, binary string) (pass, usage, error)

// sideBySide runs a workload on the released gateway, and then on this one.
func sideBySide(t *trial, work workload) (then, now pass, usedThen, usedNow usage, err error) {
	released, err := t.released.binary()
	if err == nil {
		then, usedThen, err = work(t, released)
	}
	if err == nil {
		syscall.Sync()
		now, usedNow, err = work(t, t.binary)
	}
	return then, now, usedThen, usedNow, err
}

func rateAgainstReleased(t *trial, title string, work workload, times float64) ([]figure, error) {
	then, now, usedThen, usedNow, err := sideBySide(t, work)
	return []figure{{
		fmt.Sprintf(title, now.count), t.released.commit, now.rate() / then.rate(), target{atLeast, times, "×"},
		fmt.Sprintf("%v, %v against %v, %v", now, usedNow, then, usedThen),
	}}, err
}

// noSlower has the work of the rows slow, fast and backfill done by both gateways.
func noSlower(t *trial) (figures []figure, _ error) {
	for _, row := range []struct {
		title string
		work  workload
	}{
		{"Catch-up of %d, source at 20 ms", pollingAll(20_000, 20*time.Millisecond)},
		{"Catch-up of %d, source at 0 ms", pollingAll(100_000, 0)},
		{"Backfill of %d, batches of 1000", backfillAll},
	} {
		f, err := rateAgainstReleased(t, row.title, row.work, 1)
		if err != nil {
			return nil, err
		}
		figures = append(figures, f...)
	}
	return figures, nil
}

func pollingAll(resources int, delay time.Duration) workload {
	return func(t *trial, binary string) (pass, usage, error) {
		return pollAll(t, binary, t.scaled(resources), delay)
	}
}

func backfillAll(t *trial, binary string) (pass, usage, error) {
	const batch = 1000
	resources := max(t.scaled(100_000), 3*batch)
	g, err := storeOf(t, binary, resources)
	if err != nil {
		return pass{}, usage{}, err
	}
	p, _, used, err := g.backfillOne(resources, batch)
	return p, used, err
}

func snapshotRate(t *trial) ([]figure, error) {
	return rateAgainstReleased(t, "Loading and delivering a snapshot of %d", loadSnapshot, 2)
}

func loadSnapshot(t *trial, binary string) (pass, usage, error) {
	resources := t.scaled(1_000_000)
	source, s := newSnapshotSource(t, resources), newSubscriber(t, resources)
	g := polling(t, source, []string{s.url})
	g.binary = binary
	return g.loadAndStop(source, s)
}

const pushesTitle = "Accepting %d fragments, in pushes of 100 from 16 senders"

func pushRate(t *trial) ([]figure, error) {
	return rateAgainstReleased(t, pushesTitle, acceptPushes, 1.5)
}

// acceptPushes times the senders alone. A subscriber then shows that all was kept.
func acceptPushes(t *trial, binary string) (pass, usage, error) {
	resources := t.scaled(100_000)
	g := &gateway{t: t, binary: binary, origin: "receive: {anonymous: true}"}
	if err := g.start(); err != nil {
		return pass{}, usage{}, err
	}
	var senders errgroup.Group
	senders.SetLimit(16)
	start := time.Now()
	for from := 0; from < resources; from += 100 {
		senders.Go(func() error { return g.push(from, min(from+100, resources)) })
	}
	if err := senders.Wait(); err != nil {
		return pass{}, usage{}, err
	}
	p := pass{resources, time.Since(start)}
	used, err := g.stop(syscall.SIGTERM)
	if err == nil {
		_, _, _, err = g.backfillOne(resources, 1000)
	}
	return p, used, err
}

// push pushes the first version of a range of resources.
func (g *gateway) push(from, to int) error {
	feed := slices.Grow([]byte(openFeed), 1400*(to-from))
	for n := from; n < to; n++ {
		feed = appendPushed(feed, n, 1)
	}
	return g.explain(g.t.post(g.public+"/push/"+collection, append(feed, closeFeed...)))
}

const followers, followedPerSecond = 100, 500

func followingCost(t *trial) ([]figure, error) {
	then, now, usedThen, usedNow, err := sideBySide(t, followBusyLog)
	return []figure{{
		fmt.Sprintf("CPU of %d subscribers following %d changes a second, pushed ten at a time", followers, followedPerSecond), t.released.commit,
		100 * usedNow.cpu / usedThen.cpu, target{atMost, 33.3, "%"},
		fmt.Sprintf("%v, %v against %v, %v", now, usedNow, then, usedThen),
	}}, err
}

// followBusyLog counts entries delivered.
func followBusyLog(t *trial, binary string) (pass, usage, error) {
	const inPush = 10
	pushes := t.scaled(20 * followedPerSecond / inPush)
	g := &gateway{t: t, binary: binary, origin: "receive: {anonymous: true}"}
	var all []*subscriber
	for i := range followers {
		all = append(all, newSubscriber(t, pushes*inPush))
		g.subscribers = append(g.subscribers, all[i].url)
	}
	if err := g.start(); err != nil {
		return pass{}, usage{}, err
	}
	var senders errgroup.Group
	start := time.Now()
	err := t.pace(pushes, followedPerSecond/inPush, func(i int) {
		senders.Go(func() error { return g.push(i*inPush, (i+1)*inPush) })
	})
	if err := cmp.Or(senders.Wait(), err); err != nil {
		return pass{}, usage{}, err
	}
	end, err := g.deliver(firstVersions(pushes*inPush), all...)
	if err != nil {
		return pass{}, usage{}, err
	}
	used, err := g.stop(syscall.SIGTERM)
	return pass{pushes * inPush * followers, end.Sub(start)}, used, err
}

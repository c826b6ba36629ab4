package main

import (
	"fmt"
	"syscall"
	"time"
)

// manySubscribers has them all follow one collection, which changes ten times a second.
func manySubscribers(t *trial) ([]figure, error) {
	const resources, perSecond = 100, 10
	g := &gateway{t: t, origin: "receive: {anonymous: true}"}
	var all []*subscriber
	for range t.scaled(2000) {
		all = append(all, newSubscriber(t, resources))
		g.subscribers = append(g.subscribers, all[len(all)-1].url)
	}
	if err := g.start(); err != nil {
		return nil, err
	}
	versions, changes, start := make([]int, resources), t.scaled(30*perSecond), time.Now()
	err := t.pace(changes, perSecond, func(i int) {
		versions[i%resources]++
		if err := t.post(g.public+"/push/"+collection, pushOf(i%resources, versions[i%resources])); err != nil {
			t.fail(g.explain(err))
		}
	})
	if err != nil {
		return nil, err
	}
	last := time.Now()
	end, err := g.deliver(versions, all...)
	if err != nil {
		return nil, err
	}
	used, err := g.stop(syscall.SIGTERM)
	return []figure{{
		fmt.Sprintf("Peak RSS with %d subscribers of one collection, following %d changes a second", len(all), perSecond), "", used.peak, target{atMost, 256, " MiB"},
		fmt.Sprintf("%v entries, the last %.1f s after it was made; %v", pass{changes * len(all), end.Sub(start)}, end.Sub(last).Seconds(), used),
	}}, err
}

// manyCollections measures a gateway that has nothing to do. Half of its collections are polled.
func manyCollections(t *trial) ([]figure, error) {
	const resources, subscribersEach = 10, 5
	count, source := t.scaled(200), newFeedSource(t, resources, 0)
	g := polling(t, source, nil)
	for range subscribersEach {
		g.subscribers = append(g.subscribers, newSubscriber(t, resources).url)
	}
	for i := 1; i < count; i++ {
		g.others = append(g.others, []string{g.origin, "receive: {anonymous: true}"}[i%2])
	}
	source.open()
	if err := g.start(); err != nil {
		return nil, err
	}
	span := time.Duration(float64(time.Minute) * min(t.scale, 1))
	if err := t.sleep(span / 4); err != nil {
		return nil, err
	}
	before, err := g.usage()
	if err != nil {
		return nil, err
	}
	used, err := g.settle(time.Minute, syscall.SIGTERM)
	return []figure{{
		fmt.Sprintf("CPU of %d idle collections, half polled and half received, with %d subscribers each", count, subscribersEach), "one core",
		100 * (used.cpu - before.cpu) / span.Seconds(), target{atMost, 5, "%"},
		fmt.Sprintf("%.1f s in %.0f s; RSS %.0f MiB", used.cpu-before.cpu, span.Seconds(), used.rss),
	}}, err
}

package main

import (
	"fmt"
	"syscall"
	"time"
)

func fanOut(t *trial) ([]figure, error) {
	resources := t.scaled(4000)
	alone, usedAlone, err := fanOutBeside(t, resources, &broken{})
	if err != nil {
		return nil, err
	}
	beside, used, err := fanOutBeside(t, resources, newBroken(t))
	return []figure{{
		fmt.Sprintf("Time to send %d to 100 subscribers, 10 of them dead or hanging", resources), "the 90 alone",
		beside.took.Seconds() / alone.took.Seconds(), target{atMost, 1.1, "×"},
		fmt.Sprintf("%v, %v against %v, %v", beside, used, alone, usedAlone),
	}}, err
}

// fanOutBeside times a catch-up of 90 good subscribers. It counts entries delivered.
func fanOutBeside(t *trial, resources int, b *broken) (pass, usage, error) {
	var good []*subscriber
	var urls []string
	for range 90 {
		s := newSubscriber(t, resources)
		good, urls = append(good, s), append(urls, s.url)
	}
	source := newFeedSource(t, resources, 0)
	g := polling(t, source, append(urls, b.urls...), "snapshot: never")
	p, err := g.load(source, good...)
	if err == nil {
		err = b.awaitTried(t)
	}
	if err != nil {
		return p, usage{}, err
	}
	used, err := g.stop(syscall.SIGKILL) // a clean stop would wait for those that hang
	return pass{p.count * len(good), p.took}, used, err
}

// backlogMemory compares what broken subscribers cost at two sizes of backlog. The growth is
// given as a share of the fragments added: one copy of them would be 100%, and one for each
// subscriber 1000%. The target leaves room for the garbage collector's whims.
func backlogMemory(t *trial) ([]figure, error) {
	small := t.scaled(10_000)
	large := 10 * small
	atSmall, err := costOfBroken(t, small)
	if err != nil {
		return nil, err
	}
	atLarge, err := costOfBroken(t, large)
	added := float64((large-small)*len(fragment(large, 1))) / (1 << 20)
	return []figure{{
		fmt.Sprintf("Growth in memory as 10 dead or hanging subscribers' backlog goes from %d to %d", small, large), "one copy of the added fragments",
		100 * (atLarge - atSmall) / added, target{atMost, 25, "%"},
		fmt.Sprintf("they add %.0f MiB of RSS, then %.0f MiB; the added fragments are %.0f MiB", atSmall, atLarge, added),
	}}, err
}

// costOfBroken returns the MiB that broken subscribers add to a gateway on the same store.
// The store's own memory, which does grow with the resources, cancels out.
func costOfBroken(t *trial, backlog int) (float64, error) {
	g, err := storeOf(t, t.binary, backlog)
	if err != nil {
		return 0, err
	}
	g.roles = "pusher"
	if err := g.start(); err != nil {
		return 0, err
	}
	without, err := g.settle(time.Second, syscall.SIGTERM)
	if err != nil {
		return 0, err
	}
	b := newBroken(t)
	g.subscribers = append(g.subscribers, b.urls...)
	if err := g.launch(); err != nil {
		return 0, err
	}
	if err := b.awaitTried(t); err != nil {
		return 0, g.explain(err)
	}
	with, err := g.settle(4*time.Second, syscall.SIGKILL)
	return with.rss - without.rss, err
}

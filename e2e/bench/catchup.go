package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const concurrency = 64

func slowCatchUp(t *trial) ([]figure, error) {
	const delay = 20 * time.Millisecond
	resources := t.scaled(20_000)
	serial, err := fetchAll(t, t.scaled(100), delay, 1)
	if err != nil {
		return nil, err
	}
	f, gateway, err := catchUp(t, resources, delay, 90)
	return []figure{f, {
		"The same", "a serial client", gateway.rate() / serial.rate(), target{atLeast, 40, "×"},
		fmt.Sprintf("%v against %v", gateway, serial),
	}}, err
}

func fastCatchUp(t *trial) ([]figure, error) {
	f, _, err := catchUp(t, t.scaled(100_000), 0, 40)
	return []figure{f}, err
}

// catchUp compares a gateway, which must also log and deliver each fragment, with a bare fetch loop.
func catchUp(t *trial, resources int, delay time.Duration, percent float64) (figure, pass, error) {
	bare, err := fetchAll(t, resources, delay, concurrency)
	if err != nil {
		return figure{}, pass{}, err
	}
	gateway, used, err := pollAll(t, t.binary, resources, delay)
	return figure{
		fmt.Sprintf("Catch-up of %d, source at %d ms, concurrency %d", resources, delay.Milliseconds(), concurrency),
		"a bare fetch loop", 100 * gateway.rate() / bare.rate(), target{atLeast, percent, "%"},
		fmt.Sprintf("%v against %v; %v", gateway, bare, used),
	}, gateway, err
}

func pollAll(t *trial, binary string, resources int, delay time.Duration) (pass, usage, error) {
	source, subscriber := newFeedSource(t, resources, delay), newSubscriber(t, resources)
	g := polling(t, source, []string{subscriber.url}, "snapshot: never", fmt.Sprint("concurrency: ", concurrency))
	g.binary = binary
	return g.loadAndStop(source, subscriber)
}

// fetchAll times the least that a client can do: it scans the pages of a new source for links
// while its workers fetch them. It parses, stores and pushes nothing.
func fetchAll(t *trial, resources int, delay time.Duration, workers int) (pass, error) {
	source, links := newFeedSource(t, resources, delay), make(chan int, resources)
	var fetched atomic.Int64
	var running sync.WaitGroup
	start := source.open()
	for range workers {
		running.Go(func() {
			for n := range links {
				if _, err := t.get(fmt.Sprint(source.url, "/fragment/", n)); err != nil {
					t.fail(err)
					return
				}
				fetched.Add(1)
			}
		})
	}
	err := walk(t, source, links)
	close(links)
	running.Wait()
	p := pass{int(fetched.Load()), time.Since(start)}
	err = cmp.Or(err, context.Cause(t.ctx))
	if err == nil && p.count != resources {
		err = fmt.Errorf("the bare loop fetched %d of %d fragments", p.count, resources)
	}
	return p, err
}

func walk(t *trial, s *source, links chan<- int) error {
	for from := 0; from >= 0; {
		page, err := t.get(fmt.Sprint(s.url, "/fragments?from=", from))
		if err != nil {
			return err
		}
		for entry := range bytes.SplitSeq(page, []byte("</entry>")) {
			if n := numberAfter(entry, `href="/fragment/`); n >= 0 {
				links <- n
			}
		}
		from = numberAfter(page, `href="/fragments?from=`)
	}
	return nil
}

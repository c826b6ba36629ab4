package poller

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

// Fetching goes on while a batch is synced to disk, up to this much.
const (
	maxQueued      = 2000
	maxQueuedBytes = 32 << 20
)

// While fetches are queued, a result may linger until there are minAppend.
const (
	linger    = 100 * time.Millisecond
	minAppend = 500
)

var errNotTried = errors.New("the source is down")

// fetchers fetch fragments in the background. Its methods belong to the poller's goroutine.
type fetchers struct {
	jobs    chan result
	results chan result
	room    *semaphore.Weighted // bytes in results
	breaker breaker
	stop    func()

	busy, retrying, maxRetrying int
}

// result is one fetch. The fetchers read nothing through task.
type result struct {
	task    *task
	version int
	links   []state.Link
	isRetry bool

	started  time.Time
	fragment *bridge.Fragment
	from     source.Copy
	err      error
}

func (r *result) weight() int64 {
	if r.fragment == nil {
		return 0
	}
	return min(int64(len(r.fragment.Body)), maxQueuedBytes)
}

func startFetchers(ctx context.Context, src *source.Source, log *bridge.Log, concurrency int) *fetchers {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	f := &fetchers{
		jobs:    make(chan result, maxQueued),
		results: make(chan result, maxQueued),
		room:    semaphore.NewWeighted(maxQueuedBytes),
		stop:    func() { cancel(); running.Wait() },
		// Fragments that hang at every try must leave room for the others.
		maxRetrying: max(1, concurrency/2),
	}
	for range concurrency {
		running.Go(func() { f.serve(ctx, src, log) })
	}
	return f
}

func (f *fetchers) serve(ctx context.Context, src *source.Source, log *bridge.Log) {
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-f.jobs:
			r.started, r.err = time.Now(), errNotTried
			if f.breaker.cause() == nil {
				r.fragment, r.from, r.err = src.Fetch(ctx, r.links, log)
				f.breaker.record(r.err, r.isRetry)
			}
			if f.room.Acquire(ctx, r.weight()) != nil || ctx.Err() != nil {
				return
			}
			f.results <- r
		}
	}
}

func (f *fetchers) isFull() bool { return f.busy >= maxQueued }

// start queues as many of the tasks as there is room for, and returns the rest.
func (f *fetchers) start(tasks []*task) []*task {
	for ; len(tasks) > 0 && !f.isFull(); tasks = tasks[1:] {
		t := tasks[0]
		if t.failures > 0 {
			if f.retrying >= f.maxRetrying {
				break
			}
			f.retrying++
		}
		f.busy++
		t.fetching, tasks[0] = true, nil // or the list would keep every finished task of a catch-up
		f.jobs <- result{task: t, version: t.version, links: t.links, isRetry: t.failures > 0}
	}
	return tasks
}

// gather returns first and all other results that are ready, so batches grow with the load.
func (f *fetchers) gather(first result) []result {
	// An append costs milliseconds whatever its size, so in a catch-up it waits for more.
	for began := time.Now(); len(f.jobs) > 0 && len(f.results) < minAppend && time.Since(began) < linger; {
		time.Sleep(linger / 10)
	}
	results := append(make([]result, 0, len(f.results)+1), first)
	for range cap(results) - 1 {
		results = append(results, <-f.results)
	}
	for _, r := range results {
		f.room.Release(r.weight())
		r.task.fetching = false
		f.busy--
		if r.isRetry {
			f.retrying--
		}
	}
	return results
}

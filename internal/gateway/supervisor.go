package gateway

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/state"
)

const (
	// reloadGrace is what a request gets when its subscriber is removed or moved.
	reloadGrace = 2 * time.Second
	// stopGrace is what it gets when the gateway stops.
	stopGrace = 20 * time.Second
)

// supervisor starts and stops this replica's workers. Only get and all may be called from other
// goroutines than Run's.
type supervisor struct {
	exits  chan *running // each must be passed to forget
	config func() *config.Config

	mu      sync.Mutex
	running map[string]*running
	starts  int
}

// running is a job's worker, with its goroutine.
type running struct {
	runner
	name           string
	job            job
	limiter        *httpclient.Limiter // of its subscriber, or nil
	abort, abandon func()              // the first ends the round under way, and the second the tidying up too
	stopping       bool
	takenOver      bool
}

func (s *supervisor) get(name string) *running {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running[name]
}

// all also returns how many workers have been started so far.
func (s *supervisor) all() (workers []*running, starts int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.running)), s.starts
}

func (s *supervisor) names() []string { return slices.Collect(maps.Keys(s.running)) }

func (s *supervisor) forget(w *running) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, w.name)
}

// startMissing starts each of our jobs that has no worker, not even one that is stopping.
func (s *supervisor) startMissing(jobs map[string]job, ours []string, env origin.Env) {
	for _, name := range ours {
		if s.running[name] != nil {
			continue
		}
		if err := s.start(name, jobs[name], env); err != nil {
			env.Logger.Error("cannot start", "job", name, "error", err)
		}
	}
}

func (s *supervisor) start(name string, j job, env origin.Env) error {
	if j.subscriber != "" {
		env.Logger = env.Logger.With("subscriber", j.subscriber)
	}
	env.Collection, env.Logger = j.collection, env.Logger.With("collection", j.collection)
	limiter := s.limiterFor(j)
	r, err := j.newRunner(env, s.config, limiter)
	if err != nil {
		return err
	}
	closing, abandon := context.WithCancel(context.Background())
	ctx, abort := context.WithCancel(closing)
	w := &running{runner: r, name: name, job: j, limiter: limiter, abort: abort, abandon: abandon}
	go func() {
		w.takenOver = errors.Is(r.run(ctx, closing), state.ErrTakenOver)
		if w.takenOver {
			env.Logger.Info("another replica has taken over")
		}
		abandon()
		s.exits <- w
	}()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[name] = w
	s.starts++
	return nil
}

// limiterFor returns the limiter that the subscriber's other workers have, or else a new one.
func (s *supervisor) limiterFor(j job) *httpclient.Limiter {
	if j.push.Rate == "" {
		return nil
	}
	for _, w := range s.running {
		if w.job.subscriber == j.subscriber && w.job.push.Rate == j.push.Rate {
			return w.limiter
		}
	}
	return httpclient.NewLimiter(httpclient.ParseRate(j.push.Rate))
}

// stopOutdated stops each worker whose job is not ours, or is not as it was.
func (s *supervisor) stopOutdated(jobs map[string]job, ours []string) {
	for name, w := range s.running {
		switch j := jobs[name]; {
		case w.stopping, reflect.DeepEqual(j, w.job) && slices.Contains(ours, name):
		case j.push.URL == w.job.push.URL:
			w.stop(w.job.push.Timeout + reloadGrace) // the next request must not overtake this one
		default:
			w.stop(reloadGrace)
		}
	}
}

func (s *supervisor) stopAll(grace time.Duration) {
	for _, w := range s.running {
		w.stop(grace)
		time.AfterFunc(grace+reloadGrace, w.abandon)
	}
}

func (w *running) stop(grace time.Duration) {
	w.stopping = true
	if w.drain() {
		time.AfterFunc(grace, w.abort)
	} else {
		w.abort()
	}
}

package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/pusher"
	"github.com/sdgate/sdgate/state"
)

// worker runs a poller or a pusher, round after round.
type worker struct {
	name string
	job
	poller  *poller.Poller // one of these two
	pusher  *pusher.Pusher
	trouble *trouble

	wake     chan struct{}
	stopping <-chan struct{}
	finish   func() // starts no further round
	abort    func() // also ends the round under way
	abandon  func() // also ends the tidying up

	takenOver bool
}

func (g *Gateway) start(name string, j job) error {
	client, err := j.client()
	if err != nil {
		return err
	}
	logger := j.logger(g.logger)
	w := &worker{name: name, job: j, wake: make(chan struct{}, 1)}
	closing, abandon := context.WithCancel(context.Background())
	rounds, abort := context.WithCancel(closing)
	running, finish := context.WithCancel(rounds)
	w.stopping, w.finish, w.abort, w.abandon = running.Done(), finish, abort, abandon

	var round func(context.Context) (time.Duration, error)
	var tidy func()
	if j.poll != nil {
		w.poller = poller.New(j.pollerConfig(g.env, client, logger), g.conn, g.store)
		w.trouble = &trouble{logger: logger, starts: "polling is failing", ends: "polling has recovered"}
		round, tidy = w.poller.Poll, w.poller.Close
	} else {
		w.pusher = pusher.New(j.pusherConfig(client, logger), g.conn, g.store)
		w.trouble = &trouble{logger: logger, starts: "delivery is failing", ends: "delivery has recovered"}
		round, tidy = w.pusher.Push, func() { w.pusher.Close(closing) }
	}
	g.locked(func() { g.workers[name] = w })
	go func() {
		w.loop(rounds, round)
		tidy()
		client.CloseIdleConnections()
		abandon()
		g.exits <- w
	}()
	return nil
}

func (w *worker) loop(ctx context.Context, round func(context.Context) (time.Duration, error)) {
	for !w.isStopping() {
		pause, err := round(ctx)
		if w.takenOver = errors.Is(err, state.ErrTakenOver); w.takenOver || ctx.Err() != nil {
			return
		}
		w.trouble.note(err)
		select {
		case <-time.After(pause):
		case <-w.wake:
		case <-w.stopping:
		}
	}
}

// stop ends the worker. A request to a subscriber cannot be recalled, so one that is under
// way gets time to finish.
func (w *worker) stop(grace time.Duration) {
	if w.finish(); w.pusher == nil {
		w.abort()
	} else {
		time.AfterFunc(grace, w.abort)
	}
}

func (w *worker) isStopping() bool {
	select {
	case <-w.stopping:
		return true
	default:
		return false
	}
}

// rouse ends the worker's pause.
func (w *worker) rouse() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

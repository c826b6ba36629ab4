package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/bridge"
)

const (
	pushesPerSecond = 100
	warmUpPushes    = 50
)

func latency(t *trial) ([]figure, error) {
	pushes := warmUpPushes + t.scaled(1200)
	bare, err := relay(t, pushes)
	if err != nil {
		return nil, err
	}
	s := newSubscriber(t, pushes)
	g := &gateway{t: t, origin: "receive: {anonymous: true}", subscribers: []string{s.url}}
	if err := g.start(); err != nil {
		return nil, err
	}
	gateway, err := timePushes(t, g.public+"/push/"+collection, s, pushes)
	if err != nil {
		return nil, g.explain(err)
	}
	used, err := g.stop(syscall.SIGTERM)
	return []figure{{
		fmt.Sprintf("Push in to push out, p99 of %d at %d a second", len(gateway), pushesPerSecond), "a synced publish and two POSTs",
		gateway.percentile(99) / bare.percentile(99), target{atMost, 3, "×"},
		fmt.Sprintf("%v against %v; %v", gateway, bare, used),
	}}, err
}

// relay times the least that a durable gateway can do: take a POST, publish it to a stream
// that syncs, and post it on.
func relay(t *trial, pushes int) (delays, error) {
	dir, err := t.folder()
	if err != nil {
		return nil, err
	}
	conn, err := bridge.Connect(bridge.Options{Dir: dir, URL: t.natsURL})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if _, err := conn.Stream(t.ctx, jetstream.StreamConfig{Name: "relay", MaxMsgsPerSubject: -1}); err != nil {
		return nil, err
	}
	s := newSubscriber(t, pushes)
	return timePushes(t, t.serve(func(w http.ResponseWriter, r *http.Request) {
		feed, err := io.ReadAll(r.Body)
		if err == nil {
			_, err = conn.JetStream().Publish(t.ctx, "relay", feed)
		}
		if err == nil {
			err = t.post(s.url, feed)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	}), s, pushes)
}

// timePushes posts single changes, and times each until the subscriber has it. No push
// waits for the one before, so a stall counts against all that it holds up.
func timePushes(t *trial, url string, s *subscriber, pushes int) (delays, error) {
	sent := make([]time.Time, pushes)
	var posting sync.WaitGroup
	err := t.pace(pushes, pushesPerSecond, func(n int) {
		feed := pushOf(n, 1)
		sent[n] = time.Now()
		posting.Go(func() {
			if err := t.post(url, feed); err != nil {
				t.fail(err)
			}
		})
	})
	posting.Wait()
	if err != nil {
		return nil, err
	}
	if _, err := s.converge(t, firstVersions(pushes)); err != nil {
		return nil, err
	}
	var all delays
	for n := warmUpPushes; n < pushes; n++ {
		all = append(all, s.arrived[n].Sub(sent[n]))
	}
	slices.Sort(all)
	return all, nil
}

// delays are sorted.
type delays []time.Duration

// percentile is in milliseconds.
func (d delays) percentile(p int) float64 { return 1000 * d[(len(d)*p+99)/100-1].Seconds() }

func (d delays) String() string {
	return fmt.Sprintf("p50 %.1f, p99 %.1f, max %.1f ms", d.percentile(50), d.percentile(99), d.percentile(100))
}

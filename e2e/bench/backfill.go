package main

import (
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/bridge"
)

// backfill reads one store twice, each time through an embedded server that has just opened
// it. Both are timed from the end of their first batch, which leaves out the start.
func backfill(t *trial) ([]figure, error) {
	const batch = 1000
	resources := max(t.scaled(100_000), 3*batch)
	g, err := storeOf(t, t.binary, resources)
	if err != nil {
		return nil, err
	}
	bare, err := consume(t, filepath.Join(g.dir, storeDir), resources, batch)
	if err != nil {
		return nil, err
	}

	gateway, requests, used, err := g.backfillOne(resources, batch)
	return []figure{{
		fmt.Sprintf("Backfill of %d, batches of %d", resources, batch), "a bare ordered consumer",
		100 * gateway.rate() / bare.rate(), target{atLeast, 65, "%"},
		fmt.Sprintf("%v against %v; %d requests; %v", gateway, bare, requests, used),
	}}, err
}

// backfillOne starts a stopped gateway with one more subscriber, and stops it once that has everything.
func (g *gateway) backfillOne(resources, batch int) (_ pass, requests int, _ usage, _ error) {
	s := newSubscriber(g.t, resources)
	g.subscribers, g.roles = append(g.subscribers, s.url), "pusher"
	g.batch = fmt.Sprintf("batch: {entries: %d, bytes: 8000000}", batch)
	if err := g.launch(); err != nil {
		return pass{}, 0, usage{}, err
	}
	end, err := g.deliver(firstVersions(resources), s)
	if err != nil {
		return pass{}, 0, usage{}, err
	}
	used, err := g.stop(syscall.SIGTERM)
	s.mu.Lock()
	defer s.mu.Unlock()
	return pass{resources - s.inFirst, end.Sub(s.first)}, s.requests, used, err
}

// storeOf returns a stopped gateway that has loaded a snapshot and sent it to one subscriber.
func storeOf(t *trial, binary string, resources int) (*gateway, error) {
	source, s := newSnapshotSource(t, resources), newSubscriber(t, resources)
	g := polling(t, source, []string{s.url})
	g.binary = binary
	_, _, err := g.loadAndStop(source, s)
	return g, err
}

// consume times an ordered consumer on the collection's stream, after the first few fragments.
func consume(t *trial, store string, resources, untimed int) (pass, error) {
	conn, err := bridge.Connect(bridge.Options{Dir: store})
	if err != nil {
		return pass{}, err
	}
	defer conn.Close()
	consumer, err := conn.JetStream().OrderedConsumer(t.ctx, "sdgate-log-"+collection, jetstream.OrderedConsumerConfig{})
	if err != nil {
		return pass{}, err
	}
	messages, err := consumer.Messages()
	if err != nil {
		return pass{}, err
	}
	defer messages.Stop()
	watchdog := time.AfterFunc(2*time.Minute, messages.Stop)
	defer watchdog.Stop()

	var start time.Time
	for read := 0; read < resources; {
		m, err := messages.Next()
		if err != nil {
			return pass{}, fmt.Errorf("the bare consumer read %d of %d fragments: %w", read, resources, err)
		}
		if len(m.Data()) == 0 {
			continue // a control message
		}
		read++
		if read == untimed {
			start = time.Now()
		}
	}
	return pass{resources - untimed, time.Since(start)}, nil
}

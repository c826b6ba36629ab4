//go:build linux

package fault

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// fault is one thing that goes wrong. Whatever is random in it is drawn beforehand, so a
// seed always gives the same faults.
type fault struct {
	kind, target string
	head         time.Duration // until the round's next fault begins, or the round ends
	begin        func(*world) (end func())
}

// deck deals kinds of fault, and repeats none until all have had a turn.
type deck struct {
	random      *rand.Rand
	kinds, left []string
}

func (d *deck) deal() (kind string) {
	if len(d.left) == 0 {
		d.left = slices.Clone(d.kinds)
		d.random.Shuffle(len(d.left), func(i, j int) { d.left[i], d.left[j] = d.left[j], d.left[i] })
	}
	kind, d.left = d.left[0], d.left[1:]
	return kind
}

const (
	kill      = "kill -9"
	terminate = "SIGTERM"
	freeze    = "SIGSTOP"

	stalls = "a stall"
)

// dealer draws the faults of one seed.
type dealer struct {
	*rand.Rand
	gateway, nats, source, subscriber deck
}

func newDealer(seed uint64) *dealer {
	random := rand.New(rand.NewPCG(seed, 100))
	return &dealer{
		Rand:       random,
		gateway:    deck{random: random, kinds: []string{kill, kill, freeze, freeze, terminate}},
		nats:       deck{random: random, kinds: []string{kill, freeze, terminate}},
		source:     deck{random: random, kinds: slices.Sorted(maps.Keys(sourceFaults))},
		subscriber: deck{random: random, kinds: slices.Sorted(maps.Keys(subscriberFaults))},
	}
}

// round returns faults that are to overlap: first one at the sources or the subscribers,
// which leaves work half done, and then a signal to a gateway, a NATS node or both.
func (d *dealer) round() []fault {
	switch draw := d.IntN(10); {
	case draw < 1:
		return []fault{d.atSubscribers(stalls), d.atGateway(freeze)} // makes a request late
	case draw < 6:
		return []fault{d.atEdge(), d.atGateway(d.gateway.deal())}
	case draw < 8:
		return []fault{d.atEdge(), d.atNATS(d.nats.deal())}
	}
	return []fault{d.atEdge(), d.atNATS(d.nats.deal()), d.atGateway(d.gateway.deal())}
}

// crash returns the round that shows a cursor or checkpoint that runs ahead: both gateways
// die with every push unanswered, and with fetches that have hung for longer than the overlap.
func (d *dealer) crash() []fault {
	stall, hang := d.atSubscribers(stalls), d.atSources("a hang", false)
	stall.head, hang.head = 500*time.Millisecond, 4*time.Second
	return []fault{stall, hang, {kind: "gateway: " + kill, target: "both", begin: func(w *world) func() {
		for _, g := range w.gateways {
			g.Kill()
		}
		return func() {
			for _, g := range w.gateways {
				g.Launch()
			}
		}
	}}}
}

func (d *dealer) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)))
}

func (d *dealer) edgeHead() time.Duration { return d.between(200*time.Millisecond, 3*time.Second) }

// signalHead is from well within a lease to well past it, and past an election.
func (d *dealer) signalHead() time.Duration { return d.between(leaseTTL/4, 3*leaseTTL) }

func (d *dealer) atEdge() fault {
	if d.IntN(2) == 0 {
		return d.atSubscribers(d.subscriber.deal())
	}
	kind := d.source.deal()
	return d.atSources(kind, kind == "down" || d.IntN(3) == 0)
}

func (d *dealer) atSources(kind string, feedsToo bool) fault {
	target := "fragments"
	if feedsToo {
		target = "feeds and fragments"
	}
	return fault{"sources: " + kind, target, d.edgeHead(), func(w *world) func() {
		for _, s := range w.sources {
			afflict(s, sourceFaults[kind], feedsToo)
		}
		return func() {
			for _, s := range w.sources {
				s.Intercept(nil)
			}
		}
	}}
}

func (d *dealer) atSubscribers(kind string) fault {
	return fault{"subscribers: " + kind, "both", d.edgeHead(), func(w *world) func() {
		lasting, end := context.WithCancel(w.t.Context())
		fault := subscriberFaults[kind]
		if kind == stalls {
			fault = stallFirst(lasting)
		}
		for _, s := range w.subscribers {
			s.fault.Store(&fault)
		}
		return func() {
			for _, s := range w.subscribers {
				s.fault.Store(nil)
			}
			end()
		}
	}}
}

// stallFirst stalls the requests that are sent at once, and lets later ones overtake them.
func stallFirst(ctx context.Context) subscriberFault {
	began := time.Now()
	return func(b sdtest.Batch) (int, sdtest.Response) {
		if b.Arrived.Sub(began) < leaseTTL {
			return stall(ctx)(b)
		}
		return len(b.Entries), sdtest.Response{}
	}
}

func (d *dealer) atGateway(signal string) fault {
	i := d.IntN(2)
	return fault{"gateway: " + signal, fmt.Sprint("gateway ", i), d.signalHead(), func(w *world) func() {
		g := w.gateways[i]
		switch signal {
		case freeze:
			g.Freeze()
			return g.Thaw
		case kill:
			g.Kill()
			return g.Launch
		}
		g.Signal(syscall.SIGTERM)
		return func() {
			if code := g.Wait(); code != 0 {
				w.t.Errorf("gateway %d ended with code %d after SIGTERM", i, code)
			}
			g.Launch()
		}
	}}
}

func (d *dealer) atNATS(signal string) fault {
	i := d.IntN(3)
	stream := []string{"", "KV_sdgate-state", "sdgate-log-plain", "sdgate-log-paged"}[d.IntN(4)]
	target := "the leader of " + stream
	if stream == "" {
		target = fmt.Sprint("node ", i)
	}
	return fault{"NATS: " + signal, target, d.signalHead(), func(w *world) func() {
		n := w.cluster.nodes[i]
		if stream != "" {
			n = w.cluster.leader(stream)
		}
		switch signal {
		case freeze:
			n.signal(syscall.SIGSTOP)
			return func() { n.signal(syscall.SIGCONT) }
		case kill:
			n.kill()
			return n.start
		}
		n.signal(syscall.SIGTERM)
		return func() { n.wait(); n.start() }
	}}
}

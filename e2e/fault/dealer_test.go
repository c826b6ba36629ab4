//go:build linux

package fault

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

// fault is one thing that goes wrong. Whatever is random in it is drawn beforehand, so a
// seed always gives the same faults.
type fault struct {
	area, kind, target string
	head               time.Duration // until the round's next fault begins, or the round ends
	begin              func(*world) (end func())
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

// dealer draws the faults of one seed.
type dealer struct {
	*rand.Rand
	gateways int
	embedded bool
	hasDisks bool

	source, subscriber, edit, signal, network, store deck
}

func newDealer(seed uint64, w *world) *dealer {
	random := rand.New(rand.NewPCG(seed, 100))
	of := func(kinds ...string) deck { return deck{random: random, kinds: kinds} }
	d := &dealer{
		Rand: random, gateways: len(w.gateways), embedded: w.cluster == nil,
		source:     of(append(slices.Sorted(maps.Keys(sourceFaults)), cache, cache, rateLimit, rateLimit)...),
		subscriber: of(append(slices.Sorted(maps.Keys(subscriberFaults)), stalls)...),
		edit:       of(slices.Sorted(maps.Keys(edits))...),
		signal:     of(kill, kill, freeze, freeze, terminate),
		network:    of(slices.Sorted(maps.Keys(networkFaults))...),
		store:      of(slices.Sorted(maps.Keys(storeFaults))...),
	}
	d.hasDisks = w.gateways[0].disk != nil || !d.embedded && w.cluster.nodes[0].disk != nil
	return d
}

// round returns faults that are to overlap. The first are at the sources, the subscribers or the
// configuration, and leave work half done. Then come one at NATS, and one at a gateway.
func (d *dealer) round() (round []fault) {
	sometimes := func(percent int, draw func() fault) {
		if d.IntN(100) < percent {
			round = append(round, draw())
		}
	}
	sometimes(70, func() fault { return d.atSources(d.source.deal()) })
	sometimes(70, func() fault { return d.atSubscribers(d.subscriber.deal()) })
	sometimes(50, func() fault { return d.atConfiguration(d.edit.deal()) })
	if d.embedded {
		if d.hasDisks {
			sometimes(40, d.atEmbeddedDisk)
		}
	} else {
		sometimes(80, d.atNATS)
		sometimes(50, func() fault { return d.atGatewayNetwork(d.network.deal()) })
	}
	sometimes(70, func() fault { return d.atGateway(d.signal.deal()) })
	return round
}

// atNATS strikes one node, since a cluster of three bears the loss of no more.
func (d *dealer) atNATS() fault {
	switch draw := d.IntN(10); {
	case draw < 3:
		return d.atNode(d.signal.deal())
	case draw < 6:
		return d.atRoutes(d.network.deal())
	case draw < 7 && d.hasDisks:
		return d.atNodeDisk()
	}
	return d.atStore(d.store.deal())
}

// crash returns the round that shows a cursor or checkpoint that runs ahead: all gateways
// die with every push unanswered, and with fetches that have hung for longer than the overlap.
func (d *dealer) crash() []fault {
	stall, hang := d.atSubscribers(stalls), afflictSources("a hang", false, 4*time.Second)
	stall.head = 500 * time.Millisecond
	return []fault{stall, hang, {area: "gateway", kind: kill, target: "all", begin: func(w *world) func() {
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

func (d *dealer) shortHead() time.Duration { return d.between(200*time.Millisecond, 2*time.Second) }

// longHead is from well within a lease to well past it.
func (d *dealer) longHead() time.Duration { return d.between(leaseTTL/4, 5*leaseTTL/2) }

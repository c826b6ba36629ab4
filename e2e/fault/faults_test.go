//go:build linux

package fault

import (
	"context"
	"fmt"
	"regexp"
	"syscall"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

const (
	kill      = "kill -9"
	terminate = "SIGTERM"
	freeze    = "SIGSTOP"

	stalls    = "a stall"
	cache     = "a cache"
	rateLimit = "a rate limit"
)

func (d *dealer) atSources(kind string) fault {
	return afflictSources(kind, kind == "down" || d.IntN(3) == 0, d.shortHead())
}

func afflictSources(kind string, feedsToo bool, head time.Duration) fault {
	target := "fragments"
	if feedsToo {
		target = "feeds and fragments"
	}
	return fault{"sources", kind, target, head, func(w *world) func() {
		answer := sourceFaults[kind]
		switch kind {
		case cache:
			answer = newCache()
		case rateLimit:
			answer = newRateLimit()
		}
		w.cached.Store(kind == cache)
		for _, s := range w.sources {
			afflict(s, answer, feedsToo)
		}
		return func() {
			for _, s := range w.sources {
				s.Intercept(nil)
			}
			w.cached.Store(false)
		}
	}}
}

func (d *dealer) atSubscribers(kind string) fault {
	return fault{"subscribers", kind, "all", d.shortHead(), func(w *world) func() {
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

// edits are changes to the configuration: a pattern, and what replaces it.
var edits = map[string][2]string{
	"a subscriber paused":   {`large: \{`, "large: {paused: true, "},
	"a subscriber removed":  {`  small: .*`, ""},
	"a subscriber's URL":    {`(json: \{url: "[^"]*)`, "$1/moved"},
	"other batches":         {`entries: 10`, "entries: 3, wait: 100ms"},
	"a collection removed":  {`  (paged|topics): .*|paged, topics, `, ""},
	"other polling":         {`interval: ([34])00ms`, "interval: ${1}50ms, concurrency: 2"},
	"a narrower view":       {`of: pushed`, `of: pushed, omit: ["http://example.org/note"]`},
	"a file with a mistake": {`subscribers:`, "subscribers: ["},
}

// atConfiguration edits one gateway's file after the other's, and then takes the edit back.
func (d *dealer) atConfiguration(kind string) fault {
	lag := d.between(0, time.Second)
	configure := func(w *world, config string) {
		for _, g := range w.gateways {
			time.Sleep(lag / 2)
			g.Configure(config)
		}
	}
	return fault{"configuration", kind, "all", d.shortHead(), func(w *world) func() {
		edited := regexp.MustCompile(edits[kind][0]).ReplaceAllString(w.config, edits[kind][1])
		if edited == w.config {
			w.t.Fatalf("the edit %q changes nothing", kind)
		}
		configure(w, edited)
		return func() { configure(w, w.config) }
	}}
}

func (d *dealer) atGateway(signal string) fault {
	i := d.IntN(d.gateways)
	return fault{"gateway", signal, fmt.Sprint("gateway ", i), d.longHead(), func(w *world) func() {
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

func (d *dealer) atEmbeddedDisk() fault {
	return fault{"store", "a full disk", "embedded", d.longHead(), func(w *world) func() { return w.gateways[0].disk.Fill() }}
}

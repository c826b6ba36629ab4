package main

import (
	"bytes"
	"fmt"
	"net/http"
	"sync"
	"syscall"
	"time"
)

const largeBatches = "batch: {entries: 1000, bytes: 8000000}"

// census is a subscriber of any format. It checks that each resource comes once, and that each
// has the text that it must have and none that it must not.
type census struct {
	url string

	mu   sync.Mutex
	body bytes.Buffer
	seen []bool
	left int
	last time.Time
}

func newCensus(t *trial, resources int, idMark, required, forbidden string) *census {
	c := &census{seen: make([]bool, resources), left: resources}
	c.url = t.serve(func(_ http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.body.Reset()
		_, _ = c.body.ReadFrom(r.Body) // a cut one shows below
		for _, entry := range bytes.Split(c.body.Bytes(), []byte(idMark))[1:] {
			n := numberAfter(entry, resourcePrefix)
			if n < 0 || n >= resources || c.seen[n] || !bytes.Contains(entry, []byte(required)) || bytes.Contains(entry, []byte(forbidden)) {
				t.fail(fmt.Errorf("an entry is wrong, or comes twice: %s", entry))
				return
			}
			c.seen[n], c.left, c.last = true, c.left-1, time.Now()
		}
	})
	return c
}

// fillFrom starts a stopped gateway with a further subscriber, and times it until that has everything.
func (c *census) fillFrom(g *gateway) (pass, usage, error) {
	// Those before it are done. They keep their places, since those are their names.
	g.subscribers = append(g.subscribers, c.url)
	start := time.Now()
	if err := g.launch(); err != nil {
		return pass{}, usage{}, err
	}
	var took time.Duration
	err := g.t.await(20*time.Minute, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		took = c.last.Sub(start)
		if c.left > 0 {
			return fmt.Errorf("%d resources have yet to come", c.left)
		}
		return nil
	})
	if err != nil {
		return pass{}, usage{}, g.explain(err)
	}
	used, err := g.stop(syscall.SIGTERM)
	return pass{len(c.seen), took}, used, err
}

// A derivation sets a stopped gateway up to send its collection in another way.
type derivation func(t *trial, g *gateway, resources int) *census

func jsonBackfill(t *trial) ([]figure, error) {
	return compareWithAtom(t, "a JSON backfill", func(t *trial, g *gateway, resources int) *census {
		g.batch += "\n    format: json\n    context: {'@vocab': 'http://example.org/schema/'}"
		return newCensus(t, resources, `"resource":`, `"version":"version 1"`, `"deleted":true`)
	})
}

func largeView(t *trial) ([]figure, error) {
	return compareWithAtom(t, "making and sending a view", func(t *trial, g *gateway, resources int) *census {
		g.others, g.takes, g.subscribers = []string{"view: {of: " + collection + ", omit: ['http://example.org/schema/account']}"}, "c0", nil
		return newCensus(t, resources, "<core:resource>", versionPrefix+"1<", "NO93")
	})
}

// compareWithAtom times a derivation at two sizes, each beside a plain backfill from the same store.
func compareWithAtom(t *trial, work string, derive derivation) ([]figure, error) {
	var plain, derived [2]pass
	var used usage
	for i, resources := range []int{t.scaled(100_000), 10 * t.scaled(100_000)} {
		g, err := storeOf(t, t.binary, resources)
		if err != nil {
			return nil, err
		}
		g.batch = largeBatches
		plain[i], _, err = newCensus(t, resources, "<core:resource>", versionPrefix+"1<", "<sdgate:deleted/>").fillFrom(g)
		if err != nil {
			return nil, err
		}
		derived[i], used, err = derive(t, g, resources).fillFrom(g)
		if err != nil {
			return nil, err
		}
	}
	return []figure{
		{
			fmt.Sprintf("Time for %s of %d", work, derived[1].count), "the plain Atom backfill", derived[1].took.Seconds() / plain[1].took.Seconds(),
			target{atMost, 8, "×"}, fmt.Sprintf("%v against %v; %v", derived[1], plain[1], used),
		},
		{
			"The same", fmt.Sprint("one of ", derived[0].count), derived[1].took.Seconds() / derived[0].took.Seconds(),
			target{atMost, 12, "×"}, fmt.Sprintf("%v against %v", derived[1], derived[0]),
		},
	}, nil
}

//go:build linux

package fault

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the fault test; every fourth has the embedded NATS")
	seeds     = flag.Uint64("seeds", 1, "how many seeds the fault test runs")
	faults    = flag.Int("faults", 5, "the least number of faults for each seed")
)

func TestPromisesHoldUnderSeededFaults(t *testing.T) {
	t.Parallel()
	var total tally
	t.Cleanup(func() { total.print(t) })
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed%4 == 0)
			d := newDealer(seed, w)
			defer w.observe()()
			stop := w.churn(seed)
			defer stop()

			w.awaitFlow()
			dealt := w.suffer(d.crash())
			for len(dealt) < *faults {
				// Some rounds strike while the gateways still recover from the last.
				if d.IntN(4) > 0 {
					w.awaitFlow()
				}
				dealt = append(dealt, w.suffer(d.round())...)
			}
			stop()

			v := w.verdict()
			total.add(dealt, v)
			for _, violation := range v.Violations[:min(len(v.Violations), 20)] {
				t.Error(violation)
			}
			if v.UpToDate == 0 || v.Acknowledged == 0 {
				t.Errorf("a rule had nothing to judge: %d deliveries were up to date, and %d pushed states accepted", v.UpToDate, v.Acknowledged)
			}
		})
	}
}

// suffer plays one round, and returns it.
func (w *world) suffer(round []fault) []fault {
	var ends []func()
	for _, f := range round {
		ends = append(ends, f.begin(w))
		w.t.Logf("%s %s: %s (%s)", time.Now().UTC().Format("15:04:05.000"), f.area, f.kind, f.target)
		time.Sleep(f.head)
	}
	for _, end := range ends {
		end()
	}
	w.t.Logf("%s the round has ended", time.Now().UTC().Format("15:04:05.000"))
	return round
}

// tally sums up the seeds that came to a verdict.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(dealt []fault, v Verdict) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	for _, f := range dealt {
		t.counts["faults: "+f.area]++
		t.counts["faults: "+f.area+": "+f.kind]++
	}
	for what, n := range map[string]int{
		"seeds": 1, "faults": len(dealt), "changes": v.Changes, "changes: deletions": v.Deletions, "changes: pushed with a 200": v.Acknowledged,
		"states applied": v.Applied, "states applied: late": v.Late, "said to be up to date": v.UpToDate, "acceptances claimed": v.Claims,
		"violations": len(v.Violations),
	} {
		t.counts[what] += n
	}
}

func (t *tally) print(to *testing.T) {
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		to.Logf("%7d %s", t.counts[what], what)
	}
}

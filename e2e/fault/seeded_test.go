//go:build linux

package fault

import (
	"flag"
	"fmt"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the fault test")
	seeds     = flag.Uint64("seeds", 1, "how many seeds the fault test runs")
	faults    = flag.Int("faults", 5, "the least number of faults for each seed")
)

func TestPromisesHoldUnderSeededFaults(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			w, d := newWorld(t), newDealer(seed)
			stop := w.churn(seed)
			defer stop()

			w.awaitFlow()
			dealt := w.suffer(d.crash())
			for dealt < *faults {
				// Some rounds strike while the gateways still recover from the last.
				if d.IntN(4) > 0 {
					w.awaitFlow()
				}
				dealt += w.suffer(d.round())
			}
			stop()

			v := w.verdict()
			t.Logf("%d faults, %d changes (%d deletions), %d entries applied (%d late), %d acceptances claimed, %d violations",
				dealt, v.Changes, v.Deletions, v.Applied, v.Late, v.Claims, len(v.Violations))
			for _, violation := range v.Violations[:min(len(v.Violations), 20)] {
				t.Error(violation)
			}
		})
	}
}

// suffer plays one round, and returns its number of faults.
func (w *world) suffer(round []fault) int {
	var ends []func()
	for _, f := range round {
		w.t.Logf("%s %s (%s)", time.Now().UTC().Format("15:04:05.000"), f.kind, f.target)
		ends = append(ends, f.begin(w))
		time.Sleep(f.head)
	}
	for _, end := range ends {
		end()
	}
	return len(round)
}

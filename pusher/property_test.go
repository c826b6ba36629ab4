package pusher

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// Each value is the step that made it, so an older state is a smaller number.
func TestRandomAnswersLoseAndReorderNothing(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			r := newRig(t, func(c *Config) { c.MaxEntries, c.Block = 1+random.IntN(8), seed == 0 })
			r.sub.Respond(randomAnswers(rand.New(rand.NewPCG(seed, 1))))

			want, logged := map[string]string{}, map[string]uint64{}
			for step := range 150 {
				for i := 0; i == 0 && r.status().Backlog == 0 || random.IntN(3) == 0; i++ {
					name, value := fmt.Sprint("r", random.IntN(20)), strconv.Itoa(step)
					if _, live := want[base+name]; live && random.IntN(5) == 0 {
						delete(want, base+name)
						r.put(name + "=")
					} else {
						want[base+name] = value
						r.put(name + "=" + value)
					}
					logged[base+name] = r.writer.End().Sequence
				}
				if random.IntN(40) == 0 {
					r.restart()
				}
				r.elapse()
				_, _ = r.Push(t.Context()) // its error is the subscriber's
				r.checkDurability(want, logged)
			}

			r.sub.Respond(nil)
			_, _ = r.until("convergence", func() bool {
				r.elapse()
				return r.monitor.report.Get().State == Current && r.monitor.report.Get().ParkedCount == 0 && maps.Equal(want, r.sub.State())
			})
			r.expectParked()
			checkOrder(t, r.sub.Batches())
		})
	}
}

// randomAnswers always rejects some states, and fails in every other way now and then.
func randomAnswers(random *rand.Rand) func(sdtest.Batch) sdtest.Response {
	var mu sync.Mutex
	return func(b sdtest.Batch) sdtest.Response {
		mu.Lock()
		defer mu.Unlock()
		some := b.Entries[random.IntN(len(b.Entries))].ID
		failures := []sdtest.Response{
			{Status: 500, Body: some}, {Status: 500, Body: "urn:other:1"}, {Status: 500}, {Status: 400},
			{Status: 413}, {Status: 429}, {Status: 401}, {Status: 302}, {Status: 504},
		}
		if i := random.IntN(4 * len(failures)); i < len(failures) {
			return failures[i]
		}
		for _, e := range b.Entries {
			if step, _ := strconv.Atoi(e.Value); step%7 == 1 {
				return []sdtest.Response{{Status: 500, Body: e.ID}, {Status: 422}}[step%2]
			}
		}
		return sdtest.Response{}
	}
}

// checkDurability wants each state that the checkpoint has passed to be delivered or stored as parked.
func (r *rig) checkDurability(want map[string]string, logged map[string]uint64) {
	passed, got := r.checkpoint().Position.Sequence, r.sub.State()
	parked, err := r.store.Parked(r.t.Context(), r.cfg.Subscriber, r.cfg.Collection)
	sdtest.Must(r.t, err)
	for _, p := range parked {
		got[p.Resource] = want[p.Resource]
	}
	for resource, sequence := range logged {
		if sequence <= passed && got[resource] != want[resource] {
			r.t.Fatalf("the checkpoint is at %d, past the undelivered %s at %d", passed, resource, sequence)
		}
	}
}

// checkOrder looks at refused batches too, since a subscriber may have applied part of one.
func checkOrder(t *testing.T, batches []sdtest.Batch) {
	newest, sent, last := map[string]int{}, map[string]bool{}, map[string]string{}
	for i, b := range batches {
		inBatch := map[string]bool{}
		for _, e := range b.Entries {
			step, err := strconv.Atoi(e.Value)
			if inBatch[e.Resource] || err == nil && step < newest[e.Resource] || sent[e.ID] && last[e.Resource] != e.ID {
				t.Errorf("batch %d holds %s=%s twice, or after a newer state", i, e.Resource, e.Value)
			}
			inBatch[e.Resource], sent[e.ID], last[e.Resource] = true, true, e.ID
			newest[e.Resource] = max(step, newest[e.Resource])
		}
	}
}

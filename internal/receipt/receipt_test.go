package receipt_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/receipt"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAStateFindsExactlyItsReceipts(t *testing.T) {
	conn, _ := sdtest.Embedded(t)
	record, err := receipt.Open(t.Context(), conn, "some.things", time.Hour)
	sdtest.Must(t, err)
	random, began := rand.New(rand.NewPCG(1, 1)), time.Now()
	var states []*fragment.Fragment
	var want [][]receipt.Event
	add := func(p fragment.Position, events ...receipt.Event) {
		states, want = append(states, &fragment.Fragment{Position: p}), append(want, events)
	}
	sequence := uint64(0)
	for request := range 60 {
		event := receipt.Event{Subscriber: strconv.Itoa(request), Outcome: receipt.Accepted}
		var sent []fragment.Position
		for range 1 + random.IntN(5) {
			sequence += 2 + random.Uint64N(1<<random.IntN(request/2+1))
			p := fragment.Position{Log: "log", Sequence: sequence, Logged: began.Add(time.Duration(sequence))}
			sent = append(sent, p)
			add(p, event)
			add(p.Before())
			add(fragment.Position{Log: "another", Sequence: sequence, Logged: p.Logged})
			add(fragment.Position{Log: "log", Sequence: sequence, Logged: began.Add(time.Hour)}) // after a rollback
		}
		sdtest.Must(t, record.Add(t.Context(), receipt.For(event, sent...)))
	}
	got, err := record.Of(t.Context(), states)
	sdtest.Must(t, err)
	sdtest.Expect(t, "the events", got, want)
}

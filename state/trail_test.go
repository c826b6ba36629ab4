package state_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sdgate/sdgate/state"
)

func TestATrailStaysShortAndNeverClaimsTooMuch(t *testing.T) {
	random, c := rand.New(rand.NewPCG(1, 1)), &state.Checkpoint{}
	times := []time.Time{time.Unix(1_700_000_000, 0)}
	for sequence := range uint64(50_000) {
		now := times[sequence].Add(time.Duration(1+random.ExpFloat64()*500) * time.Millisecond)
		c.Trail = c.Trail.With(times[sequence], sequence, now)
		c.LastSuccess, c.Position.Sequence, times = now, sequence+1, append(times, now)
	}
	if len(*c.Trail) > 30 {
		t.Errorf("it has %d marks", len(*c.Trail))
	}
	for sequence, then := range times {
		got := c.PassedBy(then)
		if age := c.LastSuccess.Sub(then); got > uint64(sequence) || then.Sub(times[got]) > 4*age+5*time.Second {
			t.Fatalf("%s ago it was at %d, and is said to have been at %d", age, sequence, got)
		}
	}
}

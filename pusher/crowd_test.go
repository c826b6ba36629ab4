package pusher

import (
	"testing"
	"time"
)

func TestTheGapGrowsWithThePushersThatSend(t *testing.T) {
	var c crowd
	start := time.Unix(1000, 0)
	for _, step := range []struct {
		second, pushers int
		want            time.Duration
	}{
		{0, 1, 0},
		{1, 11, 20 * time.Millisecond},
		{2, 1, 20 * time.Millisecond}, // the others may yet send in this second
		{3, 1, 0},
		{4, 5000, 200 * time.Millisecond},
		{60, 1, 0},
	} {
		at := start.Add(time.Duration(step.second) * time.Second)
		for range step.pushers {
			c.sent(at, time.Time{})
		}
		if got := c.sent(at.Add(time.Millisecond), at); got != step.want {
			t.Errorf("with %d pushers in second %d the gap is %s, want %s", step.pushers, step.second, got, step.want)
		}
	}
}

package pusher

import "testing"

func TestWhatFollowsARequestOfRepairs(t *testing.T) {
	hangs := outcome{verdict: failed, culprit: entryAt(1)}
	for name, c := range map[string]struct {
		outcomes []outcome
		sent     int
		want     repairAction // of the last
		most     int
	}{
		"a success doubles the size": {[]outcome{{verdict: accepted}}, 4, repaired, 8},
		"up to the ceiling":          {[]outcome{{verdict: accepted}, {verdict: accepted}}, 4, repaired, 10},
		"a refusal halves it":        {[]outcome{{verdict: refused}}, 3, splitRepairs, 2},
		"an outage leaves it":        {[]outcome{{verdict: unavailable}, {verdict: busy}}, 4, retryRepairs, 4},
		"one that is rejected alone": {[]outcome{{verdict: rejected, culprit: entryAt(1)}}, 1, dropRepair, 4},
		"one that times out twice":   {[]outcome{hangs, hangs}, 1, retryRepairs, 4},
		"and three times":            {[]outcome{hangs, hangs, hangs}, 1, dropRepair, 4},
		"which spares the next":      {[]outcome{hangs, hangs, hangs, hangs}, 1, retryRepairs, 4},
		"an outage never drops one":  {[]outcome{{verdict: busy}, {verdict: busy}, {verdict: busy}}, 1, retryRepairs, 4},
	} {
		size := repairSize{most: 4, ceiling: 10}
		var got repairAction
		for _, o := range c.outcomes {
			got = size.decide(o, c.sent)
		}
		if got != c.want || size.most != c.most {
			t.Errorf("%s: got action %d and size %d, want %d and %d", name, got, size.most, c.want, c.most)
		}
	}
}

package pusher

import (
	"testing"

	"github.com/sdgate/sdgate/bridge"
)

func entryAt(sequence uint64) *entry {
	return &entry{Fragment: &bridge.Fragment{Position: bridge.Position{Sequence: sequence}}}
}

func TestWhoIsToBlame(t *testing.T) {
	down, ok := outcome{verdict: unavailable}, outcome{verdict: accepted}
	a, b := outcome{verdict: rejected, culprit: entryAt(1)}, outcome{verdict: rejected, culprit: entryAt(2)}
	for name, c := range map[string]struct {
		outcomes []outcome
		retried  stage
		full     bool
		want     decision // of the last
	}{
		"an outage backs off further":       {outcomes: []outcome{down, down, down}, want: decision{backOff, 3}},
		"a success ends that":               {outcomes: []outcome{down, down, ok, down}, want: decision{backOff, 1}},
		"a refused batch is split at once":  {outcomes: []outcome{{verdict: refused}}, want: decision{resend, 0}},
		"two strikes":                       {outcomes: []outcome{a, a}, want: decision{resend, 2}},
		"three strikes":                     {outcomes: []outcome{a, a, a}, want: decision{suspect, 3}},
		"three strikes, and no room":        {outcomes: []outcome{a, a, a}, full: true, want: decision{block, 3}},
		"a second culprit slows the search": {outcomes: []outcome{a, b}, want: decision{resend, 2}},
		"a suspect in an outage stays one":  {outcomes: []outcome{a}, retried: suspected, want: decision{suspect, 4}},
		"what the format cannot carry":      {outcomes: []outcome{{verdict: unsendable, culprit: entryAt(1)}}, want: decision{park, 0}},
	} {
		var judge blame
		var got decision
		for _, o := range c.outcomes {
			got = judge.decide(o, c.retried, !c.full)
		}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestTheSizeOfTheNextBatch(t *testing.T) {
	full, halved := newSize(100, 1000), size{entries: 2, bytes: 1000, maxEntries: 100, until: 13}
	sent := batch{entries: []*entry{entryAt(11), entryAt(12), entryAt(13)}}
	for name, c := range map[string]struct {
		before  size
		outcome outcome
		handled uint64
		want    size
	}{
		"an outage":                 {full, outcome{verdict: unavailable}, 10, full},
		"a named entry":             {full, outcome{verdict: rejected, id: "x"}, 10, full},
		"a refusal":                 {full, outcome{verdict: refused}, 10, halved},
		"the first half is taken":   {halved, outcome{verdict: accepted}, 12, halved},
		"the refused batch is past": {halved, outcome{verdict: accepted}, 13, size{100, 1000, 100, 13}},
		"too large":                 {full, outcome{verdict: tooLarge, size: 800}, 10, size{100, 400, 100, 0}},
	} {
		if got := c.before.after(sent, c.outcome, c.handled); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

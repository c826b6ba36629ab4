package pusher

import (
	"slices"
	"testing"

	"github.com/sdgate/sdgate/bridge"
)

func entryAt(sequence uint64) *entry {
	return &entry{Fragment: &bridge.Fragment{Position: bridge.Position{Sequence: sequence}}}
}

func TestWhoIsToBlame(t *testing.T) {
	down, ok, slow := outcome{verdict: unavailable}, outcome{verdict: accepted}, outcome{verdict: failed}
	bad, hangs := outcome{verdict: rejected, culprit: entryAt(1)}, outcome{verdict: failed, culprit: entryAt(1)}
	for name, c := range map[string]struct {
		outcomes []outcome
		retried  *reject
		room     room
		want     decision // of the last
	}{
		"an outage backs off further":          {outcomes: []outcome{down, down, down}, want: decision{backOff, 3}},
		"a success ends that":                  {outcomes: []outcome{down, down, ok, down}, want: decision{backOff, 1}},
		"a refused batch is split at once":     {outcomes: []outcome{{verdict: refused}}, want: decision{resend, 0}},
		"and so is one that times out":         {outcomes: []outcome{slow, slow}, want: decision{backOff, 0}},
		"two strikes":                          {outcomes: []outcome{bad, bad}, want: decision{resend, 2}},
		"three strikes":                        {outcomes: []outcome{bad, bad, bad}, want: decision{suspect, 0}},
		"three strikes, and no room":           {outcomes: []outcome{bad, bad, bad}, room: roomFull, want: decision{block, 3}},
		"a second culprit costs no wait":       {outcomes: []outcome{bad}, room: roomLeft, want: decision{suspect, 0}},
		"unless it was not rejected":           {outcomes: []outcome{hangs, hangs}, room: roomLeft, want: decision{suspect, 3}},
		"and a long run of those is an outage": {outcomes: slices.Repeat([]outcome{hangs}, shortRun+5), room: roomLeft, want: decision{suspect, 5}},
		"which never counts as a block":        {outcomes: []outcome{hangs, hangs, hangs}, room: roomFull, want: decision{backOff, 3}},
		"a suspect in an outage stays one":     {outcomes: []outcome{bad}, retried: &reject{stage: suspected}, want: decision{suspect, 0}},
		"so does its newer state":              {outcomes: []outcome{bad}, retried: &reject{stage: renewed}, want: decision{suspect, 0}},
		"a rejection at the last try":          {outcomes: []outcome{bad}, retried: &reject{stage: lastTry, lastTries: 1}, want: decision{park, 0}},
		"a timeout at the last try":            {outcomes: []outcome{hangs}, retried: &reject{stage: lastTry, lastTries: 1}, want: decision{suspect, 1}},
		"a timeout at the third":               {outcomes: []outcome{hangs}, retried: &reject{stage: lastTry, lastTries: 3}, want: decision{park, 0}},
		"what the format cannot carry":         {outcomes: []outcome{{verdict: unsendable, culprit: entryAt(1)}}, want: decision{park, 0}},
	} {
		var judge blame
		var got decision
		for _, o := range c.outcomes {
			got = judge.decide(o, c.retried, c.room)
		}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

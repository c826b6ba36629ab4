package poller

import (
	"testing"
	"time"
)

// at returns a time so many seconds into a day. That of 0 is the zero time.
func at(seconds int) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Date(2020, 1, 1, 0, 0, seconds, 0, time.UTC)
}

func TestGoalAfterAWalk(t *testing.T) {
	for name, c := range map[string]struct{ agreed, proposed, reach, pages, oldestNew, want int }{
		"one page counts at once":            {10, 10, 100, 1, 20, 100},
		"several pages wait":                 {0, 0, 100, 2, 20, 0},
		"the next walk finds nothing":        {10, 100, 100, 2, 0, 100},
		"it finds only later entries":        {10, 100, 200, 2, 150, 100},
		"it finds one within the overlap":    {10, 100, 100, 2, 70, 100},
		"it finds one that would be left":    {10, 100, 100, 2, 69, 10},
		"the clock went behind the goal":     {100, 100, 50, 2, 20, 50},
		"the clock went behind the proposal": {10, 100, 50, 2, 0, 50},
	} {
		g := goal{agreed: at(c.agreed), proposed: at(c.proposed)}
		g.update(at(c.reach), c.pages, at(c.oldestNew), 30*time.Second)
		if g != (goal{true, at(c.want), at(c.reach)}) {
			t.Errorf("%s: got %+v, want to agree on %s", name, g, at(c.want))
		}
	}
}

func TestCursorStaysBehindUnfinishedEntries(t *testing.T) {
	for name, c := range map[string]struct {
		cursor, agreed int
		unfinished     *time.Time
		want           int
	}{
		"no whole walk yet":      {10, 0, nil, 10},
		"all is finished":        {10, 100, nil, 100},
		"one after the goal":     {10, 100, new(at(150)), 100},
		"one before the goal":    {10, 100, new(at(50)), 50},
		"one in the overlap":     {10, 100, new(at(5)), 10},
		"one with no date":       {10, 100, new(at(0)), 10},
		"the goal has gone back": {100, 50, new(at(20)), 50},
	} {
		g := goal{agreed: at(c.agreed)}
		if got := g.allows(at(c.cursor), c.unfinished); !got.Equal(at(c.want)) {
			t.Errorf("%s: got %s, want %s", name, got, at(c.want))
		}
	}
}

func TestTheWindowStartsEarlyInWholeSeconds(t *testing.T) {
	if got := windowStart(at(100).Add(time.Second/2), 30*time.Second); !got.Equal(at(69)) {
		t.Errorf("got %s, want %s", got, at(69))
	}
	if got := windowStart(time.Time{}, time.Minute); !got.IsZero() {
		t.Errorf("with no cursor: got %s", got)
	}
}

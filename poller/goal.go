package poller

import (
	"time"
)

// goal is where the cursor may go once the listed entries are dealt with.
type goal struct {
	walked   bool      // a walk has come to an end
	agreed   time.Time // zero until a whole walk has been made
	proposed time.Time // by a walk of several pages, and waiting for another
}

// update takes in a whole walk. oldestNew is the oldest entry that no earlier walk
// listed, or zero.
//
// Pages shift while they are read, so a walk of several may have missed an entry. Its
// reach counts only when the next walk finds nothing that the move would leave behind.
func (g *goal) update(reach time.Time, pages int, oldestNew time.Time, overlap time.Duration) {
	g.walked = true
	switch {
	case pages <= 1 || reach.Before(g.agreed):
		g.agreed = reach
	case !g.proposed.IsZero() && (oldestNew.IsZero() || !oldestNew.Before(g.proposed.Add(-overlap))):
		g.agreed = g.proposed
		if reach.Before(g.agreed) {
			g.agreed = reach
		}
	}
	g.proposed = reach
}

// allows returns the cursor's next place. It stays at or before every entry that would
// have to be listed again after a crash, of which unfinished is the oldest, or nil.
func (g *goal) allows(cursor time.Time, unfinished *time.Time) time.Time {
	switch {
	case g.agreed.IsZero():
		return cursor
	case unfinished == nil || g.agreed.Before(*unfinished) || g.agreed.Before(cursor):
		return g.agreed
	case unfinished.After(cursor):
		return *unfinished
	}
	return cursor
}

// windowStart returns the since of a walk: whole seconds, and one early for a source that
// takes it as exclusive. It is zero for a walk from the beginning.
func windowStart(cursor time.Time, overlap time.Duration) time.Time {
	if start := cursor.Add(-overlap).Truncate(time.Second).Add(-time.Second); start.Unix() > 0 {
		return start
	}
	return time.Time{}
}

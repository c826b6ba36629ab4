package source

import "time"

const (
	// SettleAfter is how long a timestamp may go on being given to new changes after it
	// was first listed: a whole second, and a margin.
	SettleAfter = 2 * time.Second
	// maxZoneError is more than any wrong time zone can explain.
	maxZoneError = 27 * time.Hour
)

// Dates is what a walk showed of time at the source.
type Dates struct {
	Now    time.Time // the source's own time when the walk began
	newest time.Time // the newest entry that is not in the future

	// Of several pages, one may be a copy from a cache, which lacks what is later than complete.
	mixed    bool
	complete time.Time
}

func (d *Dates) see(updated time.Time) {
	// Date is in whole seconds.
	if updated.After(d.newest) && updated.Before(d.Now.Add(time.Second)) {
		d.newest = updated
	}
}

// Reach returns where a whole walk lets the cursor go. It goes by the entries, since their
// clock may not be the one behind Date, but never past the source's own time.
func (d Dates) Reach(cursor time.Time) time.Time {
	newest := d.newest
	if d.mixed && !d.complete.IsZero() && d.complete.Before(newest) {
		newest = d.complete
	}
	if newest.After(cursor) {
		cursor = newest
	}
	if cursor.After(d.Now) {
		return d.Now
	}
	return cursor
}

// plausible reports whether a date says anything of an entry's place among the others.
func (d Dates) plausible(updated time.Time) bool {
	return !updated.IsZero() && updated.Sub(d.Now) <= maxZoneError
}

// Ago returns how long before the walk a change was made: by its date, and at the least, since a
// time zone may be wrong.
func (d Dates) Ago(updated time.Time) (stated, least time.Duration) {
	if updated.IsZero() {
		return 0, 0
	}
	return max(d.Now.Sub(updated), 0), max(d.Now.Sub(updated)-maxZoneError, 0)
}

// Settled reports whether no further change can be given this timestamp.
func (d Dates) Settled(updated time.Time) bool {
	return !updated.IsZero() && (d.newest.Sub(updated) >= SettleAfter || d.Now.Sub(updated) > maxZoneError)
}

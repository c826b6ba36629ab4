package source

import (
	"net/url"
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

func TestReach(t *testing.T) {
	for name, c := range map[string]struct {
		cursor, now int
		entries     []int
		want        int
	}{
		"the newest entry":               {10, 100, []int{30, 50, 20}, 50},
		"no entry":                       {10, 100, nil, 10},
		"only entries in the overlap":    {10, 100, []int{5}, 10},
		"not an entry in the future":     {10, 100, []int{20, 101}, 20},
		"an entry of this very second":   {10, 100, []int{100}, 100},
		"not an entry with no date":      {0, 100, []int{0}, 0},
		"back to a clock that went back": {200, 100, []int{200}, 100},
	} {
		d := Dates{Now: at(c.now)}
		for _, updated := range c.entries {
			d.see(at(updated))
		}
		if got := d.Reach(at(c.cursor)); !got.Equal(at(c.want)) {
			t.Errorf("%s: got %s, want %s", name, got, at(c.want))
		}
	}
}

func TestSettled(t *testing.T) {
	const hour = 3600
	for name, c := range map[string]struct {
		updated, newest, now int
		want                 bool
	}{
		"the newest entry":             {100, 100, 100, false},
		"a second before the newest":   {99, 100, 100, false},
		"well before the newest":       {98, 100, 100, true},
		"old only by a wrong zone":     {100, 100, 26 * hour, false},
		"older than any zone explains": {100, 100, 28 * hour, true},
		"in the future":                {500, 100, 100, false},
		"no date":                      {0, 100, 100, false},
	} {
		if got := (Dates{Now: at(c.now), newest: at(c.newest)}).Settled(at(c.updated)); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestSinceIsInUTCAndLeavesTheRestOfTheAddress(t *testing.T) {
	since := at(69).In(time.FixedZone("", 3600))
	const param = "since=2020-01-01T00:01:09Z"
	for _, c := range []struct{ got, want string }{
		{withSince("/f", time.Time{}), "/f"},
		{withSince("/f#top", since), "/f?" + param},
		{withSince("//a//f?z=%2f&since=old&a", since), "//a//f?z=%2f&a&" + param},
		{carrySince("/f?page=2", since), "/f?page=2&" + param},
		{carrySince("/f?since=theirs", since), "/f?since=theirs"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestWhichRedirectsKeepTheFragment(t *testing.T) {
	from, _ := url.Parse("http://example.org/v1/things/7?syntax=rdf")
	for _, c := range []struct {
		status int
		to     string
		want   bool
	}{
		{302, "https://example.org/v1/things/7?syntax=rdf", true},
		{301, "/v2/things/7?syntax=rdf", true},
		{308, "/v1/things/7/?syntax=rdf", true},
		{302, "/v2/things/7?syntax=rdf", false},
		{301, "/login?syntax=rdf", false},
		{301, "/?syntax=rdf", false},
		{301, "?login", false},
	} {
		if to, _ := from.Parse(c.to); sameFragment(from, to, c.status) != c.want {
			t.Errorf("%d to %s: want %v", c.status, c.to, c.want)
		}
	}
}

package poller

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/source"
)

func TestOnlyASourceThatIsDownIsLeftAlone(t *testing.T) {
	now, down := time.Now(), errors.New("down")
	for name, c := range map[string]struct {
		walked      bool
		walk, fetch error
		outages     int // after one before
	}{
		"a good walk":       {true, nil, nil, 0},
		"no walk":           {false, nil, nil, 1},
		"a failed walk":     {true, down, nil, 2},
		"failed fetches":    {true, nil, down, 2},
		"a feed that loops": {true, source.ErrLoop, nil, 0},
	} {
		p := pace{outages: 1}
		p.walked(now, &source.Walk{Err: c.walk})
		p.endRound(c.walked, c.fetch, now)
		if p.outages != c.outages || p.allowsRequest(now) != (c.outages < 2) {
			t.Errorf("%s: %d outages, and the next walk in %s", name, p.outages, p.nextWalk.Sub(now))
		}
	}
}

func TestAStreakOfFailedFetchesIsAnOutage(t *testing.T) {
	for name, c := range map[string]struct {
		err     error
		times   int
		isRetry bool
		want    bool
	}{
		"some timeouts":      {context.DeadlineExceeded, outageStreak - 1, false, false},
		"many timeouts":      {context.DeadlineExceeded, outageStreak, false, true},
		"many of retries":    {context.DeadlineExceeded, outageStreak, true, false},
		"many bad fragments": {errors.New("bad"), failureStreak - 1, false, false},
		"only bad fragments": {errors.New("bad"), failureStreak, false, true},
	} {
		var b breaker
		for range c.times {
			b.record(c.err, c.isRetry)
		}
		if got := b.cause() != nil; got != c.want {
			t.Errorf("%s: tripped is %t", name, got)
		}
	}
}

func TestRunReportsAConfigThatIsOfNoUse(t *testing.T) {
	for _, cfg := range []Config{{Collection: "c"}, {URL: "http://localhost"}, {Collection: "a>", URL: "http://localhost"}} {
		if New(cfg, nil, nil).Run(t.Context()) == nil {
			t.Errorf("%+v was taken", cfg)
		}
	}
}

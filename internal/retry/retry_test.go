package retry

import (
	"context"
	"errors"
	"math"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestBackoffDoublesWithJitterUpToItsLast(t *testing.T) {
	b := Backoff{First: time.Second, Last: time.Minute}
	for failures, bounds := range map[int][2]float64{0: {1, 1.25}, 1: {1, 1.25}, 2: {2, 2.5}, 6: {32, 40}, 7: {45, 60}, math.MaxInt: {45, 60}} {
		waits := map[time.Duration]bool{}
		for range 100 {
			wait := b.After(failures)
			waits[wait] = true
			if wait.Seconds() < bounds[0] || wait.Seconds() > bounds[1] {
				t.Fatalf("waits %s after %d failures, want %v seconds", wait, failures, bounds)
			}
		}
		if len(waits) == 1 {
			t.Errorf("no jitter after %d failures", failures)
		}
	}
}

func TestRetryAfterIsReadByTheServersClock(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, " 120 ": 2 * time.Minute, "86400": time.Hour, "99999999999999999999999": time.Hour,
		"Mon, 04 Mar 2024 10:00:30 GMT": 30 * time.Second, "Mon, 04 Mar 2024 09:00:00 GMT": 0, "Thu, 01 Jan 2099 00:00:00 GMT": time.Hour,
	} {
		if got := Asked(http.Header{"Retry-After": {value}, "Date": {"Mon, 04 Mar 2024 10:00:00 GMT"}}); got != want {
			t.Errorf("%q asks for %s, want %s", value, got, want)
		}
	}
}

func TestRetryAfterWithoutADateIsReadByOurClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if got := Asked(http.Header{"Retry-After": {time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)}}); got != time.Minute {
			t.Errorf("asks for %s", got)
		}
	})
}

func TestSleepEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := Sleep(ctx, time.Second); err != nil || time.Since(start) != time.Second {
			t.Errorf("slept until %s: %v", time.Since(start), err)
		}
		if err := Sleep(ctx, time.Hour); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Minute {
			t.Errorf("slept until %s: %v", time.Since(start), err)
		}
	})
}

// Package retry says how long to wait before trying again.
package retry

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Backoff is a wait that doubles with each failure, from First up to Last.
type Backoff struct {
	First, Last time.Duration
}

// After returns the wait that follows the given number of failures in a row. It is
// lengthened by up to a quarter, or shortened so at the top, to keep waiters out of step.
func (b Backoff) After(failures int) time.Duration {
	wait := b.First
	for ; failures > 1 && wait < b.Last; failures-- {
		wait *= 2
	}
	jitter := rand.N(min(wait, b.Last)/4 + 1)
	if wait+jitter > b.Last {
		return b.Last - jitter
	}
	return wait + jitter
}

// maxAsked keeps a mistaken Retry-After from stopping a worker for days.
const maxAsked = time.Hour

// Asked returns the wait that a response asks for with Retry-After, or zero.
// A date is read against the response's own Date, since clocks differ.
func Asked(h http.Header) time.Duration {
	value := strings.TrimSpace(h.Get("Retry-After"))
	if seconds, err := strconv.ParseUint(value, 10, 64); !errors.Is(err, strconv.ErrSyntax) {
		return time.Duration(min(seconds, uint64(maxAsked/time.Second))) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(until.Sub(now), 0), maxAsked)
}

// Sleep waits for d, or returns the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

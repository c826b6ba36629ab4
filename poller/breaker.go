package poller

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"

	"github.com/sdgate/sdgate/internal/source"
)

// A source is taken to be down after this many fetches in a row have failed: as by an
// outage, or in any way at all.
const (
	outageStreak  = 32
	failureStreak = 1000
)

// breaker tells a source that is down from fragments that are bad.
type breaker struct {
	mu                sync.Mutex
	outages, failures int
	tripped           error
}

func (b *breaker) record(err error, isRetry bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	status := source.StatusOf(err)
	_, unreachable := errors.AsType[*net.OpError](err)
	switch {
	case err == nil:
		b.outages, b.failures = 0, 0
		return
	case isRetry && status != http.StatusTooManyRequests:
		return // it has its own backoff, and says little about the rest
	case unreachable || status >= http.StatusBadGateway || errors.Is(err, context.DeadlineExceeded):
		b.outages++
	}
	b.failures++
	if b.outages >= outageStreak || b.failures >= failureStreak || status == http.StatusTooManyRequests {
		b.tripped = err
	}
}

func (b *breaker) cause() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.tripped
}

func (b *breaker) reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outages, b.failures, b.tripped = 0, 0, nil
}

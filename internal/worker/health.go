package worker

import (
	"log/slog"
	"sync"
	"time"
)

// Health follows something that fails and recovers. It logs one line when a failure starts
// and one when it ends, however many attempts lie between. It is safe for concurrent use.
type Health struct {
	Logger             *slog.Logger
	Failing, Recovered string // the two messages

	mu    sync.Mutex
	last  error
	since time.Time
}

// Record takes in the result of an attempt.
func (h *Health) Record(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case err != nil && h.last == nil:
		h.since = time.Now()
		h.Logger.Warn(h.Failing, "error", err)
	case err == nil && h.last != nil:
		h.Logger.Info(h.Recovered, "after", time.Since(h.since).Round(time.Millisecond).String())
	}
	h.last = err
}

// Err returns the result of the last attempt.
func (h *Health) Err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.last
}

// Since returns when the present failure began, or zero if there is none.
func (h *Health) Since() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.last == nil {
		return time.Time{}
	}
	return h.since.UTC()
}

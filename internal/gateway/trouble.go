package gateway

import (
	"log/slog"
	"sync"
	"time"
)

// trouble follows something that fails and recovers. It logs one line when a failure
// starts and one when it ends, however many attempts lie between.
type trouble struct {
	logger       *slog.Logger
	starts, ends string

	mu    sync.Mutex
	last  error
	since time.Time
}

// note takes in the result of an attempt.
func (t *trouble) note(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case err != nil && t.last == nil:
		t.since = time.Now()
		t.logger.Warn(t.starts, "error", err)
	case err == nil && t.last != nil:
		t.logger.Info(t.ends, "after", time.Since(t.since).Round(time.Millisecond).String())
	}
	t.last = err
}

func (t *trouble) err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last
}

// textOf returns an error's text, or "" for nil.
func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

package worker

import (
	"sync/atomic"
	"time"
)

// A worker with nothing to do still looks at its stored record now and then. With many of them,
// each looks less often, so that together they make one request in idleSpacing.
const (
	minIdlePause = 2 * time.Second
	idleSpacing  = 40 * time.Millisecond
)

var idlers atomic.Int64

// CountIdler counts a worker that calls IdlePause, until done is called.
func CountIdler() (done func()) {
	idlers.Add(1)
	return func() { idlers.Add(-1) }
}

// IdlePause returns how long a worker may leave its record alone.
func IdlePause() time.Duration { return max(minIdlePause, time.Duration(idlers.Load())*idleSpacing) }

// An Idler is a Session that can tell when it has nothing to do.
type Idler interface {
	// Idle returns nil, or a channel that is closed when another round may be of use.
	Idle() <-chan struct{}
}

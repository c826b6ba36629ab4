package pusher

import (
	"sync"
	"time"
)

// A request costs as much as some fifty entries in it. So when many pushers follow busy logs, each
// leaves a gap between its requests, in which its next batch grows. One that is alone leaves none.
const (
	gapPerPusher = 2 * time.Millisecond
	maxGap       = 200 * time.Millisecond
)

var busyPushers crowd

// crowd counts the pushers that send, second by second.
type crowd struct {
	mu          sync.Mutex
	second      int64
	now, before int
}

// sent takes in a pusher's request, and returns the gap that it should leave. last is the time of
// its request before.
func (c *crowd) sent(at, last time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch second := at.Unix(); second {
	case c.second, c.second - 1:
	case c.second + 1:
		c.second, c.before, c.now = second, c.now, 0
	default:
		c.second, c.before, c.now = second, 0, 0
	}
	if last.Unix() != at.Unix() {
		c.now++
	}
	return min(time.Duration(max(c.now, c.before, 1)-1)*gapPerPusher, maxGap)
}

package bridge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
)

// appendedSubject tells other replicas where a log now ends. They would find out by themselves.
const appendedSubject = "sdgate.appended"

// register returns the one Log that all callers share, which may be another than l.
func (c *Conn) register(l *Log) *Log {
	c.mu.Lock()
	defer c.mu.Unlock()
	if open := c.logs[l.id]; open != nil && open.ctx.Err() == nil {
		return open
	}
	l.ctx, l.cancel = context.WithCancelCause(c.ctx)
	c.logs[l.id] = l
	context.AfterFunc(l.ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.logs[l.id] == l {
			delete(c.logs, l.id)
		}
	})
	return l
}

// openLog returns nil if the log with this identity is not open.
func (c *Conn) openLog(id string) *Log {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.logs[id]; l != nil && l.ctx.Err() == nil {
		return l
	}
	return nil
}

func (c *Conn) openLogs() []*Log {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.logs))
}

func (c *Conn) logCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.logs)
}

func (c *Conn) announce(log string, end uint64) {
	if c.embedded == nil {
		_ = c.nc().Publish(appendedSubject, fmt.Appendf(nil, "%s %d", log, end))
	}
}

func (c *Conn) hearAppend(msg *nats.Msg) {
	id, number, _ := strings.Cut(string(msg.Data), " ")
	end, _ := strconv.ParseUint(number, 10, 64)
	if l := c.openLog(id); l != nil && locked(l, func() bool { return l.index == nil || l.index.End.Sequence < end }) {
		l.follower.request()
	}
}

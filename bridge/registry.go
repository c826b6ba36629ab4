package bridge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
)

// appendedSubject tells other replicas where a log now ends. They would find out by themselves.
const appendedSubject = "sdgate.appended"

// registry is what is open on a connection.
type registry struct {
	mu            sync.Mutex
	logs          map[string]*Log // by identity
	subscriptions map[*subscription]bool
}

// register returns the one Log that all callers share, which may be another than l.
func (c *Conn) register(l *Log) *Log {
	c.mu.Lock()
	defer c.mu.Unlock()
	if open := c.logs[l.id]; open != nil && open.ctx.Err() == nil {
		return open
	}
	l.lifetime = newLifetime(c.ctx)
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
func (r *registry) openLog(id string) *Log {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.logs[id]; l != nil && l.ctx.Err() == nil {
		return l
	}
	return nil
}

func (r *registry) openLogs() []*Log {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.logs))
}

func (r *registry) logCount() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.logs)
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

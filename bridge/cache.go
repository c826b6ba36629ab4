package bridge

import (
	"cmp"
	"slices"
	"sync"
	"time"
	"weak"
)

// The newest messages stay in memory up to this size and age.
const (
	tailBytes = 8 << 20
	tailAge   = 5 * time.Second
)

// cache is the messages that a log's readers share: its tail for those that follow it, and for
// those that lag, each page for as long as one of them holds it.
type cache struct {
	mu    sync.RWMutex
	tail  []*message
	bytes int
	added time.Time
	pages []weak.Pointer[page]
}

// page is the messages from a sequence on, once done is closed.
type page struct {
	from        uint64
	headersOnly bool
	done        chan struct{}
	messages    []*message
	err         error
}

func find(messages []*message, sequence uint64) (int, bool) {
	// Most runs of messages have no holes.
	if len(messages) > 0 {
		if i := sequence - messages[0].sequence; i < uint64(len(messages)) && messages[i].sequence == sequence {
			return int(i), true
		}
	}
	return slices.BinarySearchFunc(messages, sequence, func(m *message, sequence uint64) int { return cmp.Compare(m.sequence, sequence) })
}

func (c *cache) addToTail(messages []*message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tail, c.added = append(c.tail, messages...), time.Now()
	for _, m := range messages {
		c.bytes += m.size
	}
	for c.bytes > tailBytes {
		c.bytes -= c.tail[0].size
		c.tail[0], c.tail = nil, c.tail[1:]
	}
}

func (c *cache) fromTail(sequence uint64) *message {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if i, found := find(c.tail, sequence); found {
		return c.tail[i]
	}
	return nil
}

// expire frees the tail of a log that has gone quiet.
func (c *cache) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.added) > tailAge {
		c.tail, c.bytes = nil, 0
	}
}

func (c *cache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tail, c.bytes, c.pages = nil, 0, nil
}

// serves reports whether the page has a message, or is being read from there.
func (p *page) serves(sequence uint64, headersOnly bool) bool {
	if p == nil || p.headersOnly && !headersOnly {
		return false
	}
	if !p.isRead() {
		return p.from == sequence
	}
	_, found := find(p.messages, sequence)
	return found
}

func (p *page) isRead() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// page returns one that another reader has, or else starts reading one.
func (l *Log) page(from uint64, count int, headersOnly bool) *page {
	c := l.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pages = slices.DeleteFunc(c.pages, func(p weak.Pointer[page]) bool { return p.Value() == nil })
	for _, held := range c.pages {
		if p := held.Value(); p.serves(from, headersOnly) {
			return p
		}
	}
	p := &page{from: from, headersOnly: headersOnly, done: make(chan struct{})}
	c.pages = append(c.pages, weak.Make(p))
	go func() {
		defer close(p.done)
		p.messages, _, p.err = l.consume(l.ctx, from, count, headersOnly)
	}()
	return p
}

package httpclient

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sdgate/sdgate/internal/retry"
)

// transitTime is how long a request that has been written is taken to be on its way at most.
const transitTime = 100 * time.Millisecond

// Rate is so many requests in a period. The zero Rate is no limit.
type Rate struct {
	Count  int
	Period time.Duration
}

var (
	rateText = regexp.MustCompile(`^([1-9][0-9]{0,5})/(s|sec|second|m|min|minute|h|hour)$`)
	periods  = map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour}
)

// ParseRate reads one such as 5/s or 300/m, and returns the zero Rate if it cannot.
func ParseRate(text string) Rate {
	match := rateText.FindStringSubmatch(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if match == nil {
		return Rate{}
	}
	count, _ := strconv.Atoi(match[1]) // it has up to six digits
	return Rate{count, periods[match[2][0]]}
}

func (r Rate) spacing() time.Duration { return r.Period / time.Duration(r.Count) }

// Limiter gives requests their turns, in the order in which they ask. It is safe for concurrent use.
//
// Turns are evenly spaced. That is not enough for a server that counts arrivals, since one request may
// take longer to arrive than the next. So a turn also waits until a whole period has passed since the
// request that came Count turns earlier is sure to have arrived.
type Limiter struct {
	rate    Rate
	waiting atomic.Int64

	front  *semaphore.Weighted // is held by the first in line, and guards the rest
	next   time.Time
	recent []*turn // the last, up to Count
}

// turn is the right to make one request.
type turn struct {
	once    sync.Once
	over    chan struct{}
	arrived time.Time // at the latest; it is set once over is closed
}

func (t *turn) end() {
	t.once.Do(func() {
		t.arrived = time.Now()
		close(t.over)
	})
}

// NewLimiter returns nil for the zero Rate. The first turn waits too, since whoever had the work
// before may have made a request just now.
func NewLimiter(r Rate) *Limiter {
	if r.Count == 0 {
		return nil
	}
	return &Limiter{rate: r, front: semaphore.NewWeighted(1), next: time.Now().Add(r.spacing() + transitTime)}
}

// IsHolding reports whether a request waits for its turn.
func (l *Limiter) IsHolding() bool { return l != nil && l.waiting.Load() > 0 }

// wait returns a turn, which must be ended.
func (l *Limiter) wait(ctx context.Context) (*turn, error) {
	l.waiting.Add(1)
	defer l.waiting.Add(-1)
	if err := l.front.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.front.Release(1)

	due, isFull := l.next, len(l.recent) == l.rate.Count
	if isFull {
		select {
		case <-l.recent[0].over:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if free := l.recent[0].arrived.Add(l.rate.Period); free.After(due) {
			due = free
		}
	}
	if err := retry.Sleep(ctx, time.Until(due)); err != nil {
		return nil, err
	}
	if isFull {
		l.recent = l.recent[1:]
	}
	// A timer that is a little late does not put off the turns that follow.
	if now := time.Now(); now.Sub(due) > 2*time.Millisecond {
		due = now
	}
	t := &turn{over: make(chan struct{})}
	l.next, l.recent = due.Add(l.rate.spacing()), append(l.recent, t)
	return t, nil
}

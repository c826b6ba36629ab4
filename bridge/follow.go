package bridge

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/internal/retry"
)

const (
	// checkEvery is how long silence is believed. With many logs it is longer, so that all of
	// them together make one request in checkSpacing.
	checkEvery   = 2 * time.Second
	checkSpacing = 100 * time.Millisecond

	// A replica that has fallen behind by more than this reads only headers.
	maxFollowed = 4096
)

// follower is the one goroutine that keeps a log's index current, for all who use the connection.
// It holds no consumer. This replica's own appends go straight into the index, and other replicas
// announce theirs.
type follower struct {
	start sync.Once
	wake  chan struct{}

	mu   sync.Mutex
	next *check

	suspect  atomic.Pointer[index]  // one in which a live message was not found
	progress atomic.Pointer[string] // of a long task

	// These belong to the goroutine, and outlast an error.
	building *index
	finding  finding
	saved    Position // the end of the index on disk
}

// check is one comparison of the index with the stream, for all who asked before it began.
type check struct {
	done  chan struct{}
	index *index
	err   error
}

func newCheck() *check { return &check{done: make(chan struct{})} }

func (f *follower) request() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// sync returns the index, once it has all that was logged before the call.
func (l *Log) sync(ctx context.Context) (*index, error) {
	f := &l.follower
	f.start.Do(func() { l.conn.spawn(l.follow) })
	f.mu.Lock()
	c := f.next
	f.mu.Unlock()
	f.request()
	select {
	case <-c.done:
		return c.index, c.err
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-l.ctx.Done():
		return nil, context.Cause(l.ctx)
	}
}

func (l *Log) follow() {
	f := &l.follower
	for l.ctx.Err() == nil {
		select {
		case <-f.wake:
		case <-time.After(max(checkEvery, time.Duration(l.conn.logCount())*checkSpacing)):
		case <-l.ctx.Done():
		}
		f.mu.Lock()
		c := f.next
		f.next = newCheck()
		f.mu.Unlock()

		epoch := l.conn.epoch()
		c.index, c.err = l.catchUp(l.ctx, epoch)
		if errors.Is(c.err, ErrLost) {
			l.cancel(ErrLost)
		}
		if l.ctx.Err() != nil {
			c.err = context.Cause(l.ctx)
		}
		f.progress.Store(nil)
		l.publish(c, epoch)
		close(c.done)
	}
	l.publish(&check{err: context.Cause(l.ctx)}, 0)
}

// publish makes the result of a check known to those who wait for the log to grow.
func (l *Log) publish(c *check, epoch uint64) {
	l.cache.expire()
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.err != nil || l.failure != nil || c.index != l.index {
		l.broadcast()
	}
	l.failure = c.err
	if c.err == nil {
		l.index, l.epoch, l.follower.building = c.index, epoch, nil
	}
}

// catchUp returns an index that agrees with the stream, and has any damage recorded.
func (l *Log) catchUp(ctx context.Context, epoch uint64) (*index, error) {
	f := &l.follower
	for {
		x, err := l.workingIndex(ctx)
		if err != nil {
			return nil, err
		}
		// Of what this replica appends meanwhile, the answer may or may not know.
		end := locked(l, func() Position { return x.End })
		info, err := l.info(ctx)
		if err != nil {
			return nil, err
		}

		intact := info.State.LastSeq >= end.Sequence
		if !intact || x != l.index || epoch != l.epoch {
			intact, err = l.reaches(ctx, end)
		}
		if err != nil {
			return nil, err
		} else if !intact {
			f.finding.rolledBack = end.Logged
			l.startOver()
			continue
		}

		atEnd, err := l.readTo(ctx, x, info)
		if err != nil {
			return nil, err
		}
		if done, err := l.judge(ctx, x, info, atEnd); done || err != nil {
			return x, err
		}
	}
}

// workingIndex returns the index in use, or else the one that is being built.
func (l *Log) workingIndex(ctx context.Context) (*index, error) {
	f := &l.follower
	if l.index != nil {
		return l.index, nil
	} else if f.building != nil {
		return f.building, nil
	}
	if err := l.migrate(ctx); err != nil {
		return nil, fmt.Errorf("migrate log %s: %w", l.name, err)
	}
	x, err := loadIndex(l.conn.indexPath(l.streamName), l.id)
	if err != nil { // most often there is none
		x = newIndex(l.id)
	}
	f.building, f.saved, f.finding.fromFile = x, x.End, err == nil
	return x, nil
}

// startOver drops the index. It is emptied, since readers and writers may hold on to it.
func (l *Log) startOver() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.index != nil {
		*l.index = *newIndex(l.id)
		l.index = nil
		l.broadcast()
	}
	l.cache.clear()
	l.follower.building, l.follower.finding.fromFile = newIndex(l.id), false
}

// reaches reports whether the stream has come as far as a position that this replica saw it at.
// A store that lost its tail uses the same sequences again, at later times.
func (l *Log) reaches(ctx context.Context, end Position) (bool, error) {
	if end.Sequence == 0 {
		return true, nil
	}
	for asked := false; ; asked = true {
		info, err := l.info(ctx)
		if err != nil {
			return false, err
		}
		m, err := l.get(ctx, end.Sequence)
		if err != nil || m != nil && m.Logged.Equal(end.Logged) || m == nil && info.State.LastSeq > end.Sequence {
			return true, err // if it is swept, the totals will tell
		}
		if asked || info.Config.Replicas <= 1 {
			return false, nil
		}
		// A deposed leader answers from its old state for a moment.
		if err := retry.Sleep(ctx, 2*time.Second); err != nil {
			return false, err
		}
	}
}

// readTo applies the messages up to a sequence, and on while the totals differ. They may, until
// the very end: a state that was live at this point may have been replaced and swept since.
// It reports whether it came to the stream's end.
func (l *Log) readTo(ctx context.Context, x *index, info *jetstream.StreamInfo) (atEnd bool, err error) {
	last := info.State.LastSeq
	first := locked(l, func() uint64 { return x.End.Sequence })
	for {
		l.mu.RLock()
		end, agrees := x.End.Sequence, x.Totals == x.Stated
		l.mu.RUnlock()
		if atEnd || end >= last && agrees {
			return atEnd, nil
		}
		behind := last - min(end, last)
		headersOnly := behind > maxFollowed || x != l.index
		var messages []*message
		if behind > maxGets && !l.follower.finding.askLeader {
			messages, atEnd, err = l.consume(ctx, end+1, maxPage, headersOnly)
			// The consumer may be on a server that lags.
			atEnd = atEnd && len(messages) > 0 && messages[len(messages)-1].sequence >= last
		}
		if err == nil && x == l.index && info.Config.Replicas > 1 {
			count := len(messages)
			messages, err = l.beforeHole(ctx, end, messages)
			atEnd = atEnd && len(messages) == count
		}
		if len(messages) == 0 && err == nil {
			messages, atEnd, err = l.getEach(ctx, end+1, int(min(max(behind, 1), maxGets)))
		}
		if err != nil {
			return false, err
		}
		l.apply(x, messages, !headersOnly)
		l.sweeper.leads.Store(false)
		if behind > maxFollowed {
			l.report("reading the log's index", end-first, last-first)
		}
	}
}

// beforeHole cuts a page off where the leader has a message that the page's server lacks. Readers
// would pass it before the totals were judged.
func (l *Log) beforeHole(ctx context.Context, after uint64, page []*message) ([]*message, error) {
	for i, m := range page {
		if m.sequence > after+1 {
			if next, err := l.atOrAfter(ctx, after+1); next == nil || next.sequence < m.sequence {
				return page[:i], err
			}
		}
		after = m.sequence
	}
	return page, nil
}

// report shows how far a long task has come.
func (l *Log) report(task string, done, total uint64) {
	tenths := func(text *string) string { return (*text)[:len(*text)-2] }
	text := fmt.Sprintf("%s: %d%%", task, 100*done/max(total, 1))
	if last := l.follower.progress.Swap(&text); last == nil || tenths(last) != tenths(&text) {
		l.logger.Info(text)
	}
}

// Progress says what a collection's log is busy with on this connection, such as a migration.
// It is empty if the log is ready, or not open.
func (c *Conn) Progress(collection string) string {
	for _, l := range c.openLogs() {
		if text := l.follower.progress.Load(); text != nil && l.name == collection {
			return *text
		}
	}
	return ""
}

// saveIndex is called when the follower and the sweeper have ended.
func (l *Log) saveIndex() {
	path := l.conn.indexPath(l.streamName)
	l.mu.RLock()
	defer l.mu.RUnlock()
	if path == "" || l.index == nil || l.index.End == l.follower.saved && !l.sweeper.swept {
		return
	}
	if err := l.index.save(path); err != nil {
		l.logger.Warn("cannot keep a copy of the index, so the next start scans the log", "error", err)
	}
}

package bridge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/sdgate/sdgate/internal/retry"
)

// Deleting a message loads its whole block, so the dead are swept a segment at a time, which is a
// block or so. While they take over a tenth of what the live do, one segment follows another.
// Otherwise a pass sweeps only the one where most is dead.
const (
	sweepEvery   = 3 * time.Second
	segmentSize  = 4096
	segmentPause = 100 * time.Millisecond
	sweepers     = 4 // requests at once

	deleteTime = 500 * time.Microsecond
	sweepSlack = 32 << 20 // what the dead may take in any case

	// sweepRoom is what NATS needs to write a block anew.
	sweepRoom = 9 << 20
)

var errStale = errors.New("the index may have changed")

// sweeper removes dead messages from the stream. Two replicas that both do so only waste requests.
type sweeper struct {
	start sync.Once
	leads atomic.Bool // no other replica has written since this one did
	swept bool

	// overfull is set while writers replace states faster than those can be swept.
	overfull atomic.Bool
}

// throttle slows a writer to less than the sweep's pace, if the dead take half of what the live do.
// NATS frees a block only once half of it is gone, so that keeps the store within twice the live data.
func (s *sweeper) throttle(ctx context.Context, replaced int) {
	if s.overfull.Load() {
		_ = retry.Sleep(ctx, time.Duration(replaced)*deleteTime) // what follows fails if the context has ended
	}
}

func (l *Log) startSweeping() {
	l.sweeper.leads.Store(true)
	l.sweeper.start.Do(func() { l.conn.spawn(l.keepSweeping) })
}

func (l *Log) keepSweeping() {
	for pause := sweepEvery; retry.Sleep(l.ctx, pause) == nil; {
		pause = sweepEvery
		if !l.sweeper.leads.Load() || locked(l, func() bool { return l.index == nil || l.index.Dead.IsEmpty() }) {
			l.sweeper.overfull.Store(false)
			continue
		}
		history, err := l.sweep(l.ctx)
		l.sweeper.overfull.CompareAndSwap(true, err == nil)
		if err != nil && l.ctx.Err() == nil {
			l.logger.Debug("the sweep will be tried again", "error", err)
		}
		// A pass reads the headers of all that history.
		pause = max(sweepEvery, min(history/10, 24*time.Hour))
		if l.sweeper.overfull.Load() {
			pause = segmentPause
		}
	}
}

// pass is one round of sweeping.
type pass struct {
	log    *Log
	index  *index
	epoch  uint64
	due    *roaring64.Bitmap // what may go
	excess bool              // the dead take too much room
	all    bool              // the next pass is far off
}

func (l *Log) sweep(ctx context.Context) (history time.Duration, err error) {
	p := &pass{log: l, epoch: l.conn.epoch()}
	p.index, err = l.sync(ctx)
	if err != nil {
		return 0, err
	}
	info, err := p.measure(ctx)
	if err != nil {
		return 0, err
	}
	p.due, history = locked(l, p.index.Dead.Clone), historyOf(info)
	if history > 0 {
		p.all = true
		if err := l.outOfHistory(ctx, p.index, p.due, time.Now().Add(-history)); err != nil {
			return 0, err
		}
	}
	for _, step := range []func(context.Context) error{p.purgeStart, p.sweepSegments, p.sweepInOrder} {
		if err := step(ctx); err != nil {
			return 0, err
		}
	}
	return history, nil
}

func (p *pass) measure(ctx context.Context) (*jetstream.StreamInfo, error) {
	info, err := p.log.info(ctx)
	if err == nil {
		live := locked(p.log, func() uint64 { return p.index.Bytes })
		p.excess = info.State.Bytes > live+live/10
		p.log.sweeper.overfull.Store(historyOf(info) == 0 && info.State.Bytes > live+live/2+sweepSlack)
	}
	return info, err
}

// check guards every removal. After a rollback, a dead message's sequence may be a live one's.
func (p *pass) check() error {
	if !p.log.isCurrent(p.index) || p.log.conn.epoch() != p.epoch {
		return errStale
	}
	return nil
}

// forget takes in that no dead message is left in a range, which includes its start.
func (p *pass) forget(start, end uint64) {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	p.due.RemoveRange(start, end)
	p.index.Dead.RemoveRange(start, end)
	p.index.Ordered.RemoveRange(start, end)
	p.log.sweeper.swept = true
}

// purgeStart removes all before the first message that must stay, with one request.
func (p *pass) purgeStart(ctx context.Context) error {
	x := p.index
	first := locked(p.log, func() uint64 {
		kept := roaring64.AndNot(x.Dead, p.due)
		kept.Add(x.End.Sequence)
		kept.Add(cmp.Or(x.liveAfter(0), x.End.Sequence))
		kept.Add(cmp.Or(x.Control, x.End.Sequence))
		return kept.Minimum()
	})
	// A purge may write the first block anew, which is not worth it for a few.
	if err := p.check(); err != nil || p.due.Rank(first) < segmentSize/16 {
		return err
	}
	if err := p.log.stream().Purge(context.WithoutCancel(ctx), jetstream.WithPurgeSequence(first)); err != nil {
		return p.log.conn.Explain(err)
	}
	p.forget(0, first)
	_, err := p.measure(ctx)
	return err
}

func (p *pass) sweepSegments(ctx context.Context) error {
	free := locked(p.log, func() *roaring64.Bitmap { return roaring64.AndNot(p.due, p.index.Ordered) })
	counts := map[uint64]int{}
	for sequence := range roaring64.Values(free) {
		counts[sequence/segmentSize]++
	}
	mostDead := func(a, b uint64) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }
	began := time.Now()
	for _, segment := range slices.SortedFunc(maps.Keys(counts), mostDead) {
		within := roaring64.New()
		within.AddRange(segment*segmentSize, (segment+1)*segmentSize)
		within.And(free)
		within.And(p.due)
		if err := p.delete(ctx, within.ToArray(), sweepers); err != nil {
			return err
		}
		// After a while, the next pass knows better where most is dead.
		if _, err := p.measure(ctx); err != nil || !p.all && (!p.excess || time.Since(began) > 10*sweepEvery) {
			return err
		}
		if err := retry.Sleep(ctx, segmentPause); err != nil {
			return err
		}
	}
	return nil
}

// sweepInOrder removes the oldest of the dead one by one, if any must go in that way.
func (p *pass) sweepInOrder(ctx context.Context) error {
	for {
		var oldest []uint64
		p.log.mu.RLock()
		for sequence := range roaring64.Values(p.index.Dead) {
			if p.index.Ordered.IsEmpty() || sequence > p.index.Ordered.Maximum() || !p.due.Contains(sequence) ||
				len(oldest) > 0 && sequence > oldest[0]+segmentSize {
				break
			}
			oldest = append(oldest, sequence)
		}
		p.log.mu.RUnlock()
		if err := p.delete(ctx, oldest, 1); err != nil || len(oldest) == 0 {
			return err
		}
		if _, err := p.measure(ctx); err != nil || !p.all && !p.excess {
			return err
		}
	}
}

// delete removes some messages. If the first is gone, another replica has swept here, so it looks
// which are left.
func (p *pass) delete(ctx context.Context, sequences []uint64, atOnce int) error {
	if len(sequences) == 0 {
		return nil
	}
	if err := p.log.conn.embedded.checkFree(sweepRoom); err != nil {
		return err
	}
	if first, err := p.log.get(ctx, sequences[0]); err != nil {
		return err
	} else if first == nil {
		if err := p.forgetSwept(ctx, sequences[0]); err != nil {
			return err
		}
		sequences = slices.DeleteFunc(sequences, func(sequence uint64) bool { return !p.due.Contains(sequence) })
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, sequence := range sequences {
		group.Go(func() error {
			if err := cmp.Or(ctx.Err(), p.check()); err != nil {
				return err
			}
			// The answer is awaited in any case, so that the index's copy on disk knows of it.
			if err := p.log.stream().DeleteMsg(context.WithoutCancel(ctx), sequence); err != nil {
				if m, unknown := p.log.get(ctx, sequence); m != nil || unknown != nil {
					return p.log.conn.Explain(err)
				}
			}
			p.forget(sequence, sequence+1)
			return nil
		})
	}
	return group.Wait()
}

func (p *pass) forgetSwept(ctx context.Context, from uint64) error {
	messages, err := p.log.pageFrom(ctx, from, true)
	if err := cmp.Or(err, p.check()); err != nil {
		return err
	}
	for _, m := range messages {
		p.forget(from, m.sequence)
		from = m.sequence + 1
	}
	return nil
}

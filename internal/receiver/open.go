package receiver

import (
	"context"
	"errors"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/fill"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

const (
	refillAdvice = "; a received collection cannot be rebuilt, so have its senders push everything again, and then run sdgate resync with --confirm"
	lostWarning  = "the log was recreated or rolled back" + refillAdvice
)

// catchUp makes the writer ready to append.
func (in *inbox) catchUp(ctx context.Context) (err error) {
	if in.writer != nil && in.behind {
		err = in.writer.CatchUp(ctx)
		if errors.Is(err, bridge.ErrLost) {
			in.writer, in.lost = nil, true
			in.status.Update(func(s *Status) { s.Warning = lostWarning })
		}
	}
	if in.writer == nil {
		err = in.open(ctx)
	}
	in.behind = err != nil
	return err
}

func (in *inbox) open(ctx context.Context) (err error) {
	in.log, err = in.conn.Log(ctx, in.collection)
	if err != nil {
		return err
	}
	writer, err := in.log.Writer(ctx)
	if err == nil {
		err = in.mark(ctx, writer.End())
	}
	if err == nil {
		in.writer, in.lost = writer, false
	}
	return err
}

// mark checks that the log still has all that it had at the last mark, and moves the mark to end.
func (in *inbox) mark(ctx context.Context, end bridge.Position) error {
	c, err := in.store.Cursor(ctx, in.collection)
	if err != nil {
		return err
	}
	before := *c
	switch loss, err := fill.FindLoss(ctx, in.log, c); {
	case err != nil:
		return err
	case loss.Damage != "":
		c.Incomplete, c.Position, c.Damage = loss.Damage+refillAdvice, end, loss.Recorded
		in.logger.Error(c.Incomplete)
	case loss.WentBack || in.lost:
		in.logger.Error(lostWarning)
		c.Incomplete, c.Position = lostWarning, end
	case c.Source != state.Received:
		c.Incomplete, c.Position, c.Export = "", end, state.Export{}
	case end.Sequence > c.Position.Sequence:
		c.Position = end
	}
	if c.Export.Hash == state.Received && in.status.Get().LastExport == nil {
		last, err := in.store.Resync(ctx, in.collection)
		if err != nil {
			return err
		}
		in.status.Update(func(s *Status) { s.LastExport = last })
	}
	c.Source, in.marked = state.Received, time.Now()
	in.status.Update(func(s *Status) { s.Warning = c.Incomplete })
	if *c == before {
		return nil
	}
	if err := in.store.SaveCursor(ctx, in.collection, c); !errors.Is(err, bridge.ErrConflict) {
		return err
	}
	return nil // another replica has just done the same
}

// isStale reports whether a refresh could find something new.
func (in *inbox) isStale() bool {
	select {
	case <-in.unchanged:
		return true
	default:
		return in.behind || time.Since(in.marked) > worker.IdlePause()-refreshEvery/2
	}
}

// refresh keeps the writer and the status current.
func (in *inbox) refresh(ctx context.Context) {
	if in.writer != nil {
		in.unchanged = in.log.Changed()
	}
	in.behind = true
	err := in.catchUp(ctx)
	if err == nil {
		err = in.mark(ctx, in.writer.End())
	}
	in.behind = err != nil
	in.status.Update(func(s *Status) {
		s.Error = ""
		if err != nil {
			s.Error = err.Error()
		} else {
			s.Resources, s.Log = in.writer.Resources(), in.writer.Summary()
		}
	})
}

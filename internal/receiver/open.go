package receiver

import (
	"context"
	"errors"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/state"
)

const lostWarning = "the log was recreated or rolled back, and a received collection cannot be rebuilt; have its senders push everything again, and then run sdgate resync with --confirm"

// catchUp makes the writer ready to append.
func (in *inbox) catchUp(ctx context.Context) (err error) {
	if in.writer != nil && in.behind {
		err = in.writer.CatchUp(ctx)
		if errors.Is(err, bridge.ErrLost) {
			in.writer = nil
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
		in.writer = writer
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
	switch err := in.log.Verify(ctx, c.Position); {
	case errors.Is(err, bridge.ErrLost) || in.writer == nil && in.status.Get().Warning != "":
		in.logger.Error(lostWarning)
		c.Incomplete, c.Position = lostWarning, end
	case err != nil:
		return err
	case c.Source != state.Received:
		c.Incomplete, c.Position = "", end
	case end.Sequence > c.Position.Sequence:
		c.Position = end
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

// refresh keeps the writer and the status current.
func (in *inbox) refresh(ctx context.Context) {
	in.behind = true
	err := in.catchUp(ctx)
	if err == nil && time.Since(in.marked) > refreshEvery/2 {
		err = in.mark(ctx, in.writer.End())
	}
	in.status.Update(func(s *Status) {
		s.Error = ""
		if err != nil {
			s.Error = err.Error()
		} else {
			s.Resources = in.writer.Resources()
		}
	})
}

package httpclient

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// Timeout ends a context. Waiting for a turn does not count, and starts it anew.
type Timeout struct {
	*time.Timer
	length time.Duration
}

type timeoutKey struct{}

// WithTimeout returns a context that ends with a cause after some time. Call cancel after use.
func WithTimeout(ctx context.Context, length time.Duration, cause error) (_ context.Context, _ *Timeout, cancel func()) {
	ctx, end := context.WithCancelCause(ctx)
	t := &Timeout{time.AfterFunc(length, func() { end(cause) }), length}
	return context.WithValue(ctx, timeoutKey{}, t), t, func() { t.Stop(); end(nil) }
}

// Restart gives the whole time again.
func (t *Timeout) Restart() { t.Reset(t.length) }

// WithCause returns the cause of a context's end in place of an error that says only that it has ended.
func WithCause(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) {
		return cmp.Or(context.Cause(ctx), err)
	}
	return err
}

package bridge

import (
	"context"
	"time"

	"github.com/sdgate/sdgate/internal/retry"
)

// Seal makes sure that nothing more can be logged in the second of any fragment that the log holds.
// That is so once End lies in a later second, since times in a log never go backward. It waits for
// up to a second, and then appends a control message unless something else has been logged.
func (l *Log) Seal(ctx context.Context) error {
	var next, end time.Time
	_, _, err := l.pick(ctx, nil, func(x *index) uint64 {
		if !x.LastChange.IsZero() {
			next, end = x.LastChange.Truncate(time.Second).Add(time.Second), x.End.Logged
		}
		return 0
	})
	if err != nil || !end.Before(next) {
		return err
	}
	if err := retry.Sleep(ctx, min(time.Until(next), time.Second)); err != nil {
		return err
	}
	return l.appendControl(ctx, func(b *batch) error {
		if b.end.Logged.Before(next) {
			b.end.Logged = next // the last writer's clock may be ahead of ours
			b.addControl(sealedControl, nil)
		}
		return nil
	})
}

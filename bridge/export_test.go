package bridge

import "context"

// Sweep makes one pass at once.
func (l *Log) Sweep(ctx context.Context) error {
	_, err := l.sweep(ctx)
	return err
}

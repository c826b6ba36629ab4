package bridge

import (
	"context"
	"iter"
)

// Detail is how much of each fragment a scan reads.
type Detail bool

// The levels of detail.
const (
	WithBodies  Detail = false
	HeadersOnly Detail = true
)

// Scan yields the fragments after one position and up to another, in order. One that is
// replaced meanwhile may be left out, since its new state lies beyond through.
func (l *Log) Scan(ctx context.Context, after, through Position, detail Detail) iter.Seq2[*Fragment, error] {
	return func(yield func(*Fragment, error) bool) {
		r := &Reader{log: l, position: after, headersOnly: bool(detail)}
		defer r.Close()
		for r.position.Sequence < through.Sequence {
			f, err := r.Next(ctx, 0)
			if err == nil && (f == nil || f.Position.Sequence > through.Sequence) || !yield(f, err) || err != nil {
				return
			}
		}
	}
}

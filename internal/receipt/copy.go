package receipt

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// atOnce is how many receipts are worth copying at a time.
const atOnce = 64

// Copy is a receipt as it is stored.
type Copy struct {
	Block string
	Data  []byte
}

// Keep returns for how long the record keeps a receipt.
func (r *Record) Keep() time.Duration { return r.stream.CachedInfo().Config.MaxAge }

// Backup yields all the receipts that the record had when it was opened, some at a time.
func (r *Record) Backup(ctx context.Context) iter.Seq2[[]Copy, error] {
	return func(yield func([]Copy, error) bool) {
		stored := r.stream.CachedInfo().State
		for first := max(stored.FirstSeq, 1); first <= stored.LastSeq; first += atOnce {
			copies := make([]Copy, min(atOnce, stored.LastSeq-first+1))
			var reading errgroup.Group
			for i := range copies {
				reading.Go(func() error {
					msg, err := r.stream.GetMsg(ctx, first+uint64(i))
					if err == nil {
						copies[i] = Copy{strings.TrimPrefix(msg.Subject, r.prefix), msg.Data}
					} else if errors.Is(err, jetstream.ErrMsgNotFound) {
						return nil // it has expired
					}
					return r.conn.Explain(err)
				})
			}
			if err := reading.Wait(); !yield(copies, err) || err != nil {
				return
			}
		}
	}
}

// Restore adds some receipts from a backup.
func (r *Record) Restore(ctx context.Context, copies []Copy) error {
	var writing errgroup.Group
	for _, c := range copies {
		if c.Data != nil {
			writing.Go(func() error { return r.put(ctx, c) })
		}
	}
	return writing.Wait()
}

package backup

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/receipt"
	"github.com/sdgate/sdgate/state"
)

// headroom is what a message needs beside its body and sdgate's own header.
const headroom = 250

// Restore fills an empty store from a file that Check has found sound. If it is broken off, no
// gateway starts on the store, and it may be run again.
func Restore(ctx context.Context, file io.Reader, contents Contents, conn *bridge.Conn) error {
	if need, limit := int64(contents.largest+headroom), conn.JetStream().Conn().MaxPayload(); need > limit {
		return fmt.Errorf("the backup needs a NATS max_payload of %d bytes, and this one has %d; nothing was written", need, limit)
	}
	store, err := state.Open(ctx, conn)
	if err != nil {
		return err
	}
	if err := begin(ctx, conn, store, contents); err != nil {
		return err
	}
	r, err := newReader(file)
	if err != nil {
		return err
	}
	records := state.Backup{}
	for logs := contents.Logs; ; {
		it, err := r.next()
		switch {
		case err != nil:
		case it.Record != nil:
			records[it.Record.Key] = it.Record.Value
		case it.Log != nil && len(logs) > 0:
			err = restoreReceipts(ctx, r, conn, it.Log)
			if err == nil {
				err = conn.RestoreLog(ctx, logs[0], r.copies)
			}
			logs = logs[1:]
		case it.End:
			err = r.close()
			if err == nil {
				return store.FinishRestore(ctx, records)
			}
		}
		if err != nil {
			return fmt.Errorf("%w; the restore is unfinished, so run it again", err)
		}
	}
}

// begin makes sure that nothing is overwritten but what an earlier try has left.
func begin(ctx context.Context, conn *bridge.Conn, store *state.Store, contents Contents) error {
	left, _, err := store.Restoring(ctx)
	if err != nil {
		return err
	}
	for _, collection := range left {
		_, err := conn.RemoveLog(ctx, collection)
		if err := cmp.Or(err, receipt.Remove(ctx, conn, collection)); err != nil {
			return err
		}
	}
	var collections []string
	for _, log := range contents.Logs {
		if found, err := conn.HasLog(ctx, log.Collection); err != nil {
			return err
		} else if found {
			return fmt.Errorf("it has a log of %s: %w", log.Collection, state.ErrNotEmpty)
		}
		collections = append(collections, log.Collection)
	}
	return store.BeginRestore(ctx, collections)
}

func restoreReceipts(ctx context.Context, r *reader, conn *bridge.Conn, head *logItem) error {
	if head.Receipts == 0 {
		return nil
	}
	record, err := receipt.Open(ctx, conn, head.Collection, head.Receipts)
	for err == nil {
		var it item
		it, err = r.next()
		if it.Receipts == nil {
			r.ahead = &it
			break
		}
		err = record.Restore(ctx, it.Receipts)
	}
	return err
}

// copies yields those that come next.
func (r *reader) copies(yield func(bridge.Copy, error) bool) {
	for {
		it, err := r.next()
		if err != nil {
			yield(bridge.Copy{}, err)
			return
		} else if it.Copy == nil {
			r.ahead = &it
			return
		} else if !yield(*it.Copy, nil) {
			return
		}
	}
}

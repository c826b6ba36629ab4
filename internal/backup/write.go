package backup

import (
	"cmp"
	"context"
	"encoding/gob"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/receipt"
	"github.com/sdgate/sdgate/state"
)

// Write backs up a store that is in use. If it fails, the file says why, and no restore takes it.
func Write(ctx context.Context, file io.Writer, conn *bridge.Conn, store *state.Store, cfg *config.Config) error {
	if _, err := io.WriteString(file, firstLine); err != nil {
		return err
	}
	packed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	w := writer{gob.NewEncoder(packed), conn}
	err := w.all(ctx, store, cfg)
	last := item{End: true}
	if err != nil {
		last = item{Failure: err.Error()}
	}
	return cmp.Or(err, w.Encode(last), packed.Close())
}

type writer struct {
	*gob.Encoder
	conn *bridge.Conn
}

// all writes whatever follows from something else before that, so that it is never ahead of it:
// checkpoints before receipts and logs, and a view before its base.
func (w writer) all(ctx context.Context, store *state.Store, cfg *config.Config) error {
	if err := w.Encode(item{Taken: time.Now().UTC()}); err != nil {
		return err
	}
	records, err := store.Backup(ctx)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(records)) {
		if err := w.Encode(item{Record: &record{key, records[key]}}); err != nil {
			return err
		}
	}
	// One that is not configured has no base, but nothing writes to it either.
	collections := slices.AppendSeq(records.Collections(), maps.Keys(cfg.Collections))
	slices.SortFunc(collections, func(a, b string) int { return cmp.Or(len(cfg.Lineage(b))-len(cfg.Lineage(a)), cmp.Compare(a, b)) })
	for _, collection := range slices.Compact(collections) {
		if err := w.collection(ctx, collection, cfg.Collections[collection].History); err != nil {
			return err
		}
	}
	return nil
}

func (w writer) collection(ctx context.Context, name string, history time.Duration) error {
	log, err := w.conn.Log(ctx, name)
	if err != nil {
		return err
	}
	head := &logItem{Collection: name, ID: log.ID(), History: history}
	receipts, err := receipt.Find(ctx, w.conn, name)
	if receipts != nil {
		head.Receipts = receipts.Keep()
	}
	if err := cmp.Or(err, w.Encode(item{Log: head})); err != nil {
		return err
	}
	if receipts != nil {
		for copies, err := range receipts.Backup(ctx) {
			if err := cmp.Or(err, w.Encode(item{Receipts: copies})); err != nil {
				return err
			}
		}
	}
	for c, err := range log.Backup(ctx) {
		if err == nil {
			err = w.Encode(item{Copy: &c})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

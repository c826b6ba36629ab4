package poller

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/state"
)

const (
	// entriesPerRecord keeps a record well below the smallest usual max_payload.
	entriesPerRecord = 10_000
	maxSmallRecords  = 64
)

// handled is the set of feed entries that need no fetch. It is stored as a journal, so
// that a restart in a long catch-up does not start the fetching over.
type handled struct {
	store             *state.Store
	collection, epoch string

	entries map[bridge.Key]bool
	unsaved []bridge.Key
	records []*state.Handled
	flushed time.Time
}

func loadHandled(ctx context.Context, store *state.Store, log *bridge.Log, collection, epoch string) (*handled, error) {
	records, err := store.Handled(ctx, collection)
	if err != nil {
		return nil, err
	}
	h := &handled{store: store, collection: collection, epoch: epoch, entries: map[bridge.Key]bool{}, flushed: time.Now()}
	for _, record := range records {
		// A record may be ahead of the cursor, and the log may have lost what it stands for.
		err := bridge.ErrLost
		if record.Epoch == epoch {
			err = log.Verify(ctx, record.Position)
		}
		if errors.Is(err, bridge.ErrLost) {
			err = store.RemoveHandled(ctx, collection, record)
		} else if err == nil {
			h.records = append(h.records, record)
			for _, entry := range record.Entries {
				h.entries[entry] = true
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return h, nil
}

func (h *handled) add(entries []bridge.Key) {
	for _, entry := range entries {
		h.entries[entry] = true
	}
	h.unsaved = append(h.unsaved, entries...)
}

// keepOnly forgets the entries that a whole walk no longer lists.
func (h *handled) keepOnly(listed map[bridge.Key]bool) {
	maps.DeleteFunc(h.entries, func(entry bridge.Key, _ bool) bool { return !listed[entry] })
}

// flush stores what was added. When the journal is mostly forgotten entries or small
// records, it is written anew.
func (h *handled) flush(ctx context.Context, end bridge.Position) error {
	stored := 0
	for _, record := range h.records {
		stored += len(record.Entries)
	}
	var obsolete []*state.Handled
	if stored > 2*len(h.entries)+entriesPerRecord || len(h.records) > maxSmallRecords+len(h.entries)/100 {
		obsolete, h.records, h.unsaved = h.records, nil, slices.Collect(maps.Keys(h.entries))
	}
	for entries := range slices.Chunk(h.unsaved, entriesPerRecord) {
		record := &state.Handled{ID: rand.Text(), Epoch: h.epoch, Entries: entries, Position: end}
		if err := h.store.SaveHandled(ctx, h.collection, record); err != nil {
			return err
		}
		h.records = append(h.records, record)
	}
	h.unsaved, h.flushed = nil, time.Now()
	for _, record := range obsolete {
		if err := h.store.RemoveHandled(ctx, h.collection, record); err != nil {
			return err
		}
	}
	return nil
}

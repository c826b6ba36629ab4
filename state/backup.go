package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/internal/subject"
)

// Backup is the records of a store, by key.
type Backup map[string][]byte

// passing is the kinds of record that would be wrong in a restored store.
var passing = []string{"roster", rosterPath[0], restorePath[0], repairKind, failureKind}

// Backup reads every record, while workers go on. Back the logs up after it, so that none of
// the records is ahead of them.
func (s *Store) Backup(ctx context.Context) (Backup, error) {
	_, h, err := s.locate(ctx, path{bucket})
	if err != nil {
		return nil, err
	}
	// A record is written before the checkpoint or the cursor that passes it, and so is read before it.
	backup := Backup{}
	err = s.each(ctx, h, ">", func(key string, msg *jetstream.RawStreamMsg) error {
		if kind, _, _ := strings.Cut(key, "."); !slices.Contains(passing, kind) {
			backup[key] = msg.Data
		}
		return nil
	})
	return backup, err
}

// Collections returns those that have a cursor, sorted. A log that only Append has filled has none.
func (b Backup) Collections() (names []string) {
	for _, key := range slices.Sorted(maps.Keys(b)) {
		if token, ok := strings.CutPrefix(key, "cursor."); ok {
			names = append(names, subject.Name(token))
		}
	}
	return names
}

// ErrNotEmpty means that a restore would overwrite something.
var ErrNotEmpty = errors.New("the store is not empty; stop every gateway, and restore to a new folder or to a NATS with none of sdgate's streams")

var restorePath = path{"restoring"}

// restoring is stored for as long as a restore is unfinished.
type restoring struct {
	version
	Collections []string `json:"collections"`
	Begun       bool     `json:"begun"`
}

// Restoring reports whether a restore has begun and not ended, and which logs it may have made.
// No worker may use the store then.
func (s *Store) Restoring(ctx context.Context) (collections []string, unfinished bool, err error) {
	r := &restoring{}
	err = s.get(ctx, restorePath, r)
	return r.Collections, r.Begun, err
}

// BeginRestore returns ErrNotEmpty unless the store is empty, or holds only an unfinished restore, whose records
// it removes.
func (s *Store) BeginRestore(ctx context.Context, collections []string) error {
	if _, err := subject.Token(collections...); err != nil {
		return err
	}
	r := &restoring{}
	if err := s.get(ctx, restorePath, r); err != nil {
		return err
	}
	_, h, err := s.locate(ctx, restorePath)
	if err != nil {
		return err
	}
	err = s.each(ctx, h, ">", func(key string, _ *jetstream.RawStreamMsg) error {
		if !r.Begun {
			return ErrNotEmpty
		} else if key == restorePath[0] {
			return nil
		}
		return s.conn.Explain(h.stream.Purge(ctx, jetstream.WithPurgeSubject(subjects+key)))
	})
	if err != nil {
		return err
	}
	r.Collections, r.Begun = collections, true
	return s.update(ctx, restorePath, r)
}

// FinishRestore stores the records, after BeginRestore and once the logs are in place.
func (s *Store) FinishRestore(ctx context.Context, b Backup) error {
	r := &restoring{}
	if err := s.get(ctx, restorePath, r); err != nil {
		return err
	} else if !r.Begun {
		return errors.New("no restore has begun, so the store may be in use")
	}
	_, h, err := s.locate(ctx, restorePath)
	if err != nil {
		return err
	}
	for key, value := range b {
		if _, err := h.kv.Put(ctx, key, value); err != nil {
			return fmt.Errorf("store %s: %w", key, s.conn.Explain(err))
		}
	}
	return s.remove(ctx, restorePath, r)
}

package state

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// RemoveSubscriber deletes all records of a subscriber, and reports whether there were any.
func (s *Store) RemoveSubscriber(ctx context.Context, name string) (found bool, err error) {
	// The checkpoint goes first: one that outlived its parked records would have passed them.
	return s.removeAll(ctx, name, "checkpoint.%s.*", "parked.%s.>", "givenup.%s.>", "repair.%s.>", "verification.%s.*", "failure.%s.>")
}

// RemoveCollection deletes all records of a collection, and reports whether there were any.
func (s *Store) RemoveCollection(ctx context.Context, name string) (found bool, err error) {
	return s.removeAll(ctx, name, "cursor.%s", "handled.%s.*", "failing.%s.*", "resync.%s", "checkpoint.*.%s", "parked.*.%s.*", "givenup.*.%s.*",
		"repair.*.%s.*", "verification.*.%s", "failure.*.%s.*")
}

// removeAll deletes the keys that match some patterns, each of which has a place for the name.
func (s *Store) removeAll(ctx context.Context, name string, patterns ...string) (found bool, err error) {
	token, h, err := s.locate(ctx, path{name})
	if err != nil {
		return false, err
	}
	for _, pattern := range patterns {
		pattern = fmt.Sprintf(pattern, token)
		info, err := h.stream.Info(ctx, jetstream.WithSubjectFilter(subjects+pattern))
		if err == nil {
			found = found || len(info.State.Subjects) > 0
			err = h.stream.Purge(ctx, jetstream.WithPurgeSubject(subjects+pattern))
		}
		if err != nil {
			return found, fmt.Errorf("delete %s: %w", pattern, s.conn.Explain(err))
		}
	}
	return found, nil
}

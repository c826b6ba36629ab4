package state

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// RemoveSubscriber deletes all records of a subscriber, and reports whether there were any.
func (s *Store) RemoveSubscriber(ctx context.Context, name string) (found bool, err error) {
	// The checkpoint goes first: one that outlived its parked records would have passed them.
	return s.removeAll(ctx, key("checkpoint", name, "*"), key("parked", name, ">"), key("givenup", name, ">"))
}

// RemoveCollection deletes all records of a collection, and reports whether there were any.
func (s *Store) RemoveCollection(ctx context.Context, name string) (found bool, err error) {
	return s.removeAll(ctx,
		key("cursor", name), key("handled", name, "*"), key("failing", name, "*"), key("resync", name),
		key("checkpoint", "*", name), key("parked", "*", name, "*"), key("givenup", "*", name, "*"))
}

func (s *Store) removeAll(ctx context.Context, patterns ...string) (found bool, err error) {
	for _, pattern := range patterns {
		info, err := s.stream.Info(ctx, jetstream.WithSubjectFilter(subjects+pattern))
		if err == nil {
			found = found || len(info.State.Subjects) > 0
			err = s.stream.Purge(ctx, jetstream.WithPurgeSubject(subjects+pattern))
		}
		if err != nil {
			return found, fmt.Errorf("delete %s: %w", pattern, s.conn.Explain(err))
		}
	}
	return found, nil
}

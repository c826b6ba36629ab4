package state

import (
	"cmp"
	"context"
	"time"
)

const failureKind = "failure"

// Failure is when something began to fail, so that a restart does not make it look new.
type Failure struct {
	version
	What       string    `json:"what"` // one word for its kind
	Subscriber string    `json:"subscriber,omitempty"`
	Collection string    `json:"collection,omitempty"`
	Since      time.Time `json:"since"`
}

func (f *Failure) path() path {
	return path{failureKind, cmp.Or(f.Subscriber, "_"), cmp.Or(f.Collection, "_"), f.What}
}

// Failures returns all that are stored.
func (s *Store) Failures(ctx context.Context) ([]*Failure, error) {
	return list[Failure](ctx, s, path{failureKind})
}

// SaveFailure stores one.
func (s *Store) SaveFailure(ctx context.Context, f *Failure) error { return s.put(ctx, f.path(), f) }

// RemoveFailure deletes one that was read or stored.
func (s *Store) RemoveFailure(ctx context.Context, f *Failure) error {
	return s.remove(ctx, f.path(), f)
}

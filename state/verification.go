package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/bridge"
)

// Verdict is whether a subscriber holds what a log does.
type Verdict string

// The verdicts.
const (
	Equal      Verdict = "equal"
	NotEqual   Verdict = "not equal"
	CannotTell Verdict = "cannot tell"
)

// ExitCode returns the number for a verdict: 0, 1 or 2, in the order above.
func (v Verdict) ExitCode() int { return slices.Index([]Verdict{Equal, NotEqual, CannotTell}, v) }

// Verification is what came of comparing what a subscriber holds with a collection's log.
type Verification struct {
	version
	Finished time.Time `json:"finished"`
	Verdict  Verdict   `json:"verdict"`
	Reason   string    `json:"reason,omitempty"` // why something cannot be told
	// WrongSince is when the copy was found not equal, unless it has been found equal since.
	WrongSince time.Time `json:"wrongSince,omitzero"`
	Of         Target    `json:"of"`

	Resources int `json:"resources"` // in the log
	Missing   int `json:"missing"`
	Different int `json:"different"`
	Extra     int `json:"extra"`
	Unknown   int `json:"unknown"`
	// UnderWay is those that differ, and changed after the subscriber's copy was read.
	UnderWay int `json:"underWay"`
	// Repairs is how many states and deletions it had sent again.
	Repairs int `json:"repairs,omitempty"`
}

// Target is where a copy is. What was found of one says nothing of another.
type Target struct {
	URL   string `json:"url"` // without its secrets
	Graph string `json:"graph,omitempty"`
}

// Verification returns the last one, which is blank if there was none.
func (s *Store) Verification(ctx context.Context, subscriber, collection string) (*Verification, error) {
	v := &Verification{}
	return v, s.get(ctx, path{"verification", subscriber, collection}, v)
}

// SaveVerification stores one, and has the checkpoint's owner take it in with its repairs.
func (s *Store) SaveVerification(ctx context.Context, subscriber, collection string, v *Verification) error {
	last, err := s.Verification(ctx, subscriber, collection)
	if err != nil {
		return err
	}
	if v.Verdict != Equal && last.Of == v.Of {
		v.WrongSince = last.WrongSince
	}
	if v.Verdict == NotEqual {
		v.WrongSince = cmp.Or(v.WrongSince, v.Finished)
	}
	if err := s.put(ctx, path{"verification", subscriber, collection}, v); err != nil {
		return err
	}
	return s.EditCheckpoint(ctx, subscriber, collection, func(c *Checkpoint) bool {
		c.Verified = v.Finished
		if v.Repairs > 0 {
			c.Run = rand.Text()
		}
		if v.Verdict == Equal {
			c.WentBack = time.Time{}
		}
		return true
	})
}

const repairKind = "repair"

// Repair is some resources whose current state is to be sent again.
type Repair struct {
	version
	ID        string           `json:"id"`
	Position  bridge.Position  `json:"position"` // where the log ended when they were compared
	Of        Target           `json:"of"`
	Before    int              `json:"before"` // how many were in the earlier records of its Verification
	Resources []RepairResource `json:"resources"`
}

// RepairResource is one of those. Only with Prune may what is sent be a deletion.
type RepairResource struct {
	bridge.Identifier
	Prune bool `json:"prune,omitempty"`
}

// NextRepair returns the oldest repair that waits, or nil.
func (s *Store) NextRepair(ctx context.Context, subscriber, collection string) (r *Repair, err error) {
	parent, h, err := s.locate(ctx, path{repairKind, subscriber, collection})
	if err != nil {
		return nil, err
	}
	err = s.each(ctx, h, parent+".*", func(key string, msg *jetstream.RawStreamMsg) error {
		r = &Repair{}
		return cmp.Or(decode(key, msg.Data, msg.Sequence, r), errEnough)
	})
	return r, err
}

// SaveRepair stores a repair under its ID.
func (s *Store) SaveRepair(ctx context.Context, subscriber, collection string, r *Repair) error {
	return s.put(ctx, path{repairKind, subscriber, collection, r.ID}, r)
}

// RemoveRepair deletes one.
func (s *Store) RemoveRepair(ctx context.Context, subscriber, collection string, r *Repair) error {
	return s.remove(ctx, path{repairKind, subscriber, collection, r.ID}, r)
}

package state

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/sdgate/sdgate/bridge"
)

// Checkpoint is how far one subscriber has come in one collection's log.
type Checkpoint struct {
	version
	Owner string `json:"owner"` // the pusher that may move it

	// Every fragment up to Position has been accepted, replaced or Parked.
	Position    bridge.Position `json:"position"`
	LastSuccess time.Time       `json:"lastSuccess,omitzero"`

	// AwaitsLoad is set while a subscriber that starts now waits for the first load.
	AwaitsLoad bool `json:"awaitsLoad,omitempty"`
	// Skipped is the sequence after which such a subscriber started.
	Skipped uint64 `json:"skipped,omitempty"`
	// Rewind asks the owner to send again from there.
	Rewind *bridge.Position `json:"rewind,omitempty"`
	// Rebuilt is when the log was last found to have lost what the subscriber had got.
	Rebuilt time.Time `json:"rebuilt,omitzero"`

	// Horizon is the sequence up to which deletions had left the log when that was last looked at.
	Horizon uint64 `json:"horizon,omitempty"`
	// Withheld is the sequence up to which no deletion is sent again. The log has been damaged, and
	// may have lost the state that followed one.
	Withheld uint64 `json:"withheld,omitempty"`
	// Joined is where a view's log ended when the subscriber was first sent it. No deletion up to
	// there concerns it. Until then, AwaitsEdition is set.
	Joined        uint64 `json:"joined,omitempty"`
	AwaitsEdition bool   `json:"awaitsEdition,omitempty"`
	// Missed is the time of the last deletion that left the log before the subscriber had it.
	Missed time.Time `json:"missed,omitzero"`

	// Run changes whenever fragments are to be sent again, which tells that from a retry.
	Run string `json:"run,omitempty"`
	// Overlap warns of a resource that another collection writes to the same graph.
	Overlap string `json:"overlap,omitempty"`

	// Restored is when the log was last restored, and WentBack the time of its backup, for as long as
	// the status warns of that.
	Restored time.Time `json:"restored,omitzero"`
	WentBack time.Time `json:"wentBack,omitzero"`
	// Ahead is how far the changes since then have been delivered, while the restored states are held back.
	Ahead bridge.Position `json:"ahead,omitzero"`

	// Verified is when the last Verification was stored.
	Verified time.Time `json:"verified,omitzero"`
	Trail    *Trail    `json:"trail,omitempty"`
}

// HasPassed reports whether the fragment at a position has been accepted, replaced, parked or given up.
func (c *Checkpoint) HasPassed(p bridge.Position) bool {
	return c.Position.Log == p.Log && p.Sequence <= c.Position.Sequence ||
		c.Ahead.Log == p.Log && p.Sequence <= c.Ahead.Sequence && p.Logged.After(c.Restored)
}

// SameRevision reports whether nothing was stored between the reading of two checkpoints.
func (c *Checkpoint) SameRevision(other *Checkpoint) bool { return c.version == other.version }

// Checkpoint returns a checkpoint, which is blank if there is none.
func (s *Store) Checkpoint(ctx context.Context, subscriber, collection string) (*Checkpoint, error) {
	c := &Checkpoint{}
	return c, s.get(ctx, path{"checkpoint", subscriber, collection}, c)
}

// SaveCheckpoint stores a checkpoint, or returns bridge.ErrConflict if it has changed since it was read.
func (s *Store) SaveCheckpoint(ctx context.Context, subscriber, collection string, c *Checkpoint) error {
	return s.update(ctx, path{"checkpoint", subscriber, collection}, c)
}

// EditCheckpoint stores what edit makes of a checkpoint, if it reports a change. Anyone may do so.
// It calls edit again for as long as the owner writes first, and never if there is no owner yet.
func (s *Store) EditCheckpoint(ctx context.Context, subscriber, collection string, edit func(*Checkpoint) (changed bool)) error {
	for {
		c, err := s.Checkpoint(ctx, subscriber, collection)
		if err != nil || c.Owner == "" || !edit(c) {
			return err
		}
		if err := s.SaveCheckpoint(ctx, subscriber, collection, c); !errors.Is(err, bridge.ErrConflict) {
			return err
		}
	}
}

// Rewind asks a checkpoint's owner to send everything after a position again. Anyone may ask.
// A position with no time stands for the beginning. It does nothing if no pusher has ever run.
func (s *Store) Rewind(ctx context.Context, subscriber, collection string, to bridge.Position) error {
	if to.Logged.IsZero() {
		to.Sequence = 0
	}
	return s.EditCheckpoint(ctx, subscriber, collection, func(c *Checkpoint) bool {
		switch {
		case c.Rewind == nil:
		case c.Rewind.Log != to.Log:
			to = bridge.Position{} // only the beginning is before both
		case c.Rewind.Sequence <= to.Sequence:
			return false
		}
		c.Rewind = &to
		return true
	})
}

// Parked is a fragment that a subscriber refuses, and that its checkpoint may pass.
type Parked struct {
	version
	Key      bridge.Key      `json:"key"`
	Resource string          `json:"resource"`
	Position bridge.Position `json:"position"`
	Live     bool            `json:"live,omitempty"` // it is known not to be a deletion
	Reason   string          `json:"reason"`
	Since    time.Time       `json:"since"`
}

// parkedPath goes by position, so that a late pusher cannot put an old version over a new one.
func parkedPath(subscriber, collection string, p *Parked) path {
	return path{"parked", subscriber, collection, p.Position.Log + "-" + strconv.FormatUint(p.Position.Sequence, 10)}
}

// Parked returns the fragments of a collection that are parked for a subscriber.
func (s *Store) Parked(ctx context.Context, subscriber, collection string) ([]*Parked, error) {
	return list[Parked](ctx, s, path{"parked", subscriber, collection})
}

// SaveParked stores a parked fragment.
func (s *Store) SaveParked(ctx context.Context, subscriber, collection string, p *Parked) error {
	return s.put(ctx, parkedPath(subscriber, collection, p), p)
}

// RemoveParked deletes a parked fragment.
func (s *Store) RemoveParked(ctx context.Context, subscriber, collection string, p *Parked) error {
	return s.remove(ctx, parkedPath(subscriber, collection, p), p)
}

// GivenUp returns the rejected fragments that an operator has dropped, the last of each resource.
func (s *Store) GivenUp(ctx context.Context, subscriber, collection string) ([]*Parked, error) {
	return list[Parked](ctx, s, path{"givenup", subscriber, collection})
}

// SaveGivenUp records that a subscriber will not get a fragment.
func (s *Store) SaveGivenUp(ctx context.Context, subscriber, collection string, p Parked) error {
	return s.put(ctx, path{"givenup", subscriber, collection, p.Key.String()}, &p)
}

// RemoveGivenUp deletes a record that GivenUp has returned.
func (s *Store) RemoveGivenUp(ctx context.Context, subscriber, collection string, p *Parked) error {
	return s.remove(ctx, path{"givenup", subscriber, collection, p.Key.String()}, p)
}

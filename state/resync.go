package state

import (
	"context"
	"time"
)

// Resync is what came of comparing a collection's log with a snapshot or an export.
type Resync struct {
	version
	Finished time.Time `json:"finished"`
	Snapshot time.Time `json:"snapshot,omitzero"` // its date, by the source's clock

	Resources int `json:"resources"` // in the snapshot
	Changed   int `json:"changed"`
	Added     int `json:"added,omitempty"` // those of the changed that are new
	Deleted   int `json:"deleted"`
	LeftOut   int `json:"leftOut,omitempty"` // resources or rows that could not be read

	// Stopped is why nothing was changed, if an operator must decide.
	Stopped     string `json:"stopped,omitempty"`
	WouldDelete int    `json:"wouldDelete,omitempty"`
	// Lacks is what the snapshot was meant to give, and did not.
	Lacks string `json:"lacks,omitempty"`
	// Notes say what was left out or left alone, and why.
	Notes []string `json:"notes,omitempty"`
}

// Resync returns a collection's last resync, which is blank if there was none.
func (s *Store) Resync(ctx context.Context, collection string) (*Resync, error) {
	r := &Resync{}
	return r, s.get(ctx, path{"resync", collection}, r)
}

// SaveResync replaces a collection's last resync.
func (s *Store) SaveResync(ctx context.Context, collection string, r *Resync) error {
	return s.put(ctx, path{"resync", collection}, r)
}

package state

import (
	"context"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/fragment"
)

// Cursor is how far a collection's source has been read.
type Cursor struct {
	version
	Owner string `json:"owner"` // the poller that may move it

	// Source is a hash of what is polled. Since is no longer used.
	Source string `json:"source"`
	Since  uint64 `json:"since,omitempty"`
	// Direct is set once the polled URL has been found to be the fragments feed itself.
	Direct bool `json:"direct,omitempty"`
	// Epoch changes whenever the cursor starts over, which voids what was Handled.
	Epoch string `json:"epoch"`

	// Time is by the source's clock. Every change listed before it is in the log up to
	// Position, or is Failing.
	Time     time.Time       `json:"time,omitzero"`
	Position bridge.Position `json:"position"`
	LastPoll time.Time       `json:"lastPoll,omitzero"` // the last good one, by our clock

	// Resync is why the log must be compared with a snapshot, and empty once it has been.
	Resync     string    `json:"resync,omitempty"`
	LastResync time.Time `json:"lastResync,omitzero"` // by our clock
	Snapshot   time.Time `json:"snapshot,omitzero"`   // the last one's date, by the source's

	// Damage is when the log recorded the last loss that this cursor has taken in.
	Damage time.Time `json:"damage,omitzero"`
	// Horizon is the earliest since that the source allows, because it has let deletions go.
	Horizon time.Time `json:"horizon,omitzero"`

	// Incomplete is why the log may lack changes, or empty. All that tells of it reads this.
	Incomplete string `json:"incomplete,omitempty"`
	// Gap is the time, by the source's clock, before which the feed may have failed to list changes.
	// Only a later snapshot makes the log complete.
	Gap time.Time `json:"gap,omitzero"`

	Export Export `json:"export,omitzero"`
	View   *View  `json:"view,omitempty"`
}

// Export is what is known of the last whole export that a log was compared with.
type Export struct {
	// Hash is of its bytes. It is empty while the log may be equal to no export.
	Hash string `json:"hash,omitempty"`
	// Tag and Modified tell it again without reading it: a server's validators, or a file's size and date.
	Tag      string `json:"tag,omitempty"`
	Modified string `json:"modified,omitempty"`

	Confirmed string `json:"confirmed,omitempty"` // the hash of one that is being applied, and may delete anything
	EndsLine  bool   `json:"endsLine,omitempty"`  // the last table that was applied ended with a line break
}

// Cursor returns a collection's cursor, which is blank if there is none.
func (s *Store) Cursor(ctx context.Context, collection string) (*Cursor, error) {
	c := &Cursor{}
	return c, s.get(ctx, path{"cursor", collection}, c)
}

// SaveCursor stores a cursor, or returns bridge.ErrConflict if it has changed since it was read.
func (s *Store) SaveCursor(ctx context.Context, collection string, c *Cursor) error {
	return s.update(ctx, path{"cursor", collection}, c)
}

// Handled is some of the feed entries that are in the log and that the cursor has not
// left behind. It only saves fetching them again after a restart.
type Handled struct {
	version
	ID      string       `json:"id"`
	Epoch   string       `json:"epoch"`
	Entries []bridge.Key `json:"entries"`
	// Position is where the log ended when the entries were in it.
	Position bridge.Position `json:"position"`
}

// Handled returns all such records of a collection.
func (s *Store) Handled(ctx context.Context, collection string) ([]*Handled, error) {
	return list[Handled](ctx, s, path{"handled", collection})
}

// SaveHandled stores a record under its ID.
func (s *Store) SaveHandled(ctx context.Context, collection string, h *Handled) error {
	return s.put(ctx, path{"handled", collection, h.ID}, h)
}

// RemoveHandled deletes a record.
func (s *Store) RemoveHandled(ctx context.Context, collection string, h *Handled) error {
	return s.remove(ctx, path{"handled", collection, h.ID}, h)
}

// Link is where a resource's fragment is fetched, and what the feed said of it.
type Link struct {
	Identifiers []bridge.Identifier `json:"ids"`
	Former      []fragment.Former   `json:"former,omitempty"`
	URL         string              `json:"url"`
	MediaType   string              `json:"type,omitempty"`
	Prefix      string              `json:"prefix"`
	Updated     time.Time           `json:"updated,omitzero"`
}

// Failing is a listed change whose fragment could not be had. It lets the cursor go on.
type Failing struct {
	version
	Key    bridge.Key `json:"key"`
	Source string     `json:"source"` // as in Cursor
	Links  []Link     `json:"links"`
	Reason string     `json:"reason"`
	Since  time.Time  `json:"since"`

	// Earlier are older entries of a topic, with the identifiers that it has dropped since.
	Earlier []Link `json:"earlier,omitempty"`
}

// Failing returns a collection's failing fragments.
func (s *Store) Failing(ctx context.Context, collection string) ([]*Failing, error) {
	return list[Failing](ctx, s, path{"failing", collection})
}

// SaveFailing stores a failing fragment.
func (s *Store) SaveFailing(ctx context.Context, collection string, f *Failing) error {
	return s.put(ctx, path{"failing", collection, f.Key.String()}, f)
}

// RemoveFailing deletes a failing fragment, unless another poller has stored it anew.
func (s *Store) RemoveFailing(ctx context.Context, collection string, f *Failing) error {
	return s.remove(ctx, path{"failing", collection, f.Key.String()}, f)
}

// Received is the Source in the cursor of a collection that is pushed to the gateway. Such a
// cursor only records how far the log has come, so that a loss is noticed.
const Received = "received"

// Completeness says whether a log holds all of its collection.
type Completeness struct {
	Loading bool // no first load is in; a received collection never has one
	Lost    bool // it may lack something, for all that a load has been made
}

// Completeness returns what a collection's origin has stored about its log.
func (s *Store) Completeness(ctx context.Context, collection string, log *bridge.Log) (Completeness, error) {
	c, err := s.Cursor(ctx, collection)
	if err != nil {
		return Completeness{}, err
	}
	loaded, err := log.Loaded(ctx)
	if err != nil {
		return Completeness{}, err
	}
	gaps, err := log.Gaps(ctx)
	// The origin may not have noticed yet.
	unnoticed := gaps.Damage.Logged.After(c.Damage) || c.Position.Log != "" && c.Position.Log != log.ID()
	return Completeness{Loading: loaded.Sequence == 0, Lost: c.Incomplete != "" || unnoticed}, err
}

// Warning words Incomplete for the status.
func (c *Cursor) Warning() string {
	if c.Incomplete == "" || c.Source == Received {
		return c.Incomplete
	}
	return "may be incomplete: " + c.Incomplete
}

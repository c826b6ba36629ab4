package poller

import (
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/state"
)

// maxShown is how many failing fragments a Status lists.
const maxShown = 1000

// Status is how a collection's polling goes. Its counts start at zero with each Poller.
type Status struct {
	Cursor   time.Time `json:"cursor,omitzero"`
	LastPoll time.Time `json:"lastPoll,omitzero"` // the last good one

	Resources    int `json:"resources"`    // in the log, and not deleted
	Waiting      int `json:"waiting"`      // resources to be fetched
	Logged       int `json:"logged"`       // changes appended
	Unidentified int `json:"unidentified"` // entries skipped for having no identity

	// RateLimited is for whoever limits the Client: a request waits for its turn.
	RateLimited bool `json:"rateLimited,omitempty"`

	FailingCount int       `json:"failingCount"`
	Failing      []Failing `json:"failing,omitempty"` // the first thousand

	Snapshot   Progress      `json:"snapshot,omitzero"` // of one that is being loaded
	LastResync *state.Resync `json:"lastResync,omitempty"`

	Log bridge.Summary `json:"log,omitzero"`
	// Read is for a view: the sequence up to which it has taken in its base.
	Read uint64 `json:"read,omitempty"`

	// Warning says why the collection may be incomplete.
	Warning string `json:"warning,omitempty"`
}

// Phase is a step in the loading of a snapshot.
type Phase string

// The phases, in order. Progress counts bytes while Downloading, and then resources.
const (
	Queued      Phase = "queued"
	Building    Phase = "building" // the source answers 202
	Downloading Phase = "downloading"
	Splitting   Phase = "splitting"
	Comparing   Phase = "comparing"
	Logging     Phase = "logging"
	Failed      Phase = "failed" // and to be tried again
)

// Progress is how far the loading of a snapshot has come.
type Progress struct {
	Reason string `json:"reason"`
	Phase  Phase  `json:"phase"`
	Done   int64  `json:"done"`
	Total  int64  `json:"total,omitempty"` // zero if it is unknown

	Error     string    `json:"error,omitempty"` // of the last try
	NextRetry time.Time `json:"nextRetry,omitzero"`
}

// Failing is a resource whose fragment cannot be had.
type Failing struct {
	Resource  string    `json:"resource"`
	Reason    string    `json:"reason"`
	Since     time.Time `json:"since,omitzero"`
	NextRetry time.Time `json:"nextRetry,omitzero"`
}

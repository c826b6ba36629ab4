// Package origin says what a way into a log must offer. Each origin is a package below this
// one, and a field of config.Collection.
package origin

import (
	"context"
	"log/slog"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/export"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/state"
)

// Origin is a block of settings that says how a collection is filled.
type Origin interface {
	// Source says where the data comes from. It is shown in the status, so it holds no secret,
	// and is not empty.
	Source() string
	// MaxSilence is how old the last good look at the source may be, while the log counts as up to date.
	MaxSilence() time.Duration
	// Probe looks at the source and changes nothing. Its Env has only the limits and the settings.
	Probe(context.Context, Env) ([]Finding, error)
	// NewWorker is called on the replica that holds the collection's lease, and again
	// whenever the settings change.
	NewWorker(Env) (Worker, error)
}

// Worker fills one log. The methods of poller.Poller document what each of these must do.
type Worker interface {
	Run(context.Context) error
	Err() error
	Status() poller.Status
	Retry()
	Resync(confirmed bool)
	GiveUp(resource string) bool
}

// Env is what the gateway gives an origin to work with.
type Env struct {
	Collection string
	Conn       *bridge.Conn
	Store      *state.Store
	Logger     *slog.Logger
	Loaded     time.Time // when this replica loaded the settings

	MaxPageBytes int64
	Export       export.Settings // for any whole document
}

// Finding is one line of what a probe reports.
type Finding struct{ Label, Text string }

// Silence returns the MaxSilence of a source that is asked at an interval. Its answer may take as
// long again, but no more than the timeout and no less than two seconds.
func Silence(interval, timeout time.Duration) time.Duration {
	return interval + max(min(interval, timeout), 2*time.Second)
}

package export

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/reconcile"
	"github.com/sdgate/sdgate/state"
)

// DefaultMaxDelete is lower than a snapshot's, since an export is more easily cut short.
const DefaultMaxDelete = 10

// Options says what an export may do to a log, and who is told how it goes.
type Options struct {
	Confirmed bool   // an operator has said that it may delete anything
	UpTo      int    // as in reconcile.Guard
	Advice    string // how to say so
	Last      state.Export

	Comparing func(done, total int)
	Logging   func(done, total, logged int)
}

// Apply logs the difference. If the result is Stopped, nothing was changed. After an error some of
// the difference may be logged, and applying any export mends that.
func (d *Document) Apply(ctx context.Context, log *bridge.Log, writer *bridge.Writer, opts Options) (*state.Resync, error) {
	d.Date = time.Now().UTC()
	guard := reconcile.Guard{
		Noun: "export", Advice: opts.Advice, Confirmed: opts.Confirmed, UpTo: opts.UpTo, Unframed: d.unframed,
		MaxDelete: cmp.Or(d.settings.MaxDelete, DefaultMaxDelete),
	}
	if d.Unsure != "" {
		guard.Keep, guard.Advice = "a bad row may be theirs", "first mend "+d.Unsure
	}
	endsOpen := d.settings.Table != nil && opts.Last.EndsLine && !d.EndsLine && !d.packed
	if d.Resources == 0 && d.Unknown == 0 {
		guard.Suspicion = "is empty"
	} else if endsOpen {
		guard.Suspicion = "ends with no line break, where the last one had one, so it may be cut off"
	}
	if !opts.Confirmed {
		// With nothing to delete, a cut can still spoil the last row, or leave nothing to load.
		isSuspect, err := d.blank, error(nil)
		if endsOpen && d.Last != "" {
			isSuspect, err = d.changes(ctx, log, d.Last)
		}
		if err != nil {
			return nil, err
		}
		if isSuspect {
			stopped := "the export " + guard.Suspicion + ", so nothing was changed; " + guard.Advice
			return &state.Resync{Finished: d.Date, Stopped: stopped, WouldDelete: max(writer.Resources()-d.Resources, 0)}, nil
		}
		d.EndsLine = d.EndsLine || endsOpen // only a confirmation ends the suspicion
	}

	result, err := reconcile.Apply(ctx, log, writer, d.Document, reconcile.Options{Guard: guard, Undated: true, Comparing: opts.Comparing, Logging: opts.Logging})
	if err != nil {
		return result, err
	}
	result.Finished = time.Now().UTC()
	if d.Unknown > 0 && result.Stopped == "" {
		result.Notes, result.LeftOut = append(d.Faults, result.Notes...), result.LeftOut+d.Unknown
		lacks := fmt.Sprintf("rows of the last export that name no resource: %d, such as %s", d.Unknown, d.Faults[0])
		result.Lacks = strings.TrimSuffix(lacks+"; "+result.Lacks, "; ")
	}
	return result, nil
}

// changes reports whether the export has another state of a resource than the log.
func (d *Document) changes(ctx context.Context, log *bridge.Log, resource string) (bool, error) {
	part, err := d.Part(resource)
	if err != nil || part.Fragment == nil {
		return true, err
	}
	logged, err := log.Get(ctx, part.Fragment.Key())
	return logged == nil || logged.Digest != part.Fragment.Digest, err
}

// Package reconcile makes a log equal to a whole document, by logging only the difference.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/state"
)

const maxNotes = 100

// LeftOut follows a resource in a note that says why the document could not give it.
const LeftOut = "it is left out"

// DocumentError is the fault of the document or of the scratch disk, and not of the log.
type DocumentError struct{ Err error }

func (e DocumentError) Error() string { return e.Err.Error() }
func (e DocumentError) Unwrap() error { return e.Err }

// Document is all that a collection held at one time.
type Document struct {
	*sdshare.Snapshot           // whole, sound and sorted
	Resources         int       // as Sort counted them
	Date              time.Time // by the source's clock
}

// Options says what a document may not do to a log, and who is told how it goes.
type Options struct {
	Guard
	// Newer is left alone. So is what was logged with a later date than the document's.
	Newer Newer
	// Undated is for a document that is the whole truth, whatever the dates in the log.
	Undated bool

	Comparing func(done, total int)         // for each resource in the log
	Logging   func(done, total, logged int) // after each append
}

// Apply logs what differs, and a deletion for what is gone. If the guard stops it, nothing is
// changed and the result says why. After an error, some of the difference may be logged, which any result counts.
func Apply(ctx context.Context, log *bridge.Log, writer *bridge.Writer, d Document, opts Options) (*state.Resync, error) {
	x := &comparison{log: log, writer: writer, document: d, opts: opts, result: state.Resync{Snapshot: d.Date, Resources: d.Resources}}

	if opts.Newer == nil {
		x.opts.Newer = Newer{}
	}
	if opts.Comparing == nil {
		x.opts.Comparing = func(int, int) {}
	}
	if opts.Logging == nil {
		x.opts.Logging = func(int, int, int) {}
	}

	// Count before anything is changed.
	live, gone, err := x.count(ctx)
	if err != nil {
		return nil, err
	}
	x.result.Stopped = opts.Objection(live, gone)
	if x.result.Stopped != "" {
		x.result.WouldDelete = gone
		return &x.result, nil
	}

	// Deletions go first: one could otherwise undo a topic that took over its identifier.
	keep := gone > 0 && opts.Keep != ""
	if gone > 0 && !keep {
		if err := x.appendAll(ctx, x.deletions(ctx), gone, &x.result.Deleted); err != nil {
			return &x.result, err
		}
	}
	before := writer.Resources()
	err = x.appendAll(ctx, x.states, d.Resources, &x.result.Changed)
	x.result.Added = min(max(writer.Resources()-before, 0), x.result.Changed) // topics may merge
	if err != nil {
		return &x.result, err
	}

	if x.noted > maxNotes {
		x.result.Notes = append(x.result.Notes, fmt.Sprintf("and %d more resources", x.noted-maxNotes))
	}
	if leftover := d.Leftover(); leftover != "" {
		x.result.Notes = append(x.result.Notes, leftover)
	}
	x.result.Lacks, x.result.LeftOut = d.Unread(), x.leftOut
	if x.leftOut > 0 {
		x.result.Lacks = fmt.Sprintf("resources that the last %s could not give: %d, such as %s", opts.Noun, x.leftOut, x.example)
	}
	if keep {
		kept := fmt.Sprintf("resources that it lacks and that are kept, since %s: %d", opts.Keep, gone)
		x.result.Lacks = strings.TrimPrefix(x.result.Lacks+"; "+kept, "; ")
	}
	return &x.result, nil
}

// comparison is the state of one Apply.
type comparison struct {
	log      *bridge.Log
	writer   *bridge.Writer
	document Document
	opts     Options
	result   state.Resync
	noted    int
	leftOut  int
	example  string // of those
}

// count protects what was logged with a later date, and counts what the document lacks.
func (x *comparison) count(ctx context.Context) (live, gone int, err error) {
	total := x.writer.Resources()
	for f, err := range x.log.Scan(ctx, x.writer.End()) {
		if err != nil {
			return 0, 0, err
		}
		if !x.opts.Undated && f.Updated.After(x.document.Date) || x.opts.Newer.has(f.Identifiers) {
			x.opts.Newer.Add(f.Identifiers)
		}
		if f.Deleted {
			continue
		}
		live++
		x.opts.Comparing(live, total)
		switch verdict, err := x.judge(f); {
		case err != nil:
			return 0, 0, err
		case verdict == deleted:
			gone++
		case verdict == keptUnproven:
			x.note(f.Identifiers, errors.New("it is not in the snapshot, but is kept, since no snapshot ever gave its item identifier"))
		}
	}
	return live, gone, nil
}

func (x *comparison) judge(f *bridge.Fragment) (verdict, error) {
	if f.Deleted || x.opts.Newer.has(f.Identifiers) {
		return kept, nil
	}
	presence, err := x.document.Find(f.Identifiers)
	if err != nil {
		return kept, DocumentError{err}
	}
	return verdictOn(f, presence), nil
}

// verdict is what a document does to a resource in the log.
type verdict int

const (
	kept verdict = iota
	keptUnproven
	deleted
)

func verdictOn(f *bridge.Fragment, presence sdshare.Presence) verdict {
	onlyItems := !slices.ContainsFunc(f.Identifiers, func(id bridge.Identifier) bool { return id.Kind != bridge.ItemIdentifier })
	switch {
	case presence == sdshare.Present:
		return kept
	case presence == sdshare.Absent && onlyItems && !f.InSnapshot:
		return keptUnproven // an export may leave item identifiers out, or number them afresh
	}
	return deleted
}

func (x *comparison) note(ids []bridge.Identifier, problem error) {
	x.noted++
	if x.noted <= maxNotes {
		x.result.Notes = append(x.result.Notes, fmt.Sprintf("%.300s: %.500s", ids[0].IRI, problem))
	}
}

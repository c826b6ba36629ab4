package view

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/state"
)

const (
	// Changes are appended this many at a time, and up to this many bytes.
	appendCount = 999
	appendBytes = 8 << 20

	maxLeftOut = 100
)

// output turns states of the base into changes of the view, and appends them in batches.
type output struct {
	filter filter
	log    *bridge.Log
	writer *bridge.Writer
	view   *state.View

	// mayAppend fails if what has been taken is not to be believed any more.
	mayAppend func(context.Context) error
	appended  func(changes int)

	pending []*bridge.Fragment
	touched map[bridge.Key]bool // the identifiers of those
	bytes   int
}

// take has the view follow a state. It names no identifier that the view has not shown, unless
// the resource is in it now.
func (o *output) take(ctx context.Context, f *bridge.Fragment) error {
	known := slices.Clone(f.Identifiers)
	for _, former := range f.Former {
		known = append(known, former.Identifier)
	}
	// The writer knows only what has been appended.
	if len(o.pending) >= appendCount || o.bytes > appendBytes || slices.ContainsFunc(known, func(id bridge.Identifier) bool { return o.touched[id.Key()] }) {
		if err := o.flush(ctx); err != nil {
			return err
		}
	}
	o.forget(known)
	held := slices.DeleteFunc(known, func(id bridge.Identifier) bool { return !o.writer.Holds(id) })

	if f.Deleted && len(held) == 0 {
		// The view may have shown it after the backup that it was restored from.
		if restore := o.writer.Summary().Restore; restore.Held && f.Position.Logged.After(restore.Taken) {
			held = o.filter.byNameAlone(f.Identifiers)
		}
	}
	change := o.shown(f)
	if change == nil && len(held) == 0 {
		return nil
	} else if change == nil {
		change = sdshare.Deletion(held, f.MediaType, f.Prefix)
		change.Updated, change.Origin, change.Via = f.Updated, f.Origin, f.Via
	}
	for _, id := range held {
		if !slices.ContainsFunc(change.Identifiers, func(own bridge.Identifier) bool { return own.Key() == id.Key() }) {
			change.Former = append(change.Former, fragment.Former{Identifier: id})
		}
	}
	for _, id := range slices.Concat(held, change.Identifiers) {
		o.touched[id.Key()] = true
	}
	o.pending, o.bytes = append(o.pending, change), o.bytes+len(change.Body)
	return nil
}

// shown returns what the view has of a state, or nil.
func (o *output) shown(f *bridge.Fragment) *bridge.Fragment {
	if f.Deleted {
		return nil
	}
	shown, unsafe := o.filter.apply(f)
	if shown != nil {
		shown.Updated, shown.Origin, shown.Via = f.Updated, f.Origin, f.Via
		unsafe = o.log.Check(shown)
	}
	if unsafe == nil {
		return shown
	}
	if id := f.Identifiers[0]; len(o.view.LeftOut) < maxLeftOut {
		o.view.LeftOut = append(o.view.LeftOut, state.LeftOut{
			Key: id.Key(), Resource: fmt.Sprintf("%.500s", id.IRI), Reason: fmt.Sprintf("it is left out: %.300s", unsafe), Since: time.Now().UTC(),
		})
	} else {
		o.view.More = true
	}
	return nil
}

// forget drops what was noted of a resource's earlier state.
func (o *output) forget(ids []bridge.Identifier) {
	if len(o.view.LeftOut) > 0 {
		keys := fragment.KeysOf(ids)
		o.view.LeftOut = slices.DeleteFunc(o.view.LeftOut, func(l state.LeftOut) bool { return slices.Contains(keys, l.Key) })
	}
}

// flush appends what has been taken. The log drops what it has already, such as the result of a
// change to hidden statements.
func (o *output) flush(ctx context.Context) error {
	if err := o.mayAppend(ctx); err != nil || len(o.pending) == 0 {
		return err
	}
	before, deleted := o.writer.Resources(), 0
	for _, f := range o.pending {
		if f.Deleted {
			deleted++
		}
	}
	changes, err := o.writer.Append(ctx, o.pending)
	o.appended(changes)
	if pass := o.view.Pass; pass != nil {
		pass.Result.Deleted += deleted
		pass.Result.Changed += changes - deleted
		pass.Result.Added += max(o.writer.Resources()-before+deleted, 0) // topics may merge
	}
	o.pending, o.bytes = nil, 0
	clear(o.touched)
	return err
}

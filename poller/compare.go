package poller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

const (
	// A snapshot's fragments are appended this many at a time, and up to this many bytes.
	appendCount = 999
	appendBytes = 8 << 20

	maxNotes = 100
)

// comparison brings the log in line with a snapshot that is whole and sound.
type comparison struct {
	*session
	snapshot *sdshare.Snapshot
	unframed bool
	result   *state.Resync

	// The feed decides the resources with these identifiers, which may have changed since
	// the snapshot was taken.
	newer map[bridge.Key]bool
	noted int
}

func (x *comparison) run(ctx context.Context) error {
	if err := x.listNewer(ctx); err != nil {
		return err
	}

	// Count before anything is changed.
	live, gone, err := x.survey(ctx)
	if err != nil {
		return err
	}
	confirm := "if that is right, run: sdgate resync " + x.cfg.Collection + " --confirm"
	switch {
	case x.attempt.confirmed:
	case 2*gone > live:
		x.result.Stopped = fmt.Sprintf("the snapshot would delete %d of %d resources, so nothing was changed; %s", gone, live, confirm)
		return nil
	case x.unframed && gone > 0:
		x.result.Stopped = fmt.Sprintf("the snapshot lacks %d resources and came with no length, so it may be cut off; nothing was changed; %s", gone, confirm)
		return nil
	}

	// Deletions go first: one could otherwise undo a topic that took over its identifier.
	if gone > 0 {
		if err := x.deleteGone(ctx); err != nil {
			return err
		}
	}
	if err := x.logParts(ctx); err != nil {
		return err
	}
	leftover, err := x.snapshot.Leftover()
	if err != nil {
		return snapshotError{err}
	}
	if x.noted > maxNotes {
		x.result.Notes = append(x.result.Notes, fmt.Sprintf("and %d more resources", x.noted-maxNotes))
	}
	if leftover != "" {
		x.result.Notes = append(x.result.Notes, leftover)
	}
	return nil
}

// listNewer has every resource fetched that the feed lists from just before the snapshot on.
func (x *comparison) listNewer(ctx context.Context) error {
	x.newer = map[bridge.Key]bool{}
	for t := range x.tasks.all {
		if t.fetching {
			t.version++ // what it brings may be older than the snapshot, so it is fetched again
		}
		if t.fetching || t.links[0].Updated.After(x.result.Snapshot) {
			x.protect(t.links[0].Identifiers)
		}
	}
	// Pages shift while they are read, so several are read twice.
	for range 2 {
		x.source.ForgetValidators()
		w := x.source.Walk(ctx, windowStart(x.result.Snapshot, x.cfg.Overlap))
		x.source.ForgetValidators()
		// A first load has nothing to roll back, and a feed that loops would bar it for ever.
		if w.Err != nil && (!errors.Is(w.Err, source.ErrLoop) || x.writer.Resources() > 0) {
			return snapshotError{fmt.Errorf("cannot tell what has changed since the snapshot: %w", w.Err)}
		}
		for _, l := range w.Listings {
			x.protect(l.Identifiers)
		}
		for _, c := range w.Changes() {
			x.schedule(c, w.Dates)
		}
		if w.Pages == 1 {
			break
		}
	}
	return nil
}

func (x *comparison) protect(ids []bridge.Identifier) {
	for _, id := range ids {
		x.newer[id.Key()] = true
		if id.Kind == bridge.Resource {
			// SDShare 1.0 does not say whether a resource is a topic's subject locator.
			x.newer[bridge.Identifier{Kind: bridge.SubjectLocator, IRI: id.IRI}.Key()] = true
		}
	}
}

func (x *comparison) isNewer(ids []bridge.Identifier) bool {
	return len(x.newer) > 0 && slices.ContainsFunc(ids, func(id bridge.Identifier) bool { return x.newer[id.Key()] })
}

// eachLogged visits what the log holds now, without the bodies.
func (x *comparison) eachLogged(ctx context.Context, visit func(*bridge.Fragment) error) error {
	for f, err := range x.log.Scan(ctx, x.writer.End()) {
		if err == nil {
			err = visit(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// survey protects what was logged with a later date, and counts what the snapshot lacks.
func (x *comparison) survey(ctx context.Context) (live, gone int, err error) {
	total := int64(x.writer.Resources())
	err = x.eachLogged(ctx, func(f *bridge.Fragment) error {
		// The dates of an earlier source say nothing about this one's snapshot.
		later := f.Updated.After(x.result.Snapshot) && f.Position.Sequence > x.cursor.Since
		if later || x.isNewer(f.Identifiers) {
			x.protect(f.Identifiers)
		}
		if f.Deleted {
			return nil
		}
		live++
		x.progress(Comparing, int64(live), total)
		fate, err := x.fateOf(f)
		switch fate {
		case deleted:
			gone++
		case doubtful:
			x.note(f.Identifiers, errors.New("it is not in the snapshot, but is kept, since no snapshot ever gave its item identifier"))
		}
		return err
	})
	return live, gone, err
}

// fate is what a snapshot does to a logged resource that it has no fragment for.
type fate int

const (
	kept fate = iota
	doubtful
	deleted
)

func (x *comparison) fateOf(f *bridge.Fragment) (fate, error) {
	if f.Deleted || x.isNewer(f.Identifiers) {
		return kept, nil
	}
	presence, err := x.snapshot.Find(f.Identifiers)
	onlyItems := !slices.ContainsFunc(f.Identifiers, func(id bridge.Identifier) bool { return id.Kind != bridge.ItemIdentifier })
	switch {
	case err != nil:
		return kept, snapshotError{err}
	case presence == sdshare.Present:
		return kept, nil
	case presence == sdshare.Absent && onlyItems && !f.InSnapshot:
		return doubtful, nil // an export may leave item identifiers out, or number them afresh
	}
	return deleted, nil
}

func (x *comparison) note(ids []bridge.Identifier, problem error) {
	if x.noted++; x.noted <= maxNotes {
		x.result.Notes = append(x.result.Notes, fmt.Sprintf("%.300s: %.500s", ids[0].IRI, problem))
	}
}

func (x *comparison) deleteGone(ctx context.Context) error {
	var batch []*bridge.Fragment
	flush := func() error {
		n, err := x.writer.Append(ctx, batch)
		x.result.Deleted, batch = x.result.Deleted+n, nil
		x.countLogged(n)
		return err
	}
	err := x.eachLogged(ctx, func(f *bridge.Fragment) error {
		if fate, err := x.fateOf(f); fate != deleted {
			return err
		}
		if batch = append(batch, x.stamp(sdshare.Deletion(f.Identifiers, f.MediaType, f.Prefix))); len(batch) < appendCount {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

func (x *comparison) stamp(f *bridge.Fragment) *bridge.Fragment {
	f.Updated, f.Origin = x.result.Snapshot, bridge.FromSnapshot
	return f
}

// logParts appends the snapshot's fragments. The next batch is made while one is synced.
func (x *comparison) logParts(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan []*bridge.Fragment, 1)
	group.Go(func() error {
		defer close(batches)
		return x.makeBatches(func(batch []*bridge.Fragment) error {
			select {
			case batches <- batch:
			case <-ctx.Done():
			}
			return ctx.Err()
		})
	})
	group.Go(func() error {
		done := 0
		for batch := range batches {
			n, err := x.writer.Append(ctx, batch)
			if err != nil {
				return err
			}
			x.result.Changed, done = x.result.Changed+n, done+len(batch)
			x.countLogged(n)
			x.progress(Logging, int64(done), int64(x.result.Resources))
		}
		return nil
	})
	return group.Wait()
}

func (x *comparison) makeBatches(send func([]*bridge.Fragment) error) error {
	var batch []*bridge.Fragment
	size := 0
	for part, err := range x.snapshot.Parts() {
		if err != nil {
			return snapshotError{err}
		}
		if x.isNewer(part.Identifiers) {
			continue
		}
		if part.Problem == nil {
			part.Problem = x.log.Check(x.stamp(part.Fragment))
		}
		if part.Problem != nil {
			x.note(part.Identifiers, fmt.Errorf("it is left out: %w", part.Problem))
			continue
		}
		if batch, size = append(batch, part.Fragment), size+len(part.Fragment.Body); len(batch) == appendCount || size > appendBytes {
			if err := send(batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	return send(batch)
}

package view

import (
	"context"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

// base is the log that a view reads, and what was last found out about it.
type base struct {
	Base
	name  string
	log   *bridge.Log
	store *state.Store

	state.Completeness
	isEmpty bool // it is received, and has been sent nothing
	gaps    bridge.Gaps
	edition bridge.Edition
	restore bridge.Restore
}

// inspect reads the gaps first, so that a loss between the two is taken for one at the next look.
func (b *base) inspect(ctx context.Context) (err error) {
	b.gaps, err = b.log.Gaps(ctx)
	if err != nil {
		return err
	}
	b.Completeness, err = b.store.Completeness(ctx, b.name, b.log)
	if err != nil || !b.Received {
		return err
	}
	end, err := b.log.End(ctx)
	if err != nil {
		return err
	}
	recent, err := b.log.Recent(ctx, end)
	b.Loading, b.isEmpty = false, recent == nil && b.gaps.Horizon.Sequence == 0
	return err
}

// isWhole reports whether a resource that the base lacks is known to be gone.
func (b *base) isWhole() bool { return !b.Lost && !b.Loading && !b.isEmpty }

// isReadable reports whether a base that is a view itself has been brought up to its definition.
func (b *base) isReadable(ctx context.Context) (readable bool, err error) {
	if b.Edition == "" {
		return true, nil
	}
	b.edition, err = b.log.Edition(ctx)
	return b.edition.Name == b.Edition, err
}

// checkUnchanged fails if such a base has had another definition since it was found readable.
func (b *base) checkUnchanged(ctx context.Context) error {
	before := b.edition
	if _, err := b.isReadable(ctx); err != nil || b.edition == before {
		return err
	}
	return worker.ErrReopen
}

// checkSound fails if the base has lost something since it was inspected.
func (b *base) checkSound(ctx context.Context) error {
	gaps, err := b.log.Gaps(ctx)
	if err == nil && gaps.Damage != b.gaps.Damage {
		return worker.ErrReopen
	}
	return err
}

// knows reports whether the base has a state or a deletion of a resource.
func (b *base) knows(ctx context.Context, f *bridge.Fragment) (bool, error) {
	for _, id := range f.Identifiers {
		if known, err := b.log.Knows(ctx, id); known || err != nil {
			return known, err
		}
	}
	return false, nil
}

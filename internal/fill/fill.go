// Package fill is what every origin does to a collection's log and cursor, whatever its source.
package fill

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

// CheckEvery is the longest that a worker leaves its log alone, however seldom it asks a source that
// answers. The status tells of a loss only once the worker has found it.
const CheckEvery = 10 * time.Second

// Job is one worker's hold on a collection, for as long as one session lasts.
type Job struct {
	Cursor *state.Cursor
	Log    *bridge.Log
	Writer *bridge.Writer
	Last   *state.Resync // the last comparison with a whole document, or blank

	collection string
	store      *state.Store
	claim      *worker.Claim
}

// Open reads what is stored of a collection, and creates its log if that is missing. The job is not
// this worker's until Take is called. It returns state.ErrTakenOver if the claim has a successor.
func Open(ctx context.Context, conn *bridge.Conn, store *state.Store, collection string, claim *worker.Claim) (j *Job, err error) {
	j = &Job{collection: collection, store: store, claim: claim}
	j.Cursor, err = store.Cursor(ctx, collection)
	if err != nil {
		return nil, err
	} else if claim.IsLost(j.Cursor.Owner) {
		return nil, state.ErrTakenOver
	}
	j.Log, err = conn.Log(ctx, collection)
	if err != nil {
		return nil, err
	}
	j.Writer, err = j.Log.Writer(ctx)
	if err != nil {
		return nil, err
	}
	j.Last, err = store.Resync(ctx, collection)
	return j, err
}

// Take stores the cursor with its new owner. After that, call Writer.Fence before the first append.
// In this order, a replica that is late can change neither the cursor nor the log.
func (j *Job) Take(ctx context.Context) error {
	j.Cursor.Owner = j.claim.Owner
	err := j.Save(ctx)
	j.claim.Held = j.claim.Held || err == nil
	return err
}

// Save stores the cursor, or returns bridge.ErrConflict if someone else has.
func (j *Job) Save(ctx context.Context) error { return j.store.SaveCursor(ctx, j.collection, j.Cursor) }

// Check begins a round. It has the writer catch up, and returns worker.ErrReopen if that has passed a
// successor's fence. It reports whether the log has lost something, which it notes in the cursor.
// Then read the source anew, and Save.
func (j *Job) Check(ctx context.Context) (lost bool, err error) {
	loss, err := FindLoss(ctx, j.Log, j.Cursor)
	if err == nil {
		err = j.Writer.CatchUp(ctx)
	}
	if err != nil {
		return false, err
	}
	if isOwner, err := j.IsOwner(ctx); err != nil || !isOwner {
		return false, cmp.Or(err, worker.ErrReopen)
	}
	if loss.Reason() == "" {
		return false, nil
	}
	j.Cursor.Incomplete, j.Cursor.Damage, j.Cursor.Position = loss.Reason(), loss.Recorded, j.Writer.End()
	return true, nil
}

// IsOwner asks the store whether the cursor is still this job's.
func (j *Job) IsOwner(ctx context.Context) (bool, error) {
	stored, err := j.store.Cursor(ctx, j.collection)
	return stored.Owner == j.claim.Owner, err
}

// SaveResult stores what came of a comparison, which is then the Last.
func (j *Job) SaveResult(ctx context.Context, result *state.Resync) error {
	err := j.store.SaveResync(ctx, j.collection, result)
	if err == nil {
		j.Last = result
	}
	return err
}

// MarkLoaded records that the first load is in, unless the log says so already. It asks NATS, since
// damage can take the mark.
func (j *Job) MarkLoaded(ctx context.Context) error {
	if mark, err := j.Log.Loaded(ctx); err != nil || mark.Sequence > 0 {
		return err
	}
	return j.Writer.MarkLoaded(ctx)
}

// Loss is what a log has lost since a cursor was stored. Job.Check shows how to note one.
type Loss struct {
	WentBack bool      // the log lacks the cursor's position
	Damage   string    // what it says of damage that is new to the cursor
	Recorded time.Time // when it last recorded any
}

// FindLoss compares a log with its cursor. It may record damage, after which a writer must catch up.
func FindLoss(ctx context.Context, log *bridge.Log, c *state.Cursor) (Loss, error) {
	lost := log.Require(ctx, c.Position)
	if lost != nil && !errors.Is(lost, bridge.ErrLost) {
		return Loss{}, lost
	}
	gaps, err := log.Gaps(ctx)
	loss := Loss{WentBack: lost != nil, Recorded: gaps.Damage.Logged}
	if loss.Recorded.After(c.Damage) {
		loss.Damage = gaps.Loss
	}
	return loss, err
}

// Reason words the loss for the status. It is empty if there is none.
func (l Loss) Reason() string {
	if l.WentBack {
		return "the log was recreated or rolled back, and past deletions cannot be rebuilt"
	}
	return l.Damage
}

package fill

import (
	"errors"
	"testing"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

func take(t *testing.T, conn *bridge.Conn, store *state.Store, claim *worker.Claim) *Job {
	t.Helper()
	j, err := Open(t.Context(), conn, store, "things", claim)
	sdtest.Must(t, err)
	sdtest.Must(t, j.Take(t.Context()))
	sdtest.Must(t, j.Writer.Fence(t.Context()))
	return j
}

func TestAJobThatWasTakenOverDoesNotCatchUpWithItsSuccessor(t *testing.T) {
	t.Parallel()
	conn, store := sdtest.Embedded(t)
	claim := &worker.Claim{Owner: "late"}
	late := take(t, conn, store, claim)
	take(t, conn, store, &worker.Claim{Owner: "successor"})

	if _, err := late.Check(t.Context()); !errors.Is(err, worker.ErrReopen) {
		t.Errorf("the check gave %v", err)
	}
	if _, err := Open(t.Context(), conn, store, "things", claim); !errors.Is(err, state.ErrTakenOver) {
		t.Errorf("opening it again gave %v", err)
	}
}

func TestALossIsNotedOnceAndTheFirstLoadIsMarkedAgain(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	conn, store := sdtest.Embedded(t)
	j := take(t, conn, store, &worker.Claim{Owner: "only"})
	for range 2 {
		sdtest.Must(t, j.MarkLoaded(ctx))
	}
	mark := j.Writer.End()
	sdtest.Expect(t, "the messages after a fence and two marks", mark.Sequence, 2)
	_, err := j.Writer.Append(ctx, []*bridge.Fragment{{Identifiers: []bridge.Identifier{{IRI: "urn:a"}}, Body: []byte("a")}})
	sdtest.Must(t, err)

	stream, err := conn.JetStream().Stream(ctx, "sdgate-log-things")
	sdtest.Must(t, err)
	sdtest.Must(t, stream.Purge(ctx))
	sdtest.Eventually(t, "the loss", func() bool {
		lost, err := j.Check(ctx)
		return lost && err == nil
	})
	lost, err := j.Check(ctx)
	if lost || err != nil || j.Cursor.Incomplete == "" {
		t.Errorf("the next check gave %t, %v, and the cursor says %q", lost, err, j.Cursor.Incomplete)
	}

	sdtest.Must(t, j.MarkLoaded(ctx))
	loaded, err := j.Log.Loaded(ctx)
	if err != nil || loaded.Sequence <= mark.Sequence {
		t.Errorf("the first load is marked at %d: %v", loaded.Sequence, err)
	}
}

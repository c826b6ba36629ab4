package state_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/state"
)

func cursor(t *testing.T, store *state.Store, collection string) *state.Cursor {
	t.Helper()
	c, err := store.Cursor(t.Context(), collection)
	sdtest.Must(t, err)
	return c
}

func TestCursorMovesOnlyFromWhereItWasRead(t *testing.T) {
	t.Parallel()
	_, store := sdtest.Embedded(t)
	for _, owner := range []string{"its creator", "its successor"} {
		winner, loser := cursor(t, store, "a.b"), cursor(t, store, "a.b")
		winner.Owner, winner.Time = owner, time.Now()
		sdtest.Must(t, store.SaveCursor(t.Context(), "a.b", winner))
		sdtest.Must(t, store.SaveCursor(t.Context(), "a.b", winner))
		if err := store.SaveCursor(t.Context(), "a.b", loser); !errors.Is(err, bridge.ErrConflict) {
			t.Errorf("a save after that of %s gave %v, want a conflict", owner, err)
		}
		if diff := cmp.Diff(winner, cursor(t, store, "a.b"), cmpopts.IgnoreUnexported(state.Cursor{})); diff != "" {
			t.Error(diff)
		}
	}
	if other := cursor(t, store, "a"); other.Owner != "" {
		t.Errorf("another collection has the cursor %+v", other)
	}
}

func TestRecordDeletedByHandCanBeMadeAgain(t *testing.T) {
	t.Parallel()
	conn, store := sdtest.Embedded(t)
	sdtest.Must(t, store.SaveCursor(t.Context(), "a", &state.Cursor{Owner: "old"}))
	sdtest.Must(t, store.SaveHandled(t.Context(), "a", &state.Handled{ID: "1"}))
	kv, err := conn.JetStream().KeyValue(t.Context(), "sdgate-state")
	sdtest.Must(t, err)
	sdtest.Must(t, errors.Join(kv.Delete(t.Context(), "cursor.a"), kv.Purge(t.Context(), "handled.a.1")))

	c := cursor(t, store, "a")
	if records, err := store.Handled(t.Context(), "a"); c.Owner != "" || len(records) != 0 || err != nil {
		t.Errorf("left are %+v and %v (%v)", c, records, err)
	}
	sdtest.Must(t, store.SaveCursor(t.Context(), "a", c))
}

func TestConcurrentUpdatesAreNeverLost(t *testing.T) {
	t.Parallel()
	_, store := sdtest.Embedded(t)
	var running sync.WaitGroup
	for worker := range 4 {
		running.Go(func() {
			for done := 0; done < 10; {
				c, err := store.Cursor(t.Context(), "a")
				c.Since++
				err = errors.Join(err, store.SaveCursor(t.Context(), "a", c))
				if errors.Is(err, bridge.ErrConflict) {
					continue
				}
				done++
				h := &state.Handled{ID: fmt.Sprint(worker)}
				_, listErr := store.Handled(t.Context(), "a")
				if err := errors.Join(err, listErr, store.SaveHandled(t.Context(), "a", h), store.RemoveHandled(t.Context(), "a", h)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	if got := cursor(t, store, "a").Since; got != 40 {
		t.Errorf("%d updates counted, want 40", got)
	}
}

func TestRemovingARecordSparesALaterOneAndOtherCollections(t *testing.T) {
	t.Parallel()
	_, store := sdtest.Embedded(t)
	save := func(collection string, key byte, reason string) *state.Failing {
		f := &state.Failing{Key: bridge.Key{key}, Reason: reason}
		sdtest.Must(t, store.SaveFailing(t.Context(), collection, f))
		return f
	}
	expect := func(collection string, want ...string) {
		t.Helper()
		records, err := store.Failing(t.Context(), collection)
		sdtest.Must(t, err)
		var got []string
		for _, f := range records {
			got = append(got, f.Reason)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	save("a.b", 1, "elsewhere")
	earlier, _, later := save("a", 1, "earlier"), save("a", 2, "other"), save("a", 1, "later")
	sdtest.Must(t, store.RemoveFailing(t.Context(), "a", earlier))
	sdtest.Must(t, store.RemoveFailing(t.Context(), "a", &state.Failing{Key: later.Key}))
	expect("a", "other", "later")
	sdtest.Must(t, store.RemoveFailing(t.Context(), "a", later))
	expect("a", "other")
	expect("a.b", "elsewhere")
}

func TestDefinitionsOutlastARestart(t *testing.T) {
	t.Parallel()
	opts := bridge.Options{Dir: t.TempDir()}
	conn, store := sdtest.Connect(t, opts)
	for _, entries := range []string{`["old"]`, `["new"]`} {
		sdtest.Must(t, store.SaveDefinitions(t.Context(), &state.Definitions{Entries: []byte(entries)}))
	}
	conn.Close()
	_, store = sdtest.Connect(t, opts)
	if got, err := store.Definitions(t.Context()); err != nil || string(got.Entries) != `["new"]` {
		t.Errorf("got %s (%v)", got.Entries, err)
	}
}

func TestACarelessCallLeavesTheRecordsAsTheyAre(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	_, store := sdtest.Embedded(t)
	sdtest.Must(t, store.SaveDefinitions(ctx, &state.Definitions{Entries: []byte(`"kept"`)}))
	for call, err := range map[string]error{
		"saving nil":                      store.SaveDefinitions(ctx, nil),
		"finishing a restore never begun": store.FinishRestore(ctx, state.Backup{"definitions": []byte(`{"entries":"old"}`)}),
	} {
		if err == nil {
			t.Errorf("%s gave no error", call)
		}
	}
	d, err := store.Definitions(ctx)
	sdtest.Must(t, err)
	sdtest.Expect(t, "the definitions", string(d.Entries), `"kept"`)
}

func TestARewindToAPositionWithoutATimeIsToTheBeginning(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	_, store := sdtest.Embedded(t)
	sdtest.Must(t, store.SaveCheckpoint(ctx, "search", "things", &state.Checkpoint{Owner: "pusher"}))
	sdtest.Must(t, store.Rewind(ctx, "search", "things", bridge.Position{Log: "log", Sequence: 2}))
	c, err := store.Checkpoint(ctx, "search", "things")
	sdtest.Must(t, err)
	sdtest.Expect(t, "the request", c.Rewind, &bridge.Position{Log: "log"})
}

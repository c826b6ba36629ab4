package state_test

import (
	"strings"
	"testing"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/state"
)

func TestANameIsNeverAPattern(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	conn, store := sdtest.Connect(t, bridge.Options{URL: sdtest.StartNATS(t).URL})
	sdtest.Must(t, store.SaveCheckpoint(ctx, "search", "things", &state.Checkpoint{Owner: "kept"}))

	for _, name := range []string{"*", ">", "", "a b", "search.*", "a\r\nb"} {
		_, errSubscriber := store.RemoveSubscriber(ctx, name)
		_, errCollection := store.RemoveCollection(ctx, name)
		_, errParked := store.Parked(ctx, name, "things")
		_, errLog := conn.Log(ctx, name)
		_, errRemove := conn.RemoveLog(ctx, name)
		for i, err := range []error{errSubscriber, errCollection, errParked, errLog, errRemove, store.BeginRestore(ctx, []string{name})} {
			if err == nil || !strings.Contains(err.Error(), "is not a name") {
				t.Errorf("call %d with the name %q: %v", i+1, name, err)
			}
		}
	}
	c, err := store.Checkpoint(ctx, "search", "things")
	sdtest.Must(t, err)
	sdtest.Expect(t, "the checkpoint's owner", c.Owner, "kept")
}

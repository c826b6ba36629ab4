package bridge_test

import (
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// withGaps logs a=1 c=1 b=2 d=, among replaced fragments and control messages.
func withGaps(t *testing.T) (*rig, []*bridge.Fragment) {
	r := embedded(t)
	r.append("b=0 a=1 d=1")
	sdtest.Must(t, r.writer.Fence(t.Context()))
	r.append("b=1 c=1")
	r.append("b=2 d=")
	sdtest.Must(t, r.writer.MarkLoaded(t.Context()))
	r.expect("a=1 c=1 b=2 d=")
	return r, r.read(bridge.Position{})
}

func TestBacklogCountsFragmentsAndNotSequences(t *testing.T) {
	r, all := withGaps(t)
	after := bridge.Position{}
	for i := range len(all) + 1 {
		want := bridge.Backlog{Count: uint64(len(all) - i)}
		got, err := r.Backlog(t.Context(), after)
		sdtest.Must(t, err)
		if i < len(all) {
			want.Oldest, after = all[i].Position.Logged, all[i].Position
		}
		if got.Count != want.Count || !got.Oldest.Equal(want.Oldest) {
			t.Errorf("after %d fragments the backlog is %v, want %v", i, got, want)
		}
	}
	if left := r.stream().CachedInfo().State.Consumers; left != 0 {
		t.Errorf("%d consumers are left", left)
	}
}

func TestSeekFindsWhatWasLoggedAtOrAfterATime(t *testing.T) {
	r, all := withGaps(t)
	check := func(at time.Time, want []*bridge.Fragment) {
		t.Helper()
		position, err := r.Seek(t.Context(), at)
		sdtest.Must(t, err)
		if got := shorthand(r.read(position)); got != shorthand(want) {
			t.Errorf("from %s the log holds %q, want %q", at, got, shorthand(want))
		}
	}
	check(time.Time{}, all)
	check(time.Now().Add(time.Hour), nil)
	for i, f := range all {
		check(f.Position.Logged, all[i:])
		check(f.Position.Logged.Add(time.Nanosecond), all[i+1:])
	}
}

func TestAnEmptyLogHasNoBacklogAndSeeksToItsBeginning(t *testing.T) {
	r := embedded(t)
	backlog, err := r.Backlog(t.Context(), bridge.Position{})
	sdtest.Must(t, err)
	position, err := r.Seek(t.Context(), time.Now())
	sdtest.Must(t, err)
	if backlog != (bridge.Backlog{}) || position != (bridge.Position{Log: r.ID()}) {
		t.Errorf("the backlog is %v and the position %v", backlog, position)
	}
}

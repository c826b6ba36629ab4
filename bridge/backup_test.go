package bridge_test

import (
	"iter"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// backUp calls meanwhile, unless it is nil, after the first copy.
func (r *rig) backUp(meanwhile func()) (from bridge.LogBackup, copies []bridge.Copy) {
	r.t.Helper()
	from = bridge.LogBackup{Collection: r.name, ID: r.ID(), Taken: time.Now(), History: time.Hour}
	for c, err := range r.Backup(r.t.Context()) {
		sdtest.Must(r.t, err)
		if len(copies) == 0 && meanwhile != nil {
			meanwhile()
		}
		copies, from.End = append(copies, c), c.Sequence
	}
	return from, copies
}

func each(copies []bridge.Copy) iter.Seq2[bridge.Copy, error] {
	return func(yield func(bridge.Copy, error) bool) {
		for i := 0; i < len(copies) && yield(copies[i], nil); i++ {
		}
	}
}

// restored backs the log up, and restores that to a new server.
func (r *rig) restored(meanwhile func()) *rig {
	r.t.Helper()
	from, copies := r.backUp(meanwhile)
	conn, _ := sdtest.Connect(r.t, bridge.Options{URL: sdtest.StartNATS(r.t).URL})
	sdtest.Must(r.t, conn.RestoreLog(r.t.Context(), from, each(copies)))
	return openNamed(r.t, conn, r.name)
}

// history returns the states of a resource, newest first, each with those before it.
func (r *rig) history(name string) (states []string) {
	for revision, err := range r.History(r.t.Context(), bridge.Identifier{IRI: name}) {
		sdtest.Must(r.t, err)
		before := shorthand(revision.Before)
		if revision.Forgotten {
			before += "?"
		}
		states = append(states, shorthand([]*bridge.Fragment{revision.Fragment})+" after "+before)
	}
	return states
}

func TestABackupMakesUpForWhatIsSweptAheadOfIt(t *testing.T) {
	r := embedded(t)
	r.append(numbered(5000, "1") + " swept=1 last=1") // more than a page
	restored := r.restored(func() {
		r.append("swept=2")
		r.sweep(5002)
	})
	restored.restart().expect(numbered(5000, "1") + " last=1 swept=2")
}

func TestARestoredLogKeepsPositionsHistoryAndMarks(t *testing.T) {
	r := embedded(t)
	r.append("a=1")
	r.append("a=2")
	r.sweep(1)
	sdtest.Must(t, r.SetHistory(t.Context(), time.Hour))
	r.append("b=1 expired=1 c=1 old+name=1")
	r.append("expired= a=3 b+c=2 name+new=2")
	sdtest.Must(t, r.writer.MarkLoaded(t.Context()))
	sdtest.Must(t, r.ExpireDeletions(t.Context(), r.read(bridge.Position{})[0].Position))
	live, gaps := r.read(bridge.Position{}), r.gaps()

	expectSame := func(log *rig) {
		t.Helper()
		sdtest.Expect(t, "the states", log.read(bridge.Position{}), live)
		sdtest.Expect(t, "what follows a position", log.read(live[0].Position), live[1:])
		sdtest.Expect(t, "the gaps", log.gaps(), gaps)
		sdtest.Expect(t, "a history that was swept", log.history("a"), []string{"a=3 after a=2", "a=2 after ?"})
		sdtest.Expect(t, "the length of a merger's", len(log.history("c")), 3)
		sdtest.Expect(t, "an expired deletion's", log.history("expired"), []string{"expired= after expired=1", "expired=1 after "})
		sdtest.Expect(t, "a former name's", log.history("old"), []string{"name+new=2 after old+name=1", "old+name=1 after "})
	}
	expectSame(r)
	again := r.restored(nil).restart()
	expectSame(again)
	expectSame(again.restored(nil))

	var later bridge.Position
	again = r.restored(func() { r.append("a=4"); later = r.writer.End() })
	expectError(t, again.Verify(t.Context(), later), bridge.ErrLost)
	sdtest.Expect(t, "the changes that an equal state makes", []int{again.append("a=3"), again.append("a=3")}, []int{1, 0})
}

func TestARestoreLeavesEveryLogAloneThatExists(t *testing.T) {
	r := embedded(t)
	r.append("a=1 b=1")
	from, copies := r.backUp(nil)
	other := openNamed(t, r.conn, "other")
	other.append("c=1 d=1")
	for collection, want := range map[string]string{"other": "has a log already", "new": "to another store"} {
		from.Collection = collection
		expectText(t, r.conn.RestoreLog(t.Context(), from, each(copies)), want)
	}
	r.expect("a=1 b=1")
	other.expect("c=1 d=1")
}

func TestABackupThatLacksSomethingIsNotRestored(t *testing.T) {
	r := embedded(t)
	r.append("a=1 b=1 c=1")
	whole, copies := r.backUp(nil)
	conn, _ := sdtest.Embedded(t)
	for name, c := range map[string]struct {
		edit   func(*bridge.LogBackup)
		copies []bridge.Copy
		want   string
	}{
		"its end":    {func(*bridge.LogBackup) {}, copies[:2], "ends at 2 of 3"},
		"its start":  {func(*bridge.LogBackup) {}, copies[1:], "2 of 3 states"},
		"everything": {func(*bridge.LogBackup) {}, nil, "not whole"},
		"End":        {func(b *bridge.LogBackup) { b.End = 0 }, copies, "not whole"},
		"Taken":      {func(b *bridge.LogBackup) { b.Taken = time.Time{} }, copies, "Taken"},
		"an ID":      {func(b *bridge.LogBackup) { b.ID = ">" }, copies, "the ID"},
	} {
		t.Run(name, func(t *testing.T) {
			from := whole
			c.edit(&from)
			expectText(t, conn.RestoreLog(t.Context(), from, each(c.copies)), c.want)
			_, err := conn.RemoveLog(t.Context(), from.Collection)
			sdtest.Must(t, err)
		})
	}
}

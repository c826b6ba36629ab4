package view

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/state"
)

// follower is a view's worker, driven one round at a time.
type follower interface {
	origin.Worker
	Step(context.Context) (time.Duration, error)
	Close()
}

// rig is a store with logs, and a view called "view" whose rounds the test drives.
type rig struct {
	follower
	edition string // of its definition
	t       *testing.T
	nats    *sdtest.NATS
	conn    *bridge.Conn
	store   *state.Store
	seen    bridge.Position
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, nats: sdtest.StartNATS(t)}
	r.conn, r.store = sdtest.Connect(t, bridge.Options{URL: r.nats.URL})
	return r
}

func (r *rig) ctx() context.Context { return r.t.Context() }

func (r *rig) log(name string) *bridge.Log {
	log, err := r.conn.Log(r.ctx(), name)
	sdtest.Must(r.t, err)
	return log
}

func (r *rig) writer(name string) *bridge.Writer {
	w, err := r.log(name).Writer(r.ctx())
	sdtest.Must(r.t, err)
	return w
}

// put logs resources that are written as "name turtle", or as "name" for a deletion.
func (r *rig) put(collection string, resources ...string) {
	var fragments []*bridge.Fragment
	for _, resource := range resources {
		name, text, _ := strings.Cut(resource, " ")
		f := turtle("urn:"+name, ":"+resource+" .")
		if text == "" {
			f = sdshare.Deletion(f.Identifiers, f.MediaType, "")
		}
		fragments = append(fragments, f)
	}
	_, err := r.writer(collection).Append(r.ctx(), fragments)
	sdtest.Must(r.t, err)
}

func (r *rig) start(name string, s Settings, loaded time.Time) follower {
	w, err := s.NewWorker(origin.Env{Collection: name, Conn: r.conn, Store: r.store, Logger: slog.New(slog.DiscardHandler), Loaded: loaded})
	sdtest.Must(r.t, err)
	return w.(follower)
}

// define starts a new worker, as an edit or a restart does. Its base is by default a received one.
func (r *rig) define(s Settings) {
	if s.Of == "" {
		s.Of, s.Base.Received = "base", true
	}
	r.follower, r.edition = r.start("view", s, time.Now()), s.Edition()
}

func (r *rig) settle(f follower) {
	r.t.Helper()
	f.Retry() // which has it look for losses now
	sdtest.Eventually(r.t, "the view to settle", func() bool {
		_, err := f.Step(r.ctx())
		_, again := f.Step(r.ctx())
		s := f.Status()
		return err == nil && again == nil && s.Waiting == 0 && s.Snapshot.Phase != "comparing"
	})
}

// expect compares what the view has logged since the last call.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	r.settle(r.follower)
	var got []string
	for _, f := range sdtest.Logged(r.t, r.log("view")) {
		if f.Position.Logged.After(r.seen.Logged) {
			text := "-" + strings.TrimPrefix(f.Identifiers[0].IRI, "urn:")
			if !f.Deleted {
				text = brief(r.t, f)
			}
			got, r.seen = append(got, text), f.Position
		}
	}
	slices.Sort(got)
	sdtest.Expect(r.t, "what the view has logged", got, want)
}

func (r *rig) expectOpen(want bool) {
	r.t.Helper()
	edition, err := r.log("view").Edition(r.ctx())
	sdtest.Must(r.t, err)
	sdtest.Expect(r.t, "whether the log is of the view's edition", edition.Name == r.edition, want)
}

func (r *rig) completeness() state.Completeness {
	c, err := r.store.Completeness(r.ctx(), "view", r.log("view"))
	sdtest.Must(r.t, err)
	return c
}

// setIncomplete does for the base what its origin would.
func (r *rig) setIncomplete(reason string) {
	cursor, err := r.store.Cursor(r.ctx(), "base")
	sdtest.Must(r.t, err)
	cursor.Incomplete, cursor.Damage = reason, time.Now()
	sdtest.Must(r.t, r.store.SaveCursor(r.ctx(), "base", cursor))
}

var meters = Settings{Types: urns("M"), Omit: urns("owner")}

func TestOnlyWhatIsSeenOrWasSeenIsLogged(t *testing.T) {
	r := newRig(t)
	r.put("base", "a a :M; :owner :x", "b a :M", "c a :C", "d a :C", "gone")
	r.define(meters)
	r.expect("a a M", "b a M")
	r.put("base", "a a :M; :owner :y", "c a :C; :n :1", "d")
	r.expect()
	r.put("base", "a a :C", "b", "c a :M; :n :1")
	r.expect("-a", "-b", "c a M; c n 1")

	r.define(meters)
	r.put("base", "a", "e a :M")
	r.expect("e a M")
	sdtest.Expect(t, "the comparison that a restart needs", r.Status().LastResync.Added, 2) // that is still the first
}

func TestAnEditLogsJustTheDifference(t *testing.T) {
	r := newRig(t)
	r.put("base", "a a :M; :owner :x", "b a :M", "c a :C", "d a :C")
	r.define(Settings{})
	r.expect("a a M; a owner x", "b a M", "c a C", "d a C")
	r.define(meters)
	r.expectOpen(false)
	r.expect("-c", "-d", "a a M")
	r.expectOpen(true)
	r.define(Settings{Omit: urns("owner onwer")})
	r.expect("c a C", "d a C")
	sdtest.Expect(t, "the notes", r.Status().LastResync.Notes, []string{"omit has removed nothing for urn:onwer; check its spelling"})
}

func TestALargeEditIsOutOnlyWhenItIsWholeAndGoesOnAfterAKill(t *testing.T) {
	r := newRig(t)
	var all []string
	for n := range 2500 {
		all = append(all, fmt.Sprintf("r%d a :M; :owner :x", n))
	}
	r.put("base", all...)
	r.define(Settings{})
	r.settle(r.follower)
	r.define(meters)
	_, err := r.Step(r.ctx())
	sdtest.Must(t, err)
	r.expectOpen(false)

	r.define(Settings{}) // the edit is taken back when half is done
	r.expectOpen(false)
	r.settle(r.follower)
	r.expectOpen(true)
	for _, f := range sdtest.Logged(t, r.log("view")) {
		if !strings.Contains(string(f.Body), "owner") {
			t.Fatalf("%s is as the edit left it", f.Body)
		}
	}
}

func TestAnotherOriginEndsTheEdition(t *testing.T) {
	r := newRig(t)
	r.put("base", "a a :M")
	r.define(meters)
	r.expect("a a M")
	r.put("view", "z a :C")
	r.expectOpen(false)
	r.expect("-z")
	r.expectOpen(true)
}

func TestATopicIsDeletedOnlyByIdentifiersThatWereShown(t *testing.T) {
	r := newRig(t)
	put := func(kind string, ids ...string) {
		f := turtle("", "")
		f.Identifiers, f.MediaType = nil, sdshare.XTMType
		text := ""
		for _, id := range ids {
			f.Identifiers, text = append(f.Identifiers, bridge.Identifier{Kind: bridge.SubjectIdentifier, IRI: id}), text+`<subjectIdentifier href="`+id+`"/>`
		}
		f.Body = []byte(`<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.1"><topic>` + text + `<instanceOf><subjectIdentifierRef href="` + kind + `"/></instanceOf><name><value>N</value></name></topic></topicMap>`)
		_, err := r.writer("base").Append(r.ctx(), []*bridge.Fragment{f})
		sdtest.Must(t, err)
	}
	put("urn:C", "urn:a", "urn:SECRET1")
	put("urn:M", "urn:a")
	r.define(Settings{Types: urns("M")})
	r.settle(r.follower)
	sdtest.Expect(t, "the resources", r.Status().Resources, 1)
	put("urn:C", "urn:SECRET2", "urn:a")
	r.expect("-a")
	if text := fmt.Sprintf("%s %v", sdtest.Logged(t, r.log("view"))[0].Body, *sdtest.Logged(t, r.log("view"))[0]); strings.Contains(text, "SECRET") {
		t.Errorf("the deletion is %s", text)
	}

	put("urn:M", "urn:a")
	r.define(meters)
	r.expect()
	r.define(meters)
	r.expect()
	if s := r.Status(); s.FailingCount != 1 || s.Failing[0].Resource != "urn:a" {
		t.Errorf("left out: %v", s.Failing)
	}
	put("urn:C", "urn:a")
	r.expect()
	sdtest.Expect(t, "the number left out", r.Status().FailingCount, 0)
}

func TestAViewIsLoadedWhenItHasItsBasesFirstLoad(t *testing.T) {
	r := newRig(t)
	r.put("base", "a a :M")
	r.define(Settings{Of: "base"})
	r.expect("a a M")
	sdtest.Expect(t, "loading", r.completeness().Loading, true)
	sdtest.Expect(t, "what it waits for", r.Status().Snapshot.Reason, "the first load of base is not in yet")
	sdtest.Must(t, r.writer("base").MarkLoaded(r.ctx()))
	r.expect()
	sdtest.Expect(t, "the completeness", r.completeness(), state.Completeness{})
}

func TestALostBaseDeletesNothingAndHoldsUpNoNarrowing(t *testing.T) {
	r := newRig(t)
	r.put("base", "a a :M; :owner :x", "b a :M", "c a :M", "d a :C")
	r.define(Settings{})
	r.expect("a a M; a owner x", "b a M", "c a M", "d a C")

	_, err := r.conn.RemoveLog(r.ctx(), "base")
	sdtest.Must(t, err)
	r.setIncomplete("lost")
	r.expect()
	sdtest.Expect(t, "lost", r.completeness().Lost, true)
	r.define(meters)
	r.expect("-d", "a a M")
	r.expectOpen(true)
	r.Resync(true) // not even this deletes for a base that is not whole
	r.expect()

	// Two of three are more than maxDelete allows.
	r.put("base", "a a :M; :n :1")
	r.setIncomplete("")
	r.expect("a a M; a n 1")
	if stopped := r.Status().LastResync.Stopped; !strings.Contains(stopped, "would delete 2 of 3") {
		t.Errorf("it is stopped by %q", stopped)
	}
	r.Resync(true)
	r.expect("-b", "-c")
	sdtest.Expect(t, "the completeness", r.completeness(), state.Completeness{})
}

func TestAResourceIsNotDeletedForATypeThatTheViewItselfHid(t *testing.T) {
	r := newRig(t)
	r.put("base", "a a :M; :n :1; :owner :x")
	r.define(Settings{Types: urns("M"), Omit: []string{rdf.Type}})
	r.expect("a n 1; a owner x")
	r.setIncomplete("lost")
	r.define(Settings{Types: urns("M"), Omit: []string{rdf.Type, "urn:owner"}})
	r.expect("a n 1")
}

func TestARolledBackStoreIsNotLoggedAgainAsNews(t *testing.T) {
	r := newRig(t)
	r.put("base", "a a :M; :n :1", "b a :M")
	r.define(meters)
	r.expect("a a M; a n 1", "b a M")
	restore := r.nats.Backup()
	sdtest.Eventually(t, "NATS", func() bool { return r.conn.Check(r.ctx()) == nil })
	r.put("base", "a a :M; :n :2")
	r.expect("a a M; a n 2")
	restore()
	sdtest.Eventually(t, "the loss to be seen", func() bool {
		_, err := r.Step(r.ctx())
		return err == nil && r.Status().Warning != ""
	})
	r.expect()
	r.expectOpen(true)

	r.put("base", "a a :M; :n :3", "b a :M")
	r.setIncomplete("")
	r.expect("a a M; a n 3", "b a M")
	sdtest.Expect(t, "lost", r.completeness().Lost, false)
}

func TestDeletionsThatExpiredUnseenAreFound(t *testing.T) {
	r := newRig(t)
	r.put("base", "a a :M", "b a :M")
	r.define(meters)
	r.expect("a a M", "b a M")
	r.put("base", "a")
	sdtest.Must(t, r.log("base").ExpireDeletions(r.ctx(), r.writer("base").End()))
	r.define(meters)
	r.expect("-a")
}

func TestAnotherBaseIsWaitedForUntilItIsWhole(t *testing.T) {
	r := newRig(t)
	r.put("base", "a a :M", "b a :M", "c a :M")
	r.define(meters)
	r.expect("a a M", "b a M", "c a M")
	r.define(Settings{Of: "other", Base: Base{Received: true}})
	r.expect()
	r.expectOpen(false)
	sdtest.Expect(t, "the warning", r.Status().Warning, "")
	r.put("other", "d a :M")
	r.define(Settings{Of: "other"})
	r.expect()
	r.expectOpen(false)
	r.put("other", "a a :M")
	sdtest.Must(t, r.writer("other").MarkLoaded(r.ctx()))
	r.expect("-b", "-c", "d a M")
	r.expectOpen(true)
}

func TestAViewOfAViewWaitsForItsBasesEdit(t *testing.T) {
	r := newRig(t)
	r.put("base", "a a :M; :owner :x", "c a :C")
	r.settle(r.start("middle", Settings{Of: "base", Base: Base{Received: true}}, time.Now()))
	narrow := Settings{Of: "base", Base: Base{Received: true}, Omit: urns("owner")}
	r.define(Settings{Of: "middle", Base: Base{Edition: narrow.Edition()}, Types: urns("M")})
	r.expect()
	r.expectOpen(false)
	r.settle(r.start("middle", narrow, time.Now()))
	r.expect("a a M")
	r.expectOpen(true)
}

func TestAReplicaThatLacksAnEditDoesNotUndoIt(t *testing.T) {
	r := newRig(t)
	r.put("base", "a a :M", "c a :C")
	stale := r.start("view", Settings{Of: "base"}, time.Now().Add(-time.Minute))
	r.define(meters)
	r.expect("a a M")
	if _, err := stale.Step(r.ctx()); err == nil || !strings.Contains(err.Error(), "a later definition") {
		t.Errorf("the stale replica gives %v", err)
	}
	r.expect()
}

package pusher

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/state"
)

func TestARestartSendsNothingAgainAndALaterSubscriberGetsEverything(t *testing.T) {
	r := newRig(t)
	r.put("a=1 b=1 c=1")
	r.catchUp()
	r.restart()
	r.put("a=2 b=")
	r.catchUp()
	r.restart(func(c *Config) { c.Subscriber = "later" })
	r.catchUp()
	r.expectSent("a=1 b=1 c=1", "a=2 b=", "c=1 a=2 b=")
}

func TestStartNowSkipsThePastOnlyOnce(t *testing.T) {
	r := newRig(t, func(c *Config) { c.StartNow = true })
	r.put("old=1")
	r.catchUp()
	r.put("new=1")
	r.restart()
	r.catchUp()
	r.expectSent("new=1")
}

func TestStartNowWaitsForTheFirstLoad(t *testing.T) {
	r := newRig(t, func(c *Config) { c.StartNow, c.AwaitLoad = true, true })
	r.put("a=1")
	r.round()
	sdtest.Expect(t, "the state", r.status().State, Waiting)
	r.put("b=1")
	sdtest.Must(t, r.writer.MarkLoaded(t.Context()))
	r.put("c=1")
	r.restart()
	r.catchUp()
	r.expectSent("c=1")
}

func TestPausedKeepsItsPlaceAndShowsItsBacklog(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Paused, c.StartNow = true, true })
	r.put("old=1")
	r.round()
	r.put("a=1")
	oldest := r.writer.End().Logged
	r.put("b=1")
	r.put("b=2")
	r.round()
	sdtest.Expect(t, "the status", r.status(), Status{State: Paused, Checkpoint: 1, Backlog: 2, Oldest: oldest})
	r.restart(func(c *Config) { c.Paused = false })
	r.catchUp()
	r.expectSent("a=1 b=2")
}

func TestStatusFollowsDelivery(t *testing.T) {
	r := newRig(t, func(c *Config) { c.MaxEntries = 2 })
	check := func(state State, backlog uint64, delivered, failures int) Status {
		t.Helper()
		s := r.status()
		if s.State != state || s.Backlog != backlog || s.Delivered != delivered || s.Failures != failures ||
			s.Oldest.IsZero() != (backlog == 0) || s.NextRetry.IsZero() != (state != Failing) || s.LastSuccess.IsZero() != (delivered == 0) {
			t.Errorf("the status is %+v, want %s with %d waiting, %d delivered and %d failures", s, state, backlog, delivered, failures)
		}
		return s
	}
	check(Starting, 0, 0, 0)
	r.put("a=1 b=1 c=1")
	third := r.writer.End().Logged
	r.put("d=1 e=1")
	r.requests(1)
	check(Sending, 3, 2, 0)

	r.answer(sdtest.Response{Status: http.StatusServiceUnavailable})
	r.requests(1)
	r.put("f=1")
	sdtest.Expect(t, "the oldest", check(Failing, 4, 2, 1).Oldest, third)

	r.sub.Respond(nil)
	r.catchUp()
	check(Current, 0, 6, 1)

	r.rewind(bridge.Position{})
	r.round()
	check(Sending, 6, 6, 1)
}

func (r *rig) rewind(to bridge.Position) {
	sdtest.Must(r.t, r.store.Rewind(r.t.Context(), r.cfg.Subscriber, r.cfg.Collection, to))
	r.Retry()
}

func TestRewindSendsAgainFromTheEarliestPlaceAskedFor(t *testing.T) {
	r := newRig(t)
	var after []bridge.Position
	for _, change := range []string{"a=1", "b=1", "c=1"} {
		r.put(change)
		after = append(after, r.writer.End())
	}
	r.catchUp()
	r.rewind(after[1])
	r.rewind(after[0])
	r.rewind(after[1])
	r.catchUp()
	r.expectSent("a=1 b=1 c=1", "b=1 c=1")
}

func TestRewindsInTwoLogsGoToTheBeginning(t *testing.T) {
	r := newRig(t)
	r.put("a=1 b=1")
	r.catchUp()
	r.rewind(r.writer.End().Before())
	r.rewind(bridge.Position{Log: "earlier", Sequence: 9})
	r.catchUp()
	r.expectSent("a=1 b=1", "a=1 b=1")
}

func TestRewindNeverSkips(t *testing.T) {
	r := newRig(t)
	r.put("a=1")
	r.catchUp()
	r.put("b=1 c=1")
	r.rewind(r.writer.End())
	r.catchUp()
	r.expectSent("a=1", "b=1 c=1")
}

// holdRequest starts a round whose request the subscriber applies only once it is released.
func (r *rig) holdRequest() (release func() error) {
	var first atomic.Bool
	released, result := make(chan struct{}), make(chan error, 1)
	r.sub.Respond(func(sdtest.Batch) sdtest.Response {
		if !first.Swap(true) {
			select {
			case <-released:
			case <-r.t.Context().Done():
			}
		}
		return sdtest.Response{}
	})
	go func() {
		_, err := r.Push(r.t.Context())
		result <- err
	}()
	sdtest.Eventually(r.t, "the request", first.Load)
	return func() error { close(released); return <-result }
}

func (r *rig) recreateLog() {
	sdtest.Must(r.t, r.conn.JetStream().DeleteStream(r.t.Context(), "sdgate-log-"+r.cfg.Collection))
	r.openLog()
}

func TestWhatALateReplicaSentIsMended(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig){"in the same log": func(*rig) {}, "in a new log": (*rig).recreateLog} {
		t.Run(name, func(t *testing.T) {
			late := newRig(t)
			late.put("a=0 b=0")
			late.put("a=1 b=1")
			release := late.holdRequest()

			r := late.another()
			meanwhile(r)
			r.put("a=2 b=2")
			r.catchUp()
			owner := r.checkpoint().Owner
			if err := release(); !errors.Is(err, state.ErrTakenOver) {
				t.Errorf("the late round ends with %v", err)
			}
			r.elapse()
			r.catchUp()
			r.expectSent("a=2 b=2", "a=1 b=1", "a=2 b=2")
			sdtest.Expect(t, "the owner", r.checkpoint().Owner, owner)
		})
	}
}

func TestAnIdlePusherNoticesATakeoverAndSendsNothing(t *testing.T) {
	r := newRig(t)
	r.put("a=1")
	r.catchUp()
	r.another(func(c *Config) { c.Paused = true }).round()
	r.put("a=2")
	r.elapse()
	if _, err := r.Push(t.Context()); !errors.Is(err, state.ErrTakenOver) || r.checkpoint().Rewind != nil {
		t.Errorf("the round ends with %v, and the checkpoint is %+v", err, r.checkpoint())
	}
	r.expectSent("a=1")
}

func TestARecreatedLogIsSentFromItsBeginning(t *testing.T) {
	r := newRig(t)
	r.parkBad("a=1 b=bad")
	r.recreateLog()
	r.append(fragments("a=2 b=2 c=2"))
	r.catchUp()
	r.expectSent("a=2 b=2 c=2")
	r.expectParked()
	expectText(t, errors.New(r.status().Warning), "deletions")
}

// The checkpoint is rolled back with the log, so only the running pusher knows that the
// subscriber holds a state which the log has lost.
func TestARolledBackStoreRollsNoSubscriberBack(t *testing.T) {
	r := newRig(t)
	r.put("a=1")
	r.catchUp()
	restore := r.nats.Backup()
	reconnect := func() {
		sdtest.Eventually(t, "NATS", func() bool { return r.conn.Check(t.Context()) == nil })
		r.openLog()
	}
	reconnect()
	r.put("a=2")
	r.catchUp()
	restore()
	reconnect()
	r.append(fragments("b=1 c=1"))
	r.catchUp()
	sdtest.Expect(t, "the state", r.sub.State(), map[string]string{base + "a": "2", base + "b": "1", base + "c": "1"})
	expectText(t, errors.New(r.status().Warning), "rolled back")

	// Should the origin say that the older state is right after all, that is news.
	r.put("a=1")
	r.catchUp()
	sdtest.Expect(t, "the state then", r.sub.State()[base+"a"], "1")
}

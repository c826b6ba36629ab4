package poller_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/state"
)

const logStream = "sdgate-log-" + collection

func (r *rig) expectWarning(want string) {
	r.t.Helper()
	if got := r.poller.Status().Warning; !strings.Contains(got, want) {
		r.t.Errorf("the warning is %q, want one with %q", got, want)
	}
}

func TestCleanRestartFetchesNothingAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	r.PutAt(a, "1", past)
	r.settle()
	r.restart()
	r.expectQuiet()
	if status := r.poller.Status(); r.Fetches(a) != 1 || status.Logged != 0 || status.Warning != "" || !status.Cursor.Equal(past) {
		t.Errorf("%d fetches, and the status is %+v", r.Fetches(a), status)
	}
}

func TestCrashInACatchUpKeepsWhatWasFetched(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{Delay: 40 * time.Millisecond})
	for i := range 200 {
		r.PutAt(sdtest.Resource(i), "1", past)
	}
	r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
		if r.Requests(sdtest.FragmentData) > 160 { // so that the round never ends
			hang(w, req.Request)
		}
		return false
	})
	stop := r.run()
	sdtest.Eventually(t, "the catch-up to stall", func() bool { return r.Requests(sdtest.FragmentData) > 160 })
	stop()
	log, err := r.conn.Log(t.Context(), collection)
	r.must(err)
	if mark, err := log.Loaded(t.Context()); err != nil || mark.Sequence != 0 {
		t.Errorf("a part of the first load is marked as all of it, at %+v (%v)", mark, err)
	}

	r.Intercept(nil)
	r.settle()
	r.expectLogged(r.State())
	if n := r.Fetches(sdtest.Resource(0)); n != 1 {
		t.Errorf("the first resource was fetched %d times, want once", n)
	}
	if mark, err := log.Loaded(t.Context()); err != nil || mark.Sequence < 200 {
		t.Errorf("the first load is marked at %+v (%v)", mark, err)
	}
}

func TestChangedURLInheritsNothing(t *testing.T) {
	t.Parallel()
	r := newChange(t, sdtest.RDFXML)
	r.answer(answers{a: reply(500, "")})
	r.failing(a)

	r.Source = sdtest.NewSource(t, sdtest.SourceOptions{})
	r.PutAt(a, "dated as at the old source", past)
	r.PutAt(b, "before the old cursor", past.Add(-time.Hour))
	r.connect(httpclient.Settings{URL: r.URL})
	r.restart()
	r.expectQuiet()
	r.expectWarning("may be incomplete: the source has changed")
}

func TestLongPauseIsReported(t *testing.T) {
	t.Parallel()
	r := newChange(t, sdtest.RDFXML)
	cursor, err := r.store.Cursor(t.Context(), collection)
	r.must(err)
	cursor.LastPoll = time.Now().Add(-13 * time.Hour)
	r.must(r.store.SaveCursor(t.Context(), collection, cursor))
	r.restart()
	r.settle()
	r.expectWarning("not polled for over 12 hours")
}

func TestLostLogIsRebuilt(t *testing.T) {
	together(t, map[string]func(*rig) (lose func()){
		"recreated": func(r *rig) func() {
			return func() { r.must(r.conn.JetStream().DeleteStream(r.t.Context(), logStream)) }
		},
		"rolled back behind the cursor": func(r *rig) func() {
			stream, err := r.conn.JetStream().Stream(r.t.Context(), logStream)
			r.must(err)
			return func() { // the same identity, with all its messages lost
				r.must(r.conn.JetStream().DeleteStream(r.t.Context(), logStream))
				_, err := r.conn.JetStream().CreateStream(r.t.Context(), stream.CachedInfo().Config)
				r.must(err)
			}
		},
	}, func(t *testing.T, prepare func(*rig) func()) {
		r := newChange(t, sdtest.RDFXML)
		lose := prepare(r)
		r.PutAt(b, "1", past.Add(2*time.Hour))
		r.settle()
		lose()
		r.expectQuiet()
		r.expectWarning("past deletions cannot be rebuilt")
	})
}

func TestGoesOnAfterTheWholeStoreIsRolledBack(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t)
	r := newChange(t, sdtest.RDFXML, func(r *rig) { r.conn, r.store = sdtest.Connect(t, bridge.Options{URL: nats.URL}) })
	restore := nats.Backup()
	r.PutAt(b, "1", past.Add(2*time.Hour))
	r.settle()
	r.expectLogged(r.State())

	restore()
	r.settle()
	r.expectLogged(r.State())

	nats.Stop()
	r.until("the outage to be explained", func() bool {
		return r.err != nil && strings.Contains(r.err.Error(), "NATS is unreachable")
	})
}

func TestPollerThatWasTakenOverCannotAppend(t *testing.T) {
	t.Parallel()
	r := newChange(t, sdtest.RDFXML)
	r.poller.Close()
	release := make(chan struct{})
	r.answer(answers{a: func(w http.ResponseWriter, req *http.Request) {
		<-release
		fragment(a, "stale")(w, req)
	}})
	cfg := r.cfg
	cfg.Interval = time.Hour // so that it waits for its fetch, and then appends
	late, ended := poller.New(cfg, r.conn, r.store), make(chan error)
	defer late.Close()
	go func() {
		_, err := late.Poll(t.Context())
		ended <- err
	}()
	sdtest.Eventually(t, "the fetch to hang", func() bool { return r.Fetches(a) == 2 })

	r.Intercept(nil)
	r.PutAt(a, "first", past.Add(2*time.Hour)) // so that the successor has no fragment to append
	r.restart()
	r.settle()
	close(release)
	if err := <-ended; !errors.Is(err, bridge.ErrConflict) {
		t.Errorf("the late round ended with %v, want a conflict", err)
	}
	if _, err := late.Poll(t.Context()); !errors.Is(err, state.ErrTakenOver) {
		t.Errorf("the next round ended with %v, want ErrTakenOver", err)
	}
	r.expectLogged(map[string]string{a: "first"})
}

func TestConvergesUnderRandomChangesFaultsAndRestarts(t *testing.T) {
	together(t, map[string]uint64{"seed 1": 1, "seed 2": 2, "seed 3": 3}, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t, sdtest.SourceOptions{PageSize: 25, NewestFirst: seed%2 == 0, Since: sdtest.Since(seed % 3)})
		r.cfg.Overlap = -1
		r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
			fail := req.Kind == sdtest.FragmentData && r.Requests()%11 == 0
			if fail {
				w.WriteHeader(http.StatusInternalServerError)
			}
			return fail
		})
		stop := r.run()
		for step := range 300 {
			switch resource, n := sdtest.Resource(random.IntN(40)), random.IntN(50); {
			case n == 0:
				stop()
				stop = r.run()
			case n < 10:
				r.Delete(resource)
			default:
				r.Put(resource, fmt.Sprint(step))
			}
			time.Sleep(10 * time.Millisecond) // the changes span several timestamps
		}
		stop()
		r.Intercept(nil)
		r.expectQuiet()
	})
}

func TestDamageIsNoticedLongBeforeTheNextPoll(t *testing.T) {
	t.Parallel()
	r := newChange(t, sdtest.RDFXML)
	r.cfg.Interval = time.Hour
	r.restart()
	pause, err := r.poller.Poll(t.Context())
	if err != nil || pause > time.Minute {
		t.Errorf("paused for %s with the error %v", pause, err)
	}

	log, err := r.conn.Log(t.Context(), collection)
	r.must(err)
	if err := log.Require(t.Context(), bridge.Position{Log: log.ID(), Sequence: 1000, Logged: time.Now()}); !errors.Is(err, bridge.ErrLost) {
		t.Fatalf("no damage was recorded: %v", err)
	}
	for range 2 { // the first ends the session
		_, err = r.poller.Poll(t.Context())
	}
	if warning := r.poller.Status().Warning; err != nil || !strings.Contains(warning, "cut short") {
		t.Errorf("the warning is %q, and the error %v", warning, err)
	}
}

package pusher

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/internal/worker"
)

func TestARunOfRejectedEntriesCostsRequestsAndNoBackoff(t *testing.T) {
	const bad = 500
	for _, named := range []bool{true, false} {
		t.Run(fmt.Sprint("named=", named), func(t *testing.T) {
			r := newRig(t)
			r.refuseBad(500, named)
			r.put(numbered(bad, "bad") + "good=1")
			var paused time.Duration
			for r.monitor.report.Get().Delivered == 0 {
				paused += r.requests(1)[0]
			}
			if requests := r.sub.Requests(); paused > time.Second || requests > bad+12 {
				t.Errorf("the good one came after %d requests, and pauses of %s", requests, paused)
			}
		})
	}
}

func TestAOneWordErrorNamesNoEntry(t *testing.T) {
	r := newRig(t)
	r.sub.Respond(func(b sdtest.Batch) sdtest.Response {
		if b.Entries[0].Value == "bad" {
			return sdtest.Response{Status: 500, Body: "error\n"}
		}
		return sdtest.Response{}
	})
	r.put("a=bad b=1")
	r.catchUp()
	r.expectParked("a")
}

func TestARejectedResourceIsShownAndCanBeGivenUpAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		requests int
		block    bool
	}{"at its first rejection": {1, false}, "as a suspect": {3, false}, "when delivery waits at it": {4, true}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(cfg *Config) { cfg.Block = c.block })
			r.refuseBad(400, false)
			r.put("a=bad")
			r.requests(c.requests)
			r.expectSuspects("a")
			expectText(t, errors.New(r.status().Suspects[0].Reason), "cannot store that")
			r.forgetSent()

			sdtest.Expect(t, "giving up", r.GiveUp(base+"a"), true)
			r.catchUp()
			r.expectSuspects()
			sdtest.Expect(t, "the state", r.status().State, Current)
			r.put("a=2")
			r.catchUp()
			r.expectSent("a=2")
		})
	}
}

func TestAGiveUpAheadOfTheCheckpointOutlastsARestartButNotAReplay(t *testing.T) {
	r := newRig(t)
	r.refuseBad(500, true)
	r.put("a=bad b=bad")
	r.requests(4)
	r.expectSuspects("a", "b")
	r.GiveUp(base + "b")
	_, _ = r.Push(t.Context()) // a is still rejected
	r.restart()
	r.sub.Respond(nil)
	r.forgetSent()
	r.catchUp()
	r.rewind(bridge.Position{})
	r.catchUp()
	r.expectSent("a=bad", "a=bad b=bad")
}

func TestANewerStateOfASuspectIsSentAtOnce(t *testing.T) {
	r := newRig(t)
	r.refuseBad(500, true)
	r.put("a=bad")
	r.requests(3)
	r.forgetSent()
	(*r.session).rejects.suspectsDue = time.Now().Add(time.Hour)
	r.put("a=2")
	r.catchUp()
	r.expectSent("a=2")
	r.expectSuspects()
}

func TestAnOutageThatFillsTheRoomEndsThoughTheNextEntryIsBad(t *testing.T) {
	r := newRig(t)
	r.answer(sdtest.Response{Status: http.StatusInternalServerError})
	r.put(numbered(maxRejects, "1") + "x=bad y=1")
	_, _ = r.until("a block", func() bool { return r.monitor.report.Get().State == Blocked })
	r.refuseBad(500, false)
	before := r.sub.Requests()
	r.elapse()
	r.catchUp()
	r.expectParked("x")
	if requests := r.sub.Requests() - before; len(r.sub.State()) != maxRejects+1 || requests > 30 {
		t.Errorf("%d resources came in %d requests", len(r.sub.State()), requests)
	}
}

func TestANewerStateIsNotGivenUpForAnOlderOnesRejection(t *testing.T) {
	r := newRig(t)
	r.refuseBad(500, true)
	r.put("a=bad")
	r.requests(3)
	r.answer(sdtest.Response{Status: http.StatusServiceUnavailable})
	r.put("a=2")
	r.requests(1)
	r.expectSuspects()
	r.loop.Send(worker.Command{Action: worker.GiveUp, Resource: base + "a"}) // as if it had been asked a moment before
	r.sub.Respond(nil)
	r.catchUp()
	sdtest.Expect(t, "the state", r.sub.State(), map[string]string{base + "a": "2"})
}

func TestAGoodChangeThatFailsOnceIsTheNextSuspectToBeTried(t *testing.T) {
	r := newRig(t)
	r.answer(sdtest.Response{Status: http.StatusInternalServerError})
	r.put(numbered(30, "bad"))
	for r.sub.Requests() < 50 {
		r.skipWait()
	}
	r.put("good=1")
	var waited time.Duration
	for !slices.ContainsFunc(r.sub.Batches(), func(b sdtest.Batch) bool { return b.Entries[0].Value == "1" }) {
		waited = r.skipWait()
	}
	r.refuseBad(500, false)
	for len(r.sub.State()) == 0 {
		waited += r.skipWait()
	}
	if waited > 2*time.Second {
		t.Errorf("it waited %s", waited)
	}
}

func TestWhatOvertookASuspectIsSentToATripleStoreAgain(t *testing.T) {
	var mu sync.Mutex
	var accepted []string
	requests := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		requests++
		if requests <= maxStrikes {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		accepted = append(accepted, string(regexp.MustCompile(base + `(\w)`).FindSubmatch(body)[1]))
	}))
	t.Cleanup(server.Close)
	r := newRig(t, func(c *Config) { c.URL, c.Format, c.MaxEntries = server.URL, SPARQL, 1 })
	r.put("a= b=")
	r.catchUp()
	mu.Lock()
	defer mu.Unlock()
	sdtest.Expect(t, "the order", accepted, []string{"b", "a", "b"})
}

package pusher

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/state"
)

func TestANamedEntryIsParkedAfterThreeTriesAndOneMore(t *testing.T) {
	r := newRig(t)
	r.refuseBad(500, true)
	r.put("a=1 b=bad c=1")
	for i, pause := range r.requests(4) {
		expectPause(t, pause, []time.Duration{firstPause, 2 * firstPause, 0, 0}[i])
	}
	r.expectSent("!a=1 b=bad c=1", "!a=1 b=bad c=1", "!a=1 b=bad c=1", "a=1 c=1")
	r.expectParked()
	r.expectCheckpoint(1)

	_, err := r.request()
	sdtest.Must(t, err)
	r.expectSent("!b=bad")
	r.expectParked("b")
	r.expectCheckpoint(3)
}

func TestAnEntryThatPassesItsLastTryIsNotParked(t *testing.T) {
	r := newRig(t)
	r.refuseBad(500, true)
	r.put("a=bad b=1")
	r.requests(4)
	r.sub.Respond(nil)
	r.forgetSent()
	r.catchUp()
	r.expectSent("a=bad")
	r.expectParked()
}

func TestASuspectIsNotParkedUntilALaterEntryIsAccepted(t *testing.T) {
	r := newRig(t)
	r.refuseBad(500, true)
	r.put("a=bad")
	r.requests(3)
	for i := range 3 {
		r.elapse()
		_, err := r.request()
		expectText(t, err, base+"a", "rejected")
		if wait := time.Until(r.status().NextRetry); wait < time.Second<<i {
			t.Errorf("try %d is followed by another in %s", 4+i, wait)
		}
	}
	r.expectParked()
	r.expectCheckpoint(0)

	r.forgetSent()
	r.put("b=1")
	r.catchUp()
	r.expectSent("b=1", "!a=bad")
	r.expectParked("a")
}

func TestASuspectOutlastsARestart(t *testing.T) {
	r := newRig(t)
	r.refuseBad(500, true)
	r.put("a=bad b=1")
	r.requests(4)
	r.restart()
	r.sub.Respond(nil)
	r.catchUp()
	sdtest.Expect(t, "the state", r.sub.State(), map[string]string{base + "a": "bad", base + "b": "1"})
}

func TestHalvingFindsAnEntryThatIsNotNamed(t *testing.T) {
	for _, status := range []int{500, 400, 422} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			r := newRig(t)
			r.refuseBad(status, false)
			r.put("a=1 b=1 c=bad d=1")
			for i, pause := range r.requests(8) {
				expectPause(t, pause, []time.Duration{0, 0, 0, firstPause, 2 * firstPause, 0, 0, 0}[i])
			}
			r.expectSent("!a=1 b=1 c=bad d=1", "a=1 b=1", "!c=bad d=1", "!c=bad", "!c=bad", "!c=bad", "d=1", "!c=bad")
			r.expectParked("c")

			r.put(numbered(226, "1"))
			r.catchUp()
			batches := r.sub.Batches()
			if last := batches[len(batches)-1]; len(last.Entries) != 100 {
				t.Errorf("after the search a batch has %d entries, want 100 again", len(last.Entries))
			}
		})
	}
}

func TestAParkedResourceIsRetriedSoonAndAtLastHourly(t *testing.T) {
	r := newRig(t)
	r.parkBad("a=bad b=1")
	if wait := time.Until(r.status().Parked[0].NextRetry); wait > 10*time.Second {
		t.Errorf("the first retry is in %s", wait)
	}
	for range 12 {
		r.elapse()
		r.requests(1)
	}
	if wait := time.Until(r.status().Parked[0].NextRetry); wait < 40*time.Minute || wait > time.Hour {
		t.Errorf("the last retry is in %s", wait)
	}
	r.forgetSent()
	r.sub.Respond(nil)
	r.Retry()
	r.requests(1)
	r.expectSent("a=bad")
	r.expectParked()
}

func TestAParkedResourceOutlastsARestart(t *testing.T) {
	r := newRig(t)
	r.parkBad("a=bad b=1")
	r.restart()
	r.sub.Respond(nil)
	r.requests(1)
	r.expectSent("a=bad")
	r.expectParked()
}

func TestANewerStateReplacesAParkedOne(t *testing.T) {
	for _, due := range []bool{true, false} {
		t.Run(fmt.Sprint("due=", due), func(t *testing.T) {
			r := newRig(t)
			r.parkBad("a=bad b=1")
			r.put("a=2")
			if due {
				r.elapse()
			}
			r.catchUp()
			r.expectSent("a=2")
			r.expectParked()
		})
	}
}

func TestAParkedStateIsNotSentAfterOneWithOtherIdentifiers(t *testing.T) {
	r := newRig(t)
	r.parkBad("a+x=bad b=1")
	r.put("a=2")
	r.catchUp()
	r.Retry()
	r.round()
	r.expectSent("a=2")
	r.expectParked()
}

// parkMany stores parked records as an earlier pusher would have, which is quicker.
func (r *rig) parkMany(count int) {
	r.put(numbered(count, "bad"))
	reader := r.log.Reader(bridge.Position{})
	defer reader.Close()
	for range count {
		f, err := reader.Next(r.t.Context(), sdtest.Timeout)
		sdtest.Must(r.t, err)
		record := &state.Parked{Key: f.Key(), Resource: f.Identifiers[0].IRI, Position: f.Position}
		sdtest.Must(r.t, r.store.SaveParked(r.t.Context(), r.cfg.Subscriber, r.cfg.Collection, record))
	}
	sdtest.Must(r.t, r.store.SaveCheckpoint(r.t.Context(), r.cfg.Subscriber, r.cfg.Collection, &state.Checkpoint{Owner: "earlier", Position: r.writer.End()}))
	r.refuseBad(500, true)
}

func TestRetriesOfParkedResourcesHoldUpNoChange(t *testing.T) {
	const parked = 300
	r := newRig(t)
	r.parkMany(parked)
	r.requests(3)
	r.put("new=1")
	r.catchUp()
	if r.sub.Requests() > parked {
		t.Errorf("the change waited for %d retries", r.sub.Requests()-1)
	}
}

func TestDeliveryBlocksPastAThousandParked(t *testing.T) {
	r := newRig(t)
	r.parkMany(999)
	r.put("last=bad a=1")
	r.catchUp()
	sdtest.Expect(t, "the number parked", r.status().ParkedCount, 1000)

	r.put("over=bad b=1")
	_, err := r.until("a block", func() bool { return r.monitor.report.Get().State == Blocked })
	expectText(t, err, base+"over", "1000 resources")
	r.expectCheckpoint(1001)

	r.GiveUp(base + "last")
	r.catchUp()
	sdtest.Expect(t, "the state", r.sub.State(), map[string]string{base + "a": "1", base + "b": "1"})
}

func TestBlockWaitsAtARejectedEntry(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Block = true })
	r.refuseBad(500, true)
	r.put("a=bad b=1")
	r.requests(5)
	pause, err := r.request()
	expectPause(t, pause, 32*firstPause)
	expectText(t, err, base+"a", "onReject is block")
	sdtest.Expect(t, "the state", r.status().State, Blocked)
	r.expectSent(slices.Repeat([]string{"!a=bad b=1"}, 6)...)
	r.expectParked()

	r.put("a=2")
	r.catchUp()
	r.expectSent("b=1 a=2")
}

func TestGiveUpDropsAParkedResourceAndItsFailure(t *testing.T) {
	r := newRig(t)
	r.parkBad("a=bad b=1")
	r.answer(sdtest.Response{Status: http.StatusServiceUnavailable})
	r.Retry()
	r.requests(1)
	sdtest.Expect(t, "giving up what is not parked", r.GiveUp(base+"b"), false)
	sdtest.Expect(t, "giving up", r.GiveUp(base+"a"), true)
	r.round()
	r.expectSent("!a=bad")
	r.expectParked()
	sdtest.Expect(t, "the state", r.status().State, Current)
}

func TestAGiveUpOutlastsAnErrorOfTheStore(t *testing.T) {
	r := newRig(t)
	r.parkBad("a=bad b=1")
	r.GiveUp(base + "a")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.Push(ended); err == nil {
		t.Fatal("the round did not fail")
	}
	r.round()
	r.expectParked()
}

func TestOfTwoStatesThatAreReadTogetherTheNewerStaysParked(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Format, c.Wait = SPARQL, time.Hour })
	r.put("a=1") // SPARQL can carry neither
	r.round()
	r.put("a=2")
	r.round()
	(*r.session).batcher.wait = 0
	r.catchUp()
	r.elapse()
	r.round()
	r.expectParked("a")
}

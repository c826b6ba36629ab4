package pusher

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// sizes returns those of so many batches from an endless backlog.
func sizes(count int, answer func(request, entries int) verdict) (all []int) {
	s, handled, failures := newSize(100), uint64(0), 0
	for request := range count {
		sent := slices.Repeat([]*entry{entryAt(handled + uint64(s.entries))}, s.entries)
		v := answer(request, len(sent))
		failures++
		if v == accepted {
			handled, failures = handled+uint64(len(sent)), 0
		}
		all, s = append(all, len(sent)), s.after(sent, v, failures, handled)
	}
	return all
}

func TestTheSizeOfTheNextBatch(t *testing.T) {
	for name, c := range map[string]struct {
		verdicts []verdict // all later batches are accepted
		want     []int
	}{
		"no connection":            {[]verdict{unavailable, unavailable, unavailable}, []int{100, 100, 100, 100}},
		"a named entry":            {[]verdict{rejected}, []int{100, 100}},
		"a refusal":                {[]verdict{refused}, []int{100, 50, 50, 100}},
		"timeouts":                 {[]verdict{failed, failed, failed}, []int{100, 50, 25, 13, 13, 26, 52, 100}},
		"busy for a moment":        {[]verdict{busy, busy}, []int{100, 100, 100}},
		"busy for longer":          {[]verdict{busy, busy, busy}, []int{100, 100, 100, 50}},
		"an outage behind a proxy": {slices.Repeat([]verdict{failed}, 8), []int{100, 50, 25, 13, 7, 4, 2, 1, 1, 100}},
	} {
		got := sizes(len(c.want), func(request, _ int) verdict { return slices.Concat(c.verdicts, make([]verdict, 10))[request] })
		sdtest.Expect(t, name, got, c.want)
	}
}

func TestALimitIsTriedEverMoreRarelyAndItsEndIsNoticed(t *testing.T) {
	const lifted = 1000
	failures := 0
	all := sizes(lifted+maxNeeded+10, func(request, entries int) verdict {
		if request < lifted && entries > 10 {
			failures++
			return failed
		}
		return accepted
	})
	if failures > 20 || all[len(all)-1] != 100 {
		t.Errorf("%d of %d requests failed, and the last had %d entries", failures, lifted, all[len(all)-1])
	}
}

func TestABatchShrinksWhateverTheAnswerToItsSize(t *testing.T) {
	answers := map[string]http.HandlerFunc{
		"a reset": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"a hang": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
	}
	for _, status := range []int{400, 403, 408, 413, 429, 500, 502, 503, 504, 507} {
		answers[fmt.Sprint(status)] = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
	}
	for name, answer := range answers {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.ContentLength > 8000 {
					answer(w, r)
				}
			}))
			t.Cleanup(server.Close)
			r := newRig(t, func(c *Config) { c.URL, c.Timeout = server.URL, time.Second })
			r.put(numbered(40, "1"))
			r.catchUp()
			if s := r.status(); s.Delivered != 40 || s.Failures == 0 || s.Requests > 20 {
				t.Errorf("%d entries took %d requests, of which %d failed", s.Delivered, s.Requests, s.Failures)
			}
			r.expectParked()
		})
	}
}

func TestASubscriberThatCannotBeReachedKeepsTheSizeAndMakesNoSuspect(t *testing.T) {
	// The near end of a connection refuses others, and no other test can be given its port.
	server := httptest.NewServer(nil)
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	sdtest.Must(t, err)
	defer func() { _ = conn.Close() }()
	r := newRig(t, func(c *Config) { c.URL = "http://" + conn.LocalAddr().String() })
	r.put(numbered(4, "1"))
	expectPause(t, r.requests(6)[5], firstPause<<5)
	sdtest.Expect(t, "the size", (*r.session).size.entries, 100)
	r.expectSuspects()
}

func TestAnEntryThatFailsAloneWithNoRejectionHoldsUpNoOther(t *testing.T) {
	r := newRig(t)
	r.refuseBad(http.StatusBadGateway, false)
	r.put("a=bad")
	for n := range maxStrikes {
		r.expectParked()
		r.put(fmt.Sprintf("b=%d", n))
		_, _ = r.until("its last try", func() bool {
			return r.sub.State()[base+"b"] == fmt.Sprint(n) && strings.Contains(string(r.sub.Batches()[r.sub.Requests()-1].Body), ">bad<")
		})
	}
	r.expectParked("a")
}

package pusher

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

const firstPause = 250 * time.Millisecond

func TestBackoffDoublesUpToAMinuteUntilABatchIsAccepted(t *testing.T) {
	r := newRig(t)
	down := sdtest.Response{Status: http.StatusServiceUnavailable}
	r.answer(down)
	r.put("a=1 b=1")
	for i, pause := range r.requests(11) {
		expectPause(t, pause, firstPause<<i)
	}
	r.Retry()
	expectPause(t, r.requests(3)[0], firstPause)

	r.sub.Respond(nil)
	_, err := r.request()
	sdtest.Must(t, err)
	r.answer(down)
	r.put("a=2")
	expectPause(t, r.requests(1)[0], firstPause)
}

func TestAnAnswerThatBlamesNoEntryHoldsTheBatch(t *testing.T) {
	moved := http.Header{"Location": {"/login?session=hidden"}}
	for status, c := range map[int]struct {
		header http.Header
		says   string
		pause  time.Duration
	}{
		401: {nil, "check auth", 16 * firstPause},
		404: {nil, "check url", 16 * firstPause},
		429: {http.Header{"Retry-After": {"40"}}, "429 Too Many Requests", 40 * time.Second},
		503: {http.Header{"Date": {"Mon, 01 Jan 2001 00:00:00 GMT"}, "Retry-After": {"Mon, 01 Jan 2001 00:00:30 GMT"}}, "503", 30 * time.Second},
		301: {moved, "redirects are not followed", 16 * firstPause},
		302: {moved, "/login", 16 * firstPause},
		303: {moved, "/login", 16 * firstPause},
		307: {moved, "/login", 16 * firstPause},
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			r := newRig(t)
			r.answer(sdtest.Response{Status: status, Header: c.header})
			r.put("a=1")
			r.requests(4)
			pause, err := r.request()
			expectPause(t, pause, c.pause)
			expectText(t, err, c.says, r.sub.URL)
			if strings.Contains(fmt.Sprint(err), "hidden") {
				t.Errorf("the error shows a query: %v", err)
			}
			r.expectSent("!a=1", "!a=1", "!a=1", "!a=1", "!a=1")
			r.expectSuspects()
			r.expectCheckpoint(0)
			r.expectParked()
		})
	}
}

func TestAnAnswerThatIsNeverCompleteIsNoDelivery(t *testing.T) {
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		says   string
	}{
		"hung": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "timeout"},
		"endless": {func(w http.ResponseWriter, r *http.Request) {
			for tick := time.Tick(5 * time.Millisecond); r.Context().Err() == nil; <-tick {
				_, _ = io.WriteString(w, ".")
				w.(http.Flusher).Flush()
			}
		}, "timeout"},
		"cut off": {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }, "POST http"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				c.answer(w, r)
			}))
			t.Cleanup(server.Close)
			r := newRig(t, func(c *Config) { c.URL, c.Timeout = server.URL, 200*time.Millisecond })
			r.put("a=1")
			pause, err := r.request()
			expectText(t, err, c.says)
			expectPause(t, pause, firstPause)
			r.expectCheckpoint(0)
		})
	}
}

func TestAnErrorShowsWhatTheSubscriberSaidButNoSecret(t *testing.T) {
	r := newRig(t, func(c *Config) {
		c.URL, c.Redact = c.URL+"?key=hunter2", strings.NewReplacer("s3<ret", "[redacted]").Replace
	})
	r.answer(sdtest.Response{Status: 401, Header: http.Header{"Content-Type": {"text/html"}}, Body: "<style>p{}</style><p>s3&lt;ret\n is wrong</p>"})
	r.put("a=1")
	_, err := r.request()
	want := `401 Unauthorized from ` + r.sub.URL + `: "[redacted] is wrong"; check auth and headers`
	sdtest.Expect(t, "the error", fmt.Sprint(err), want)
	sdtest.Expect(t, "the status", r.status().LastError, want)
}

func TestAnIDFromOutsideTheBatchHoldsIt(t *testing.T) {
	r := newRig(t)
	r.put("early=1")
	r.catchUp()
	r.put("a=1 b=1")
	for id, says := range map[string]string{r.sub.Entries()[0].ID: base + "early", "urn:other:7": "not from this collection"} {
		r.forgetSent()
		r.answer(sdtest.Response{Status: 500, Body: id})
		r.requests(3)
		pause, err := r.request()
		expectText(t, err, id, says)
		if pause < 8*firstPause {
			t.Errorf("the fourth pause is only %s", pause)
		}
		r.expectSent("!a=1 b=1", "!a=1 b=1", "!a=1 b=1", "!a=1 b=1")
		r.expectCheckpoint(1)
		r.expectParked()
	}
}

func TestTooLargeShrinksTheBatchAndRejectsALoneEntry(t *testing.T) {
	const limit = 5000
	r := newRig(t)
	r.sub.Respond(func(b sdtest.Batch) sdtest.Response {
		if len(b.Body) > limit {
			return sdtest.Response{Status: http.StatusRequestEntityTooLarge}
		}
		return sdtest.Response{}
	})
	r.put(numbered(40, "1"))
	expectPause(t, r.requests(1)[0], 0)
	r.catchUp()
	if s := r.status(); s.Delivered != 40 || s.Failures > 3 || s.Requests > 20 {
		t.Errorf("%d entries took %d requests, of which %d failed", s.Delivered, s.Requests, s.Failures)
	}
	r.put("big=" + strings.Repeat("x", limit) + " z=1")
	r.catchUp()
	r.expectParked("big")
}

func TestAnOutageParksNothingAndIsNotHammered(t *testing.T) {
	blameFirst := func(b sdtest.Batch) sdtest.Response { return sdtest.Response{Status: 500, Body: b.Entries[0].ID} }
	blameNone := func(sdtest.Batch) sdtest.Response { return sdtest.Response{Status: 500} }
	for name, c := range map[string]struct {
		respond   func(sdtest.Batch) sdtest.Response
		resources int
		changing  bool
	}{
		"a backlog":                {blameNone, 100, false},
		"a backlog behind a proxy": {func(sdtest.Batch) sdtest.Response { return sdtest.Response{Status: 502} }, 100, false},
		"a backlog, with ids":      {blameFirst, 100, false},
		"a busy resource":          {blameNone, 1, true},
		"busy resources, and ids":  {blameFirst, 3, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sub.Respond(c.respond)
			r.put(numbered(c.resources, "first"))
			value := "first"
			for n, waited := 0, time.Duration(0); waited < 10*time.Minute; n++ {
				waited += r.skipWait()
				(*r.session).batcher.idle = idleWait / 10 // dozens of rounds find nothing to send
				if requests := r.sub.Requests(); requests > 100+c.resources {
					t.Fatalf("%d requests in %s", requests, waited)
				}
				if c.changing {
					value = fmt.Sprint(n)
					r.put(numbered(c.resources, value))
				}
			}
			for c.changing && (*r.session).batcher.handled.Sequence < r.writer.End().Sequence {
				r.skipWait() // a replaced suspect counts until its newer state is read
			}
			r.expectParked()
			sdtest.Expect(t, "the backlog", r.status().Backlog, uint64(c.resources))

			r.sub.Respond(nil)
			before := r.sub.Requests()
			r.elapse()
			r.catchUp()
			r.expectParked()
			if requests := r.sub.Requests() - before; requests > 5 {
				t.Errorf("catching up took %d requests", requests)
			}
			sdtest.Expect(t, "the resources", len(r.sub.State()), c.resources)
			sdtest.Expect(t, "the value", r.sub.State()[base+"r0"], value)
		})
	}
}

package pusher

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestFits(t *testing.T) {
	sized := func(size int, prefix string, unfit error) *entry {
		return &entry{Fragment: &bridge.Fragment{Prefix: prefix}, encoded: body{make([]byte, size)}, unfit: unfit}
	}
	unfit := errors.New("not in this format")
	for name, c := range map[string]struct {
		first, next *entry
		want        bool
	}{
		"oversize, alone":    {nil, sized(5000, "p", nil), true},
		"unfit, alone":       {nil, sized(0, "p", unfit), true},
		"to the byte":        {sized(60, "p", nil), sized(39, "p", nil), true},
		"a byte over":        {sized(60, "p", nil), sized(40, "p", nil), false},
		"after an oversize":  {sized(5000, "p", nil), sized(1, "p", nil), false},
		"another prefix":     {sized(1, "p", nil), sized(1, "q", nil), false},
		"unfit":              {sized(1, "p", nil), sized(0, "p", unfit), false},
		"after an unfit one": {sized(0, "p", unfit), sized(1, "p", nil), false},
	} {
		var q queue
		if c.first != nil {
			q.add(c.first)
		}
		sdtest.Expect(t, name, q.fits(c.next, envelope+100), c.want)
	}
}

func TestBatchesAreBoundedByEntries(t *testing.T) {
	r := newRig(t, func(c *Config) { c.MaxEntries = 2 })
	r.put("a=1 b=1 c=1 d=1 e=1")
	r.catchUp()
	r.expectSent("a=1 b=1", "c=1 d=1", "e=1")
	sdtest.Expect(t, "the type", r.sub.Batches()[0].Request.Header.Get("Content-Type"), "application/atom+xml; charset=utf-8")
}

func TestBatchesAreBoundedByBytesAndAnOversizeFragmentGoesAlone(t *testing.T) {
	const bound = 4000
	r := newRig(t, func(c *Config) { c.MaxBytes, c.Collection = bound, strings.Repeat("c", 63) })
	r.openLog()
	r.put(numbered(20, "1") + "big=" + strings.Repeat("x", 2*bound) + " z=1")
	r.catchUp()
	sdtest.Expect(t, "the entries", len(r.sub.Entries()), 22)
	for i, b := range r.sub.Batches() {
		if len(b.Body) > bound && len(b.Entries) > 1 || i == 0 && len(b.Body) < bound*3/4 {
			t.Errorf("batch %d has %d entries in %d bytes", i, len(b.Entries), len(b.Body))
		}
	}
}

func TestALoneChangeGoesInTheNextRound(t *testing.T) {
	r := newRig(t)
	r.put("a=1")
	pause, err := r.Push(t.Context())
	sdtest.Must(t, err)
	expectPause(t, pause, 0)
	r.expectSent("a=1")
	r.put("a=")
	r.catchUp()
	r.expectSent("a=")
}

func TestABatchWaitsUntilItIsFullAndHoldsAResourceOnce(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Wait, c.MaxEntries = time.Hour, 3 })
	r.put("a=1 b+c=1")
	r.round()
	r.expectSent()
	r.expectCheckpoint(0)
	r.put("a=2 c=2 d=1")
	r.catchUp()
	r.expectSent("a=2 c=2 d=1")
}

func TestABatchWaitsOnlyOnce(t *testing.T) {
	const wait = 2 * idleWait
	r := newRig(t, func(c *Config) { c.Wait = wait })
	r.answer(sdtest.Response{Status: http.StatusServiceUnavailable})
	r.put("a=1")
	r.requests(1)
	if waited := r.sub.Batches()[0].Arrived.Sub(r.writer.End().Logged); waited < wait {
		t.Errorf("the batch waited %s, want %s", waited, wait)
	}
	r.sub.Respond(nil)
	r.round()
	r.expectSent("!a=1", "a=1")
}

func TestABatchHasOnePrefix(t *testing.T) {
	r := newRig(t)
	all := fragments("a=1 b=1 c=1 d=1")
	all[2].Prefix = "http://moved.example/"
	r.append(all)
	r.catchUp()
	r.expectSent("a=1 b=1", "c=1", "d=1")
	for i, want := range []string{base, all[2].Prefix, base} {
		sdtest.Expect(t, "the prefix", r.sub.Batches()[i].Prefix, want)
	}
}

func TestAnEntryIDBelongsToOneChange(t *testing.T) {
	r := newRig(t)
	r.answer(sdtest.Response{Status: http.StatusUnauthorized})
	r.put("a=1 b=1")
	r.requests(2)
	r.restart()
	r.sub.Respond(nil)
	r.catchUp()
	for _, b := range r.sub.Batches()[1:] {
		sdtest.Expect(t, "a retry", string(b.Body), string(r.sub.Batches()[0].Body))
	}
	for _, change := range []string{"a=2", "a=1"} {
		r.put(change)
		r.catchUp()
	}
	ids := map[string]bool{}
	for _, e := range r.sub.Entries() {
		ids[e.ID] = true
	}
	sdtest.Expect(t, "the number of ids", len(ids), 4)
}

func TestChangesThatComeDuringARequestShareTheNext(t *testing.T) {
	r := newRig(t)
	r.put("first=1")
	r.catchUp()
	for _, f := range fragments(numbered(5, "1")) {
		r.append([]*bridge.Fragment{f})
	}
	r.catchUp()
	r.expectSent("first=1", numbered(5, "1")[:24])
}

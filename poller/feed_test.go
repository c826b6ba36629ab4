package poller_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestStartsFromAnyKindOfFeed(t *testing.T) {
	kinds := map[string]sdtest.Kind{"overview": sdtest.OverviewFeed, "collection": sdtest.CollectionFeed, "fragments": sdtest.FragmentsFeed}
	together(t, kinds, func(t *testing.T, kind sdtest.Kind) {
		r := newRig(t, sdtest.SourceOptions{})
		r.cfg.URL, r.cfg.Interval = r.Address(kind), time.Hour
		r.PutAt(a, "1", past)
		r.restart()
		_, err := r.poller.Poll(t.Context())
		r.must(err)
		r.expectLogged(r.State())
		r.expectCursor(past)
		if walks := r.Requests(sdtest.FragmentsFeed); walks != 1 {
			t.Errorf("the fragments feed was read %d times, want once", walks)
		}
	})
}

func TestOverviewWithSeveralCollectionsNeedsAChoice(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	const rel = `rel="http://www.sdshare.org/2012/core/collectionfeed"`
	r.answer(answers{"/overview": feed(
		`<entry><id>urn:one</id><title>Others</title><link `+rel+` href="/others"/></entry>`,
		`<entry><id>urn:two</id><title>Things</title><link `+rel+` href="/collection"/></entry>`)})
	r.cfg.URL = r.Address(sdtest.OverviewFeed)
	r.expectError(`set poll.collection to the title or id of one of: "Others" (id "urn:one"), "Things" (id "urn:two")`)

	for _, choice := range []string{"things", "urn:two", "collection"} {
		r.cfg.Select = choice
		r.restart()
		r.PutAt(a, choice, past)
		r.converge()
	}
}

func TestReadsTheOlderDialectWithRelativeLinks(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	r.answer(answers{
		"/fragments": feed(`<ServerSrcLocatorPrefix xmlns="http://www.egovpt.org/sdshare">urn:prefix</ServerSrcLocatorPrefix>
			<entry xml:base="deep/er/" xmlns:o="http://www.egovpt.org/sdshare"><updated>` + pastStamp + `</updated>
			<o:TopicSI>urn:a</o:TopicSI><link rel="alternate" type="application/x-tm+xml; version=2.0" href="../a.xtm"/></entry>`),
		"/deep/a.xtm": reply(http.StatusOK, `<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.0">
			<topic id="t"><subjectIdentifier href="urn:a"/><name><value>Anna</value></name></topic></topicMap>`),
	})
	r.settle()
	got := r.fragments()
	if len(got) != 1 {
		t.Fatalf("%d fragments are logged, want 1", len(got))
	}
	if f := got[0]; f.Identifiers[0] != (bridge.Identifier{Kind: bridge.SubjectIdentifier, IRI: a}) || f.Prefix != "urn:prefix" ||
		!f.Updated.Equal(past) || f.Origin != bridge.FromFeed || !strings.Contains(string(f.Body), "Anna") {
		t.Errorf("logged %+v", f)
	}
}

func TestFollowsEveryKindOfServer(t *testing.T) {
	together(t, map[string]sdtest.SourceOptions{
		"since is inclusive": {},
		"since is exclusive": {Since: sdtest.Exclusive},
		"since is ignored":   {Since: sdtest.Ignored, PageSize: 7},
		"next drops since":   {Next: sdtest.DropsSince, PageSize: 3},
		"newest first":       {NewestFirst: true, PageSize: 3},
		"gzip and ETag":      {Gzip: true, ETag: true},
	}, func(t *testing.T, opts sdtest.SourceOptions) {
		r := newRig(t, opts)
		r.cfg.Overlap = -1
		for i := range 20 {
			r.PutAt(sdtest.Resource(i), "old", past.Add(time.Duration(i)*time.Hour))
		}
		newest := past.Add(19 * time.Hour)
		r.until("the cursor to reach the newest entry", func() bool { return r.cursor().Equal(newest) })

		for i := range 10 {
			r.PutAt(sdtest.Resource(i), "dated as the cursor", newest)
		}
		r.Delete(sdtest.Resource(10))
		r.PutRaw(a, "image/png", []byte{0, 1, 2})
		r.expectQuiet()
		if n := r.Fetches(sdtest.Resource(15)); n != 1 {
			t.Errorf("an unchanged resource was fetched %d times", n)
		}
	})
}

func TestAsksOnlyIfTheFeedIsModified(t *testing.T) {
	together(t, map[string]struct{ given, asked, value string }{
		"by tag":  {"ETag", "If-None-Match", `"v1"`},
		"by date": {"Last-Modified", "If-Modified-Since", past.Format(http.TimeFormat)},
	}, func(t *testing.T, header struct{ given, asked, value string }) {
		r := newRig(t, sdtest.SourceOptions{})
		r.PutAt(a, "1", past)
		var unmodified atomic.Bool
		r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
			w.Header().Set(header.given, header.value)
			if req.Kind != sdtest.FragmentsFeed || req.Header.Get(header.asked) != header.value {
				return false
			}
			unmodified.Store(true)
			w.WriteHeader(http.StatusNotModified)
			return true
		})
		r.until("a conditional request", unmodified.Load)
		r.expectQuiet()
	})
}

func TestFetchesEachResourceOnceAndConcurrentlyOverFewConnections(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	for i := range 300 {
		r.PutAt(sdtest.Resource(i%100), fmt.Sprint(i), past.Add(time.Duration(i)*time.Second))
	}
	var mu sync.Mutex
	clients, busy, most := map[string]bool{}, 0, 0
	full := make(chan struct{})
	open := sync.OnceFunc(func() { close(full) })
	r.Intercept(func(_ http.ResponseWriter, req sdtest.Request) bool {
		if req.Kind == sdtest.FragmentData {
			mu.Lock()
			clients[req.RemoteAddr], busy, most = true, busy+1, max(most, busy+1)
			if busy == r.cfg.Concurrency {
				open()
			}
			mu.Unlock()
			<-full
			mu.Lock()
			busy--
			mu.Unlock()
		}
		return false
	})
	r.expectQuiet()
	mu.Lock()
	defer mu.Unlock()
	if n := r.Requests(sdtest.FragmentData); n != 100 || most != r.cfg.Concurrency || len(clients) > 3*r.cfg.Concurrency {
		t.Errorf("%d fetches, %d at once, over %d connections", n, most, len(clients))
	}
}

func TestEntryWithNoIdentityIsCountedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	r.PutAt(a, "1", past)
	r.answer(answers{"/fragments": feed(entry("", pastStamp, "/nameless"), entry(a, pastStamp, "/fragment?resource="+a))})
	r.expectQuiet()
	if status := r.poller.Status(); status.Unidentified != 1 || status.Logged != 1 {
		t.Errorf("the status is %+v, want one unidentified and one logged", status)
	}
}

func TestFailedPageHoldsTheCursor(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{PageSize: 1, NewestFirst: true})
	r.PutAt(a, "older", past)
	r.PutAt(b, "newer", past.Add(time.Hour))
	r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
		if req.Page == 2 {
			w.WriteHeader(http.StatusInternalServerError)
		}
		return req.Page == 2
	})
	r.until("two failed walks", func() bool { return r.Requests(sdtest.FragmentsFeed) >= 4 })
	r.expectError("500 Internal Server Error")
	r.expectLogged(map[string]string{b: "newer"})
	r.expectCursor(time.Time{})

	r.Intercept(nil)
	r.restart()
	r.expectQuiet()
}

func TestEntryHiddenByShiftingPagesIsFound(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{PageSize: 2})
	for i := range 6 {
		r.PutAt(sdtest.Resource(i), "1", past.Add(time.Duration(i)*time.Hour))
	}
	r.Intercept(func(_ http.ResponseWriter, req sdtest.Request) bool {
		if req.Page == 2 {
			r.Forget(past) // the third entry moves to the first page, which has been read
		}
		return false
	})
	r.expectQuiet()
	r.expectCursor(past.Add(5 * time.Hour))
}

func TestLoopingNextIsReportedAndHoldsTheCursor(t *testing.T) {
	together(t, map[string]bool{"to the same address": false, "to ever new addresses": true}, func(t *testing.T, numbered bool) {
		r := newRig(t, sdtest.SourceOptions{PageSize: 1, Next: sdtest.Loops})
		r.PutAt(a, "seen", past)
		r.PutAt(b, "out of reach", past)
		if numbered {
			r.answer(answers{"/fragments": func(w http.ResponseWriter, req *http.Request) {
				feed(fmt.Sprintf(`<link rel="next" href="?n=%d"/>`, r.Requests()), entry(a, pastStamp, "/fragment?resource="+a))(w, req)
			}})
		}
		for range 3 {
			r.expectError("leads in a loop")
		}
		r.until("what was seen", func() bool { return r.logged()[a] == "seen" })
		r.expectCursor(time.Time{})
		if n := r.Fetches(a); n != 1 {
			t.Errorf("fetched %d times, want once", n)
		}
	})
}

func TestPagesFilledByOneBusyResourceAreNoLoop(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{PageSize: 2})
	for i := range 8 {
		r.PutAt(a, fmt.Sprint(i), past)
	}
	r.PutAt(b, "behind them", past)
	_, err := r.poll()
	r.must(err)
	r.converge()
}

func TestFragmentsFeedIsNotReadWholeOnceThereIsACursor(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	r.cfg.URL = r.Address(sdtest.FragmentsFeed) + "?map=things"
	r.PutAt(a, "1", past)
	r.settle()

	var failed atomic.Bool
	r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
		if req.Kind == sdtest.FragmentsFeed && req.URL.RawQuery != "map=things&since=2020-01-01T11:58:59Z" {
			t.Errorf("asked for %s", req.URL)
		}
		if failed.Swap(true) {
			return false
		}
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	r.restart()
	r.expectError("502")
	r.PutAt(b, "1", past)
	r.converge()
}

func TestEmptyOverviewThatFillsIsFollowed(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	r.cfg.URL = r.Address(sdtest.OverviewFeed)
	r.answer(answers{"/overview": feed()})
	r.settle()
	r.Intercept(nil)
	r.PutAt(a, "1", past)
	r.restart()
	r.converge()
}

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
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestStartsFromAnyKindOfFeed(t *testing.T) {
	kinds := map[string]sdtest.Kind{"overview": sdtest.OverviewFeed, "collection": sdtest.CollectionFeed, "fragments": sdtest.FragmentsFeed}
	together(t, kinds, func(t *testing.T, kind sdtest.Kind) {
		r := newRig(t, sdtest.SourceOptions{})
		r.cfg.URL, r.cfg.Interval = r.Address(kind), time.Second
		r.PutAt(a, "1", past)
		r.settle()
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
		r.cfg.Overlap = 0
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

func TestMissesNoChangeWithAnOddDate(t *testing.T) {
	skewed := func(by time.Duration) func(*rig) {
		return func(r *rig) {
			r.Skew(by)
			r.Put(a, "1")
			r.converge()
			r.Put(b, "1")
		}
	}
	together(t, map[string]func(*rig){
		"twice within one timestamp, behind a 304": func(r *rig) {
			r.Put(a, "1")
			r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
				switch {
				case req.Header.Get("If-None-Match") != "":
					w.WriteHeader(http.StatusNotModified)
				case req.Resource == a && r.Fetches(a) == 1:
					r.Serve(w, req)
					r.Put(a, "2")
				default:
					return false
				}
				return true
			})
			r.until("the second change", func() bool { return r.logged()[a] == "2" })
		},
		"late, within the overlap": func(r *rig) {
			r.PutAt(a, "1", past)
			r.settle()
			r.expectCursor(past)
			r.PutAt(b, "late", past.Add(-r.cfg.Overlap))
		},
		"after one dated 2099": func(r *rig) {
			r.PutAt(a, "1", past)
			r.PutAt(b, "1", time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC))
			r.settle()
			r.expectCursor(past)
			r.PutAt(b, "2", past.Add(time.Hour))
			r.PutAt(c, "1", past.Add(time.Hour))
		},
		"the clock is hours ahead":  skewed(5 * time.Hour),
		"the clock is hours behind": skewed(-5 * time.Hour),
		"the clock is set back, behind a 304": func(r *rig) {
			r.Put(a, "1")
			r.settle()
			// The window's content stays the same, and so does an ETag that is made from it.
			window := r.cursor().Add(-time.Hour).Format(time.RFC3339)
			r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
				same := req.Header.Get("If-None-Match") != "" && req.URL.Query().Get("since") > window
				if same {
					w.WriteHeader(http.StatusNotModified)
				}
				return same
			})
			r.Skew(-5 * time.Hour)
			r.Put(b, "1")
		},
		"entries are hours ahead of Date": func(r *rig) {
			r.PutAt(a, "1", r.Now().Add(5*time.Hour))
			r.converge()
			if r.cursor().After(r.Now()) {
				r.t.Errorf("the cursor is at %s, past the source's time", r.cursor())
			}
			r.Put(b, "1")
		},
		"the date cannot be read": func(r *rig) {
			r.PutAt(a, "1", past)
			r.settle()
			for _, stamp := range []string{"yesterday", "01/02/2019"} {
				r.Put(b, stamp)
				r.answer(answers{"/fragments": feed(entry(b, stamp, "/fragment?resource="+b))})
				r.converge()
			}
			r.expectCursor(past)
		},
	}, func(t *testing.T, change func(*rig)) {
		r := newRig(t, sdtest.SourceOptions{ETag: true, Since: sdtest.Exclusive})
		change(r)
		r.expectQuiet()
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

func TestBadFeedIsNamedAndMovesNoCursor(t *testing.T) {
	listed := openFeed + entry(b, "2020-06-01T00:00:00Z", "/fragment?resource="+b)
	huge := listed + strings.Repeat("<!-- padding -->", 1<<17) + "</feed>"
	type fault struct {
		answer http.HandlerFunc
		want   string
	}
	together(t, map[string]fault{
		"malformed":     {reply(200, listed+"</entry></feed>"), "cannot read the feed"},
		"unfinished":    {reply(200, listed), "cannot read the feed"},
		"cut off":       {reply(200, listed+"</feed>", "Content-Length", "9999"), "cut off"},
		"empty":         {reply(200, ""), "cannot read the feed"},
		"JSON":          {reply(200, `{"error":"x"}`), "cannot read the feed"},
		"HTML":          {reply(200, "<html><body>Log in</body></html>", "Content-Type", "text/html"), "got an HTML page"},
		"unauthorized":  {reply(401, ""), "401 Unauthorized; check poll.auth"},
		"unasked 304":   {reply(304, ""), "304 Not Modified"},
		"too large":     {reply(200, huge, "Content-Length", fmt.Sprint(len(huge))), "over the limit of 1048576 bytes"},
		"gzip bomb":     {reply(200, string(sdtest.Gzip([]byte(huge))), "Content-Encoding", "gzip"), "over the limit of 1048576 bytes"},
		"too deep":      {reply(200, listed+strings.Repeat("<a>", 300)+strings.Repeat("</a>", 300)+"</feed>"), "256"},
		"another host":  {toOtherName, "add it to poll.allowHosts"},
		"never answers": {hang, "no complete answer within 2s (poll.timeout)"},
	}, func(t *testing.T, f fault) {
		r := newRig(t, sdtest.SourceOptions{})
		if r.cfg.MaxPageBytes = 1 << 20; strings.Contains(f.want, "timeout") {
			r.cfg.Timeout = 2 * time.Second
		}
		r.PutAt(a, "1", past)
		r.settle()
		r.PutAt(b, "1", past)
		r.answer(answers{"/fragments": f.answer})
		r.expectError(f.want)
		r.expectError("GET " + r.Address(sdtest.FragmentsFeed) + ": ")
		r.expectCursor(past)
		r.expectLogged(map[string]string{a: "1"})
	})
}

// byOtherName returns the address of the same test server under another host name.
func byOtherName(address string) string { return strings.Replace(address, "127.0.0.1", "localhost", 1) }

func toOtherName(w http.ResponseWriter, req *http.Request) {
	http.Redirect(w, req, byOtherName("http://"+req.Host+"/fragments"), http.StatusFound)
}

func TestSourceThatIsDownIsBackedOffFrom(t *testing.T) {
	type outage struct {
		path    string
		answer  http.HandlerFunc
		atLeast time.Duration
	}
	together(t, map[string]outage{
		"feed fails":             {"/fragments", reply(500, ""), time.Second / 2},
		"feed asks to wait":      {"/fragments", reply(503, "", "Retry-After", "600"), 9 * time.Minute},
		"fragments fail":         {"/fragment", reply(503, ""), time.Second / 2},
		"fragments ask to wait":  {"/fragment", reply(503, "", "Retry-After", "600"), 9 * time.Minute},
		"fragments are too many": {"/fragment", reply(429, "", "Retry-After", "600"), 9 * time.Minute},
	}, func(t *testing.T, o outage) {
		r := newRig(t, sdtest.SourceOptions{})
		for i := range 200 {
			r.PutAt(sdtest.Resource(i), "1", past)
		}
		r.answer(answers{o.path: o.answer})
		if pause, err := r.poll(); err == nil || pause < o.atLeast {
			t.Errorf("paused for %s with the error %v, want at least %s", pause, err, o.atLeast)
		}
		if n := r.Requests(); n > 50 {
			t.Errorf("%d requests went to a source that is down", n)
		}
		if r.Intercept(nil); o.atLeast > time.Minute {
			r.restart()
		}
		r.converge()
	})
}

func TestKeepsToAllowedHostsAndShowsCredentialsOnlyAtHome(t *testing.T) {
	t.Parallel()
	r, other := newRig(t, sdtest.SourceOptions{}), sdtest.NewSource(t, sdtest.SourceOptions{})
	for _, resource := range []string{a, b, c} {
		other.Put(resource, "1")
	}
	other.Intercept(func(_ http.ResponseWriter, req sdtest.Request) bool {
		if header := fmt.Sprint(req.Header); strings.Contains(header, "secret") {
			t.Errorf("another origin saw %s", header)
		}
		return false
	})
	elsewhere := other.Address(sdtest.FragmentData) + "?resource="
	r.answer(answers{
		"/fragments": func(w http.ResponseWriter, req *http.Request) {
			if req.Header.Get("Authorization") != "Bearer secret-token" || req.Header.Get("X-Key") != "secret-key" {
				t.Errorf("the configured origin saw %v", req.Header)
			}
			feed(entry(a, pastStamp, byOtherName(elsewhere+a)), entry(b, pastStamp, "/moved?key=secret-query"), entry(c, pastStamp, elsewhere+c))(w, req)
		},
		"/moved": redirect(http.StatusFound, byOtherName(elsewhere+b)),
	})
	settings := httpclient.Settings{URL: r.URL, Bearer: "secret-token", Headers: map[string]string{"X-Key": "secret-key"}}
	r.connect(settings)
	for _, resource := range []string{a, b} {
		if reason := r.failing(resource); !strings.Contains(reason, `"localhost"; if it is trusted, add it to poll.allowHosts`) || strings.Contains(reason, "secret") {
			t.Errorf("%s fails with %q", resource, reason)
		}
	}
	if n := other.Fetches(a) + other.Fetches(b); n != 0 {
		t.Errorf("%d requests went to a host that is not allowed", n)
	}

	r.connect(settings, "localhost")
	r.restart()
	r.settle()
	r.expectLogged(other.State())
}

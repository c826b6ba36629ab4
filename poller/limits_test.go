package poller_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func (r *rig) putMany(count int, apart time.Duration) {
	for n := range count {
		r.PutAt(sdtest.Resource(n), "first", past.Add(time.Duration(n)*apart))
	}
}

func TestAValidatorThatNeverChangesHidesNothingForLong(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	var refused atomic.Int32
	r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
		w.Header().Set("ETag", `"always"`)
		if req.Header.Get("Cache-Control") != "no-cache" {
			t.Errorf("%s is asked for without no-cache", req.Kind)
		}
		if req.Header.Get("If-None-Match") == "" {
			return false
		}
		refused.Add(1)
		w.WriteHeader(http.StatusNotModified)
		return true
	})
	r.PutAt(a, "first", past)
	r.until("a 304", func() bool { return refused.Load() > 0 })
	r.PutAt(a, "second", past.Add(time.Second))
	r.converge()
}

func TestAFeedThatGivesItsFirstEntriesAndNoNextIsReadToItsEnd(t *testing.T) {
	type listing struct {
		perSecond int
		warning   string
	}
	together(t, map[string]listing{"spread out": {1, ""}, "several a second": {4, ""}, "more in a second than fit": {15, "more entries in one second"}},
		func(t *testing.T, l listing) {
			r := newSnapshotRig(t)
			dateOf := func(n int) time.Time { return past.Add(time.Duration(n/l.perSecond) * time.Second) }
			r.putMany(35, 0)
			handlers := answers{"/fragments": func(w http.ResponseWriter, req *http.Request) {
				since, _ := time.Parse(time.RFC3339, req.FormValue("since"))
				var entries []string
				for n := 0; n < 35 && len(entries) < 10; n++ {
					if !dateOf(n).Before(since) {
						entries = append(entries, fmt.Sprintf(`<entry><updated>%s</updated><s:resource>%s</s:resource><link type="%s" href="/%d"/></entry>`,
							dateOf(n).Format(time.RFC3339), sdtest.Resource(n), sdtest.RDFXML, n))
					}
				}
				feed(entries...)(w, req)
			}, "/snapshots": feed()}
			for n := range 35 {
				handlers[fmt.Sprint("/", n)] = fragment(sdtest.Resource(n), "first")
			}
			r.answer(handlers)
			r.until("the last entry", func() bool { return r.logged()[sdtest.Resource(34)] != "" })
			r.settle()
			r.expectText("the warning", r.poller.Status().Warning, l.warning)
			if l.warning == "" {
				r.expectLogged(r.State())
				return
			}
			handlers = maps.Clone(handlers)
			maps.Copy(handlers, answers{"/snapshots": feed(snapshotEntry(past, "snapshot", sdtest.RDFXML, "/snapshot")), "/snapshot": reply(200, graph())})
			r.answer(handlers)
			r.resync(false)
			r.expectText("the warning after too early a snapshot", r.poller.Status().Warning, l.warning)
		})
}

func TestAWalkGoesOnFromThePageThatFailed(t *testing.T) {
	together(t, map[string]http.HandlerFunc{"429": reply(429, ""), "429 for a second": reply(429, "", "Retry-After", "1"), "502": reply(502, "")},
		func(t *testing.T, refuse http.HandlerFunc) {
			r := newRig(t, sdtest.SourceOptions{PageSize: 2})
			r.putMany(9, time.Second)
			var pages atomic.Int32
			r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
				if req.Kind != sdtest.FragmentsFeed || pages.Add(1)%4 != 0 {
					return false
				}
				refuse(w, req.Request)
				return true
			})
			r.converge()
			r.until("the cursor to move", func() bool { return !r.cursor().IsZero() })
		})
}

func TestANextLinkThatTakesNoSinceIsFollowedAsItIs(t *testing.T) {
	together(t, map[string]int{"403": 403, "500": 500}, followsOpaqueLinks)
}

func followsOpaqueLinks(t *testing.T, status int) {
	r := newRig(t, sdtest.SourceOptions{PageSize: 2, Next: sdtest.DropsSince})
	r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
		refused := req.Page > 1 && req.URL.Query().Has("since")
		if refused {
			w.WriteHeader(status)
		}
		return refused
	})
	r.PutAt(a, "first", past)
	r.until("a cursor", func() bool { return !r.cursor().IsZero() })
	r.putMany(7, time.Second)
	r.converge()
}

func TestNoRequestGoesOutWhileTheSourceOrItsTokenServerAsksToWait(t *testing.T) {
	together(t, map[string]string{"a fragment": "/fragment", "the snapshot": "/snapshot", "a token": "/token"}, func(t *testing.T, limited string) {
		r := newRig(t, sdtest.SourceOptions{Snapshot: limited == "/snapshot"})
		r.putMany(50, time.Second)
		r.cfg.Snapshot, r.cfg.Concurrency = true, 1
		if limited == "/token" {
			r.connect(httpclient.Settings{URL: r.URL, Auth: httpclient.Auth{OAuth2: &httpclient.OAuth2{TokenURL: r.Address("/token"), ClientID: "a"}}})
		}
		var asked atomic.Bool
		var later atomic.Int32
		r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
			if asked.Load() && req.URL.Path != "/token" {
				t.Errorf("asked for %s", req.URL.Path)
			} else if req.URL.Path != limited {
				return false
			}
			asked.Store(true)
			later.Add(1)
			reply(429, "", "Retry-After", "600")(w, req.Request)
			return true
		})
		r.until("the refusal", asked.Load)
		for range 5 {
			_, r.err = r.poll()
		}
		if r.err == nil || later.Load() > 2 { // the library tries both ways of giving a client's secret
			t.Errorf("after %d refusals the error is %v", later.Load(), r.err)
		}
	})
}

func TestCookiesGoBackToTheSourceAlone(t *testing.T) {
	t.Parallel()
	r, other := newRig(t, sdtest.SourceOptions{}), sdtest.NewSource(t, sdtest.SourceOptions{})
	r.cfg.Client = nil
	r.PutAt(a, "first", past)
	other.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
		fragment(a, "first"+req.Header.Get("Cookie"))(w, req.Request)
		return true
	})
	r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
		switch _, missing := req.Cookie("visit"); {
		case missing != nil:
			reply(302, "", "Location", req.URL.String(), "Set-Cookie", "visit=1; Path=/")(w, req.Request)
		case req.Kind == sdtest.FragmentData:
			redirect(302, other.URL)(w, req.Request) // the same host, and another port
		default:
			return false
		}
		return true
	})
	r.converge()
}

func TestANewChangeGoesBeforeThousandsThatFail(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{})
	r.putMany(4000, 0)
	r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
		missing := req.Kind == sdtest.FragmentData && req.Resource != a
		if missing {
			w.WriteHeader(http.StatusNotFound)
		}
		return missing
	})
	r.run()
	sdtest.Eventually(t, "failures", func() bool { return r.Requests(sdtest.FragmentData) > 0 })
	r.PutAt(a, "first", past.Add(time.Second))
	sdtest.Eventually(t, "the change", func() bool { return r.Fetches(a) > 0 })
	if tried := r.Requests(sdtest.FragmentData); tried >= 4000 {
		t.Errorf("it waited for %d others", tried)
	}
}

func TestASnapshotLoadsUnderALimitThatIsShorterThanTheFeed(t *testing.T) {
	t.Parallel()
	r := newRig(t, sdtest.SourceOptions{PageSize: 2, Snapshot: true})
	r.cfg.Snapshot, r.cfg.ScratchDir = true, t.TempDir()
	for n := range 9 {
		r.PutAt(sdtest.Resource(n), "first", taken.Add(time.Duration(n+1)*time.Hour))
	}
	var pages atomic.Int32
	snapshot := offer(sdtest.RDFXML, reply(200, graph(a, "first")))
	r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
		answer := snapshot[req.URL.Path]
		if req.Kind == sdtest.FragmentsFeed && pages.Add(1)%4 == 0 {
			answer = reply(429, "")
		}
		if answer != nil {
			answer(w, req.Request)
		}
		return answer != nil
	})
	r.until("what only the snapshot has", func() bool { return r.logged()[a] == "first" })
	sdtest.Expect(t, "the downloads", r.Requests("/snapshot"), 1)
}

func TestANewURLDoesNotHideALongOutage(t *testing.T) {
	t.Parallel()
	r := loadedRig(t, a, b)
	r.settle()
	r.poller.Close()
	cursor, err := r.store.Cursor(t.Context(), collection)
	r.must(err)
	cursor.LastPoll = time.Now().Add(-72 * time.Hour)
	r.must(r.store.SaveCursor(t.Context(), collection, cursor))
	r.offerGraph(a, "first", b, "first")
	r.cfg.URL += "?key=new"
	r.restart()
	r.until("the warning", func() bool { return strings.Contains(r.poller.Status().Warning, "over 12 hours") })
	r.resync(false)
	r.expectText("the warning after an old snapshot", r.poller.Status().Warning, "over 12 hours")
}

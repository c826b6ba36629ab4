package poller_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/sdtest"
)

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
		r.cfg.MaxPageBytes = 1 << 20
		if strings.Contains(f.want, "timeout") {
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
		"feed fails":             {"/fragments", reply(500, ""), time.Second},
		"feed asks to wait":      {"/fragments", reply(503, "", "Retry-After", "600"), 10 * time.Minute},
		"fragments fail":         {"/fragment", reply(503, ""), time.Second},
		"fragments ask to wait":  {"/fragment", reply(503, "", "Retry-After", "600"), 10 * time.Minute},
		"fragments are too many": {"/fragment", reply(429, "", "Retry-After", "600"), 10 * time.Minute},
	}, func(t *testing.T, o outage) {
		r := newRig(t, sdtest.SourceOptions{})
		for i := range 200 {
			r.PutAt(sdtest.Resource(i), "1", past)
		}
		r.answer(answers{o.path: o.answer})
		start := time.Now()
		if pause, err := r.poll(); err == nil || time.Since(start)+pause < o.atLeast {
			t.Errorf("paused for %s with the error %v, want at least %s", pause, err, o.atLeast)
		}
		if n := r.Requests(); n > 50 {
			t.Errorf("%d requests went to a source that is down", n)
		}
		r.Intercept(nil)
		if o.atLeast > time.Minute {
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
	settings := httpclient.Settings{URL: r.URL, Auth: httpclient.Auth{Bearer: "secret-token"}, Headers: map[string]string{"X-Key": "secret-key"}}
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

package browser

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

const (
	search = `[data-subscriber="search"]`
	retry  = ` button[aria-label^="Retry now"]`
	giveUp = ` button[aria-label^="Give up"]`
)

func configuration(source *sdtest.Source, subscriber *sdtest.Subscriber) string {
	return fmt.Sprintf("collections:\n  things: {poll: {url: %q, interval: 200ms}}\nsubscribers:\n  search: {url: %q, collections: [things]}\n",
		source.URL, subscriber.URL)
}

// world is a source with one resource, and a subscriber.
func world(t *testing.T) (*sdtest.Source, *sdtest.Subscriber) {
	source := sdtest.NewSource(t, sdtest.SourceOptions{})
	source.Put(sdtest.Resource(0), "first")
	return source, sdtest.NewSubscriber(t)
}

// behindProxy returns the page's address below a path prefix. Each request is shown to observe first.
func behindProxy(t *testing.T, g *rig.Gateway, observe func(*http.Request)) string {
	admin, err := url.Parse(g.Admin)
	if err != nil {
		t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(admin)
	proxy := httptest.NewServer(http.StripPrefix("/tools/sdgate", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		observe(r)
		// The server closes a body once the answer begins, and a proxy that reads it after that breaks the answer off.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the page has left
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		forward.ServeHTTP(w, r)
	})))
	t.Cleanup(proxy.Close)
	return proxy.URL + "/tools/sdgate/"
}

// rejecting answers 400 to any batch that holds a resource.
func rejecting(resource, reason string) func(sdtest.Batch) sdtest.Response {
	return func(b sdtest.Batch) sdtest.Response {
		if slices.ContainsFunc(b.Entries, func(e sdtest.Entry) bool { return e.Resource == resource }) {
			return sdtest.Response{Status: http.StatusBadRequest, Body: reason}
		}
		return sdtest.Response{}
	}
}

func TestSubscriberFailsParksMarkupAndRecoversByTheButton(t *testing.T) {
	t.Parallel()
	const (
		resource = "http://example.org/<i>odd</i>?a=1&b=<img/src=x>"
		reason   = "<script>document.title='ran'</script><b>no such class</b>"
	)
	b := newTab(t)
	source, subscriber := world(t)
	g := rig.Run(t, configuration(source, subscriber))
	var relent atomic.Bool
	b.open(behindProxy(t, g, func(r *http.Request) {
		if relent.Load() && r.Method == http.MethodPost && r.URL.Path == "/api/v1/subscribers/search/retry" {
			subscriber.Respond(nil)
		}
	}))
	b.see("h1", "Everyone is up to date")

	// The subscriber asks for a pause so long that only the button can end it.
	subscriber.Respond(func(sdtest.Batch) sdtest.Response {
		return sdtest.Response{Status: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"600"}}}
	})
	source.Put(sdtest.Resource(0), "second")
	b.see(search, "Failing", "The subscriber is unavailable", "503")
	b.see(".verdict", "Something needs attention", "subscriber search")

	subscriber.Respond(rejecting(resource, reason))
	b.press(search + retry)
	b.see("#toast", "search")
	b.see(search, "Up to date")

	// A feed may name a resource so, though RDF may not.
	source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		if r.Resource == resource {
			_, _ = w.Write(sdtest.Fragment("urn:odd", "odd"))
		}
		return r.Resource == resource
	})
	source.Put(resource, "odd")
	b.see(search, "The subscriber rejects the request", reason)
	source.Put(sdtest.Resource(1), "passes") // a resource is parked only once a later one is accepted
	b.see(search, "1 parked", resource, reason)

	b.enter("#uri", resource+kb.Enter)
	b.see("#found", "In things", "Parked", reason, "<rdf:RDF")
	if n := b.count("main :is(i, img, script, b)"); n != 0 {
		t.Errorf("text from outside became %d elements", n)
	}
	b.wantFit()

	// The gateway also retries by itself, so the subscriber relents only as the button's request passes.
	relent.Store(true)
	b.press(search + retry)
	b.see("h1", "Everyone is up to date")
	sdtest.Converge(t, source.State, subscriber.State)
	if !eval[bool](b, `document.activeElement.matches(%q)`, search) {
		t.Error("the focus did not stay with the subscriber when its button went")
	}
}

func TestGivingUpAsksForConfirmationAndTheToken(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	source, subscriber := world(t)
	broken := "http://example.org/broken?a=1&b=2+3#4"
	source.Put(broken, "never served")
	source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		if r.Resource == broken {
			http.Error(w, "out of order", http.StatusInternalServerError)
		}
		return r.Resource == broken
	})
	g := rig.Run(t, configuration(source, subscriber), "SDGATE_ADMIN_TOKEN=open-sesame")
	b.open(behindProxy(t, g, func(*http.Request) {}))
	b.see(".notices", "1 fragment cannot be fetched", broken, "500")

	b.press(giveUp)
	b.see("#confirm", broken)
	b.press("#confirm .primary")
	b.enter("#token-value", "wrong"+kb.Enter)
	b.see("#token", "did not accept")
	if g.Status().Collection("things").FailingCount != 1 {
		t.Error("the fragment was given up without the token")
	}
	b.enter("#token-value", "open-sesame"+kb.Enter)
	b.see("h1", "Everyone is up to date")

	// The tab keeps the token, and nothing else does.
	run(b, chromedp.Reload())
	b.see("h1", "Everyone is up to date")
	b.enter("#uri", sdtest.Resource(0)+kb.Enter)
	b.see("#found", "search", "Delivered", "first")
	if kept := eval[string](b, `Object.values(localStorage) + document.cookie + location.search`); kept != "" {
		t.Errorf("kept beyond the tab: %q", kept)
	}
}

func TestRefreshKeepsFocusOpenListsAndSelection(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	source, subscriber := world(t)
	g := rig.Run(t, configuration(source, subscriber))
	b.open(g.Admin)
	b.see("main", "1 resource ", "Everyone is up to date")
	b.press(".foot summary")
	eval[bool](b, `{ const text = document.querySelector(".verdict p").firstChild; getSelection().setBaseAndExtent(text, 0, text, 12); true }`)
	b.focus(".foot button")

	// A card arrives before this one, and the selected text is due to change.
	source.Put(sdtest.Resource(1), "second")
	g.Edit("collections:\n", "collections:\n  orders: {receive: {anonymous: true}}\n")
	b.see(".flow", "POST /push/orders", "2 resources")

	if got := eval[string](b, `document.activeElement.textContent`); got != "Resync" {
		t.Errorf("the focus moved to %.40q", got)
	}
	if got := b.text("details[open]"); !strings.Contains(got, source.URL) {
		t.Errorf("the details were closed: %q", got)
	}
	if got := eval[string](b, `String(getSelection())`); got != "1 collection" {
		t.Errorf("the selection became %q", got)
	}
	eval[bool](b, `getSelection().empty(), true`)
	b.see(".verdict", "2 collections")
}

func TestPageFollowsAGatewayFromEmptyToCrowdedToGone(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	source, subscriber := world(t)
	g := rig.Run(t, "")
	b.open(g.Admin)
	b.see("main", "Nothing is configured yet", "sdgate.yaml", "sdgate demo")
	b.wantFit()

	locked := sdtest.NewSubscriber(t)
	locked.Respond(func(sdtest.Batch) sdtest.Response { return sdtest.Response{Status: http.StatusUnauthorized} })
	var config strings.Builder
	config.WriteString(configuration(source, locked))
	for n := range 99 {
		fmt.Fprintf(&config, "  mirror-%02d: {url: %q, collections: [things]}\n", n, subscriber.URL)
	}
	g.Configure(config.String() + "  typo: {ulr: x}\n")
	b.see("main", "The configuration has errors", "ulr", "100 subscribers", "99 up to date")
	b.see(search, "does not accept the credentials") // though it is the last of the hundred

	rows := func(want int) {
		t.Helper()
		b.await(fmt.Sprint(want, " subscribers"), func() bool { return b.count(".delivery") == want })
	}
	rows(4) // the one in trouble, and the first few
	b.enter("#only-problems", " ")
	rows(1)
	b.enter("#only-problems", " ")
	b.press(".foot .more")
	rows(100)
	b.enter("#filter", "Mirror-42")
	rows(1)

	g.Kill()
	b.see(".verdict", "The gateway cannot be reached", "What you see is from")
	rows(1)
}

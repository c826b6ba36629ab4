package browser

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/pusher"
)

const onTheirWay = "Changes are on their way"

func hanging(release <-chan struct{}, kind sdtest.Kind) func(http.ResponseWriter, sdtest.Request) bool {
	return func(_ http.ResponseWriter, r sdtest.Request) bool {
		if r.Kind == kind {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		return false
	}
}

func TestHeadlineNamesEachWayOfWaiting(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	source, subscriber := world(t)
	g := rig.Run(t, configuration(source, subscriber))
	b.open(g.Admin)
	b.see("h1", "Everyone is up to date")
	// Each wait ends with the headline that it began with.
	during := func(begin func(release <-chan struct{}), texts ...string) {
		t.Helper()
		release := make(chan struct{})
		begin(release)
		b.see(".verdict", texts...)
		if row := b.text(search); strings.Contains(row, "Up to date") {
			t.Errorf("while %q, the subscriber reads: %s", texts, row)
		}
		close(release)
		b.see("h1", "Everyone is up to date")
	}
	during(func(release <-chan struct{}) {
		source.Intercept(hanging(release, sdtest.FragmentData))
		for n := range 400 {
			source.Put(sdtest.Resource(n), "second")
		}
	}, onTheirWay, "things has 400 changes to fetch")
	during(func(release <-chan struct{}) { source.Intercept(hanging(release, sdtest.FragmentsFeed)) }, "A source is silent", "things has not heard")
	during(func(release <-chan struct{}) {
		subscriber.Respond(func(sdtest.Batch) sdtest.Response { <-release; return sdtest.Response{} })
		source.Put(sdtest.Resource(0), "third")
	}, onTheirWay, "search: it has 1 change to get")

	g.Edit("[things]", "[things], paused: true")
	b.see(".verdict", "A subscriber is paused", "search: delivery is paused")
}

func TestAViewShowsItsBaseAndWaitsForItAndTroubleComesFirst(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	source, subscriber := world(t)
	config := strings.Replace(configuration(source, subscriber), "[things]", "[some]", 1)
	g := rig.Run(t, strings.Replace(config, "subscribers:", "  some: {view: {of: things, prefixes: ['http://example.org/'], omit: ['urn:x:secret']}}\nsubscribers:", 1))
	b.open(g.Admin)
	b.see(`[data-collection="some"]`, "VIEW OF", "What things holds, whose URI starts with http://example.org/, never with urn:x:secret.")
	b.see("h1", "Everyone is up to date")
	release := make(chan struct{})
	source.Intercept(hanging(release, sdtest.FragmentData))
	source.Put(sdtest.Resource(0), "second")
	b.see(".verdict", onTheirWay, "things has 1 change to fetch")
	b.see(search, "Awaits changes")
	close(release)
	b.see("h1", "Everyone is up to date")
	b.press(`[aria-label="Go to things"]`)

	order := func() string { return b.text(".collection h2") }
	sdtest.Expect(t, "the order", order(), "some\nthings")
	source.Intercept(func(w http.ResponseWriter, _ sdtest.Request) bool { w.WriteHeader(http.StatusBadGateway); return true })
	b.see(`[data-collection="things"]`, "The source is unavailable", "Since ")
	sdtest.Expect(t, "the order in trouble", order(), "things\nsome")
	sdtest.Expect(t, "where the focus is", eval[string](b, `document.activeElement.dataset.collection`), "things")
}

func TestVerifyReplayAndHistoryWorkByKeyboardOnAPhone(t *testing.T) {
	t.Parallel()
	const markup = "<b>second</b>"
	b := newTab(t)
	source, subscriber := world(t)
	g := rig.Run(t, strings.Replace(configuration(source, subscriber), "200ms}", "200ms}, history: 1h", 1), "SDGATE_ADMIN_TOKEN=open-sesame")
	b.open(behindProxy(t, g, func(*http.Request) {}))
	sdtest.Converge(t, source.State, subscriber.State)
	source.Put(sdtest.Resource(0), markup)
	sdtest.Converge(t, source.State, subscriber.State)
	b.see("h1", "Everyone is up to date")
	awaitEntries := func(n int) {
		sdtest.Eventually(t, fmt.Sprint(n, " entries"), func() bool { return len(subscriber.Entries()) == n })
		// An export that is dated before the gateway has its answer cannot be held to them.
		g.Await("their checkpoint", func(s rig.Status) bool { return s.Deliveries[0].State == pusher.Current })
	}

	b.press(search + " summary")
	b.press(search + " .replay button")
	b.press("#confirm .primary")
	b.enter("#token-value", "open-sesame"+kb.Enter)
	awaitEntries(3)

	choose := func(resource, value string) {
		eval[bool](b, `{ const d = new DataTransfer(); d.items.add(new File([%q], "held.rdf")); document.querySelector("[name=dump]").files = d.files; true }`, sdtest.Fragment(resource, value))
	}
	b.see("h1", "Everyone is up to date")
	choose("urn:stray", "stray")
	b.enter("[name=repair]", " ")
	b.enter("[name=prune]", " ")
	b.press(search + " .verify button")
	b.see("#confirm", "Prune search?")
	b.press("#confirm .primary")
	b.see(search, "not equal to the log", "1 missing, 1 extra", "Missing", sdtest.Resource(0), "Extra", "urn:stray")
	b.see("h1", "A subscriber's copy is wrong")
	awaitEntries(5)
	b.wantFit()
	b.see(search, "verify again")
	choose(sdtest.Resource(0), markup)
	b.enter("[name=prune]", " ")
	b.press(search + " .verify button")
	b.see(search, "Equal", "Up to date")

	b.enter("#uri", sdtest.Resource(0)+kb.Enter)
	b.see(".timeline", "Changed", "Created", "Accepted", subscriber.URL, "verify had it sent")
	b.see(".timeline > li:first-child del", `"first"`)
	b.see(".timeline > li:first-child ins", markup)
	sdtest.Expect(t, "the elements that text became", b.count("main b"), 0)
	b.wantFit()
	b.enter(".period [name=until]", "1h"+kb.Enter)
	b.see(".history", "no state from that time")
}

func TestBackupAndRemovalWorkFromThePageAndARestoreShows(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	subscriber := sdtest.NewSubscriber(t)
	g := rig.Run(t, fmt.Sprintf("collections:\n  things: {receive: {anonymous: true}}\nsubscribers:\n  search: {url: %q, collections: [things]}\n", subscriber.URL))
	b.open(g.Admin)
	b.see("h1", "Everyone is up to date")
	g.Edit("  search:", "  # search:")
	b.see("h1", "All is well")
	b.press("footer details:nth-of-type(2) summary")
	b.enter(".remove [name=name]", "search"+kb.Enter)
	b.press("#confirm .primary")
	b.see("#toast", "removed what was stored for search")

	// The test takes the file where the browser would save it.
	eval[bool](b, `URL.createObjectURL = (blob) => { blob.bytes().then((bytes) => (window.saved = bytes.toBase64())); return "#" }; HTMLAnchorElement.prototype.click = () => {}; true`)
	b.press("footer .tools p button")
	b.see("#toast", "The backup is complete")
	b.await("the file", func() bool { return eval[bool](b, `"saved" in window`) })
	file, err := base64.StdEncoding.DecodeString(eval[string](b, `saved`))
	sdtest.Must(t, err)
	sdtest.Must(t, os.WriteFile(filepath.Join(g.Dir, "backup"), file, 0o600))
	g.Stop()
	g.Env = append(g.Env, "SDGATE_DATA_DIR=restored")
	sdtest.Expect(t, "the exit code", g.Command("restore", "backup").Wait(), 0)
	g.Start()
	b.open(g.Admin)
	b.see("main", "Something needs attention", "Restored", "restored from a backup")
	b.press(".notices button")
	b.press("#confirm .primary")
	b.see("h1", "All is well")
}

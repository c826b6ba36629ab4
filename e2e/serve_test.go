package e2e

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func pull(t testing.TB, address string) string {
	t.Helper()
	body, err := bodyOf(senders.Get(address)) //nolint:bodyclose // bodyOf closes it
	if err != nil {
		t.Fatal(err)
	}
	return body
}

// crawl returns all that links lead to from an address, by address.
func crawl(t *testing.T, address string, found map[string]string) map[string]string {
	t.Helper()
	if _, known := found[address]; known {
		return found
	}
	found[address] = pull(t, address)
	if !isFeed(found[address]) {
		return found
	}
	feed := readElement(t, []byte(found[address]))
	base, _ := url.Parse(address) // it has just been fetched
	for _, link := range append(feed.at("link"), feed.at("entry", "link")...) {
		target, err := base.Parse(link.Href)
		if err != nil {
			t.Fatal(err)
		}
		crawl(t, target.String(), found)
	}
	return found
}

func isFeed(document string) bool { return strings.Contains(document, "\n<feed ") }

func TestTheProposalsExampleAndOntopiasPushArePassedOnAndServed(t *testing.T) {
	t.Parallel()
	const iso, pub = "http://psi.egovpt.org/standard/ISO+19115%3A+Geographic+Information+-+Metadata", "http://example.org/11"
	proposal := string(corpus.Read(t, "../sdshare-push-proposal.txt"))
	example := proposal[strings.Index(proposal, "<?xml") : strings.Index(proposal, "</feed>")+len("</feed>")]
	search, copied := sdtest.NewSubscriber(t), sdtest.NewSubscriber(t)
	g := rig.Run(t, received+subscriber("search", search.URL))
	empty := crawl(t, g.Public+"/sdshare", map[string]string{})

	for _, feed := range []string{example, string(corpus.Read(t, "feeds/push-1.xml")), example} {
		mustPush(t, g, feed)
	}
	sdtest.Eventually(t, "both topics", func() bool { return len(search.State()) == 2 })
	wantText(t, "the example's topic", search.State()[iso], `xmlns:xtm="http://www.topicmaps.org/xtm/"`, `href="`+iso+`"`)
	wantText(t, "Ontopia's topic", search.State()[pub], "Cafe Ledig Erf", "Utrecht")
	if b := search.Batches(); b[0].Prefix != "http://psi.networkedplanet.com/" || !strings.HasSuffix(b[1].Prefix, "/beer.xtm") || g.Status().Collection("things").Logged != 2 {
		t.Errorf("the prefixes are %s and %s, or the repeat was logged", b[0].Prefix, b[1].Prefix)
	}

	served := crawl(t, g.Public+"/sdshare", map[string]string{})
	snapshot := served[g.Public+"/sdshare/things/snapshot?syntax=xtm"]
	wantText(t, "the snapshot", snapshot, `version="2.1"`, `"http://psi.networkedplanet.com/#iso-19115-2003"`, `/beer.xtm#t2821"`)
	if m := readElement(t, []byte(snapshot)); len(m.at("topic")) != 2 || len(m.at("topic", "name")) != 2 || len(m.at("association", "role")) != 2 {
		t.Errorf("the snapshot is %s", snapshot)
	}
	rig.Run(t, things(g.Public+"/sdshare")+subscriber("copied", copied.URL))
	sdtest.Eventually(t, "a client to have both", func() bool {
		return strings.Contains(copied.State()[iso], "ISO 19115:2003") && strings.Contains(copied.State()[pub], "Utrecht")
	})

	mustPush(t, g, feedOf(0, 1, "a graph has two snapshots"))
	wantValidFeeds(t, empty, served, map[string]string{"": pull(t, g.Public+"/sdshare/things/snapshots")})
}

func wantValidFeeds(t *testing.T, crawls ...map[string]string) {
	t.Helper()
	args, dir := []string{corpus.File(t, "atom.rng")}, t.TempDir()
	for _, documents := range crawls {
		for _, document := range documents {
			if !isFeed(document) {
				continue
			}
			args = append(args, filepath.Join(dir, fmt.Sprint(len(args), ".atom")))
			if err := os.WriteFile(args[len(args)-1], []byte(document), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	// There are four kinds of feed, each empty and not, a second page, and a graph's snapshots.
	if out, err := exec.CommandContext(t.Context(), corpus.Tool(t, "jing"), args...).CombinedOutput(); err != nil || len(args)-1 != 10 {
		t.Errorf("jing says of %d feeds: %v\n%s", len(args)-1, err, out)
	}
}

package views

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/pusher"
)

func partnerConfig(keys string, subscribers ...*receiver) string {
	config := fmt.Sprintf("collections:\n  all: {receive: {anonymous: true}}\n  partner: {view: {of: all, %s}, serve: {anonymous: true}}\nsubscribers:\n", keys)
	for i, r := range subscribers {
		config += fmt.Sprintf("  s%d: {url: %q, collections: [partner], format: json}\n", i, r.url)
	}
	return config
}

func awaitResources(g *rig.Gateway, count int) {
	g.Await("the view", func(s rig.Status) bool { return s.Collection("partner").Resources == count })
}

func TestNothingLeavesUntilANarrowerViewIsMade(t *testing.T) {
	t.Parallel()
	early, late, nats := newReceiver(t), newReceiver(t), "SDGATE_NATS_URL="+sdtest.StartNATS(t).URL
	maker := rig.Run(t, partnerConfig(""), nats, "SDGATE_ROLES=poller,server")
	push(t, maker, "all", "urn:a:1", `<urn:a:1> <urn:n> "1" . `+"\n"+`<urn:a:1> <urn:pin> "SECRET" .`)
	push(t, maker, "all", "urn:SECRET:2", `<urn:SECRET:2> <urn:n> "2" .`)
	awaitResources(maker, 2)

	// The edit, which also brings a subscriber, has yet to reach the replica that makes the view.
	narrow := `prefixes: ["urn:a:"], omit: [urn:pin]`
	sender := rig.Run(t, partnerConfig(narrow, early), nats, "SDGATE_ROLES=pusher,server")
	sender.Await("the wait", func(s rig.Status) bool { return s.Delivery("s0", "partner").State == pusher.Waiting })
	for _, path := range []string{"fragments", "snapshot"} {
		status, _ := get(t, sender.Public+"/sdshare/partner/"+path)
		sdtest.Expect(t, "the status of "+path, status, http.StatusServiceUnavailable)
	}

	reconfigure(partnerConfig(narrow, early, late), maker, sender)
	for _, r := range []*receiver{early, late} {
		sdtest.Converge(t, func() map[string]string { return map[string]string{"urn:a:1": `{"urn:n":"1"}`} }, r.state)
	}
}

func TestAMistakeInAViewLeavesItAsItWas(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	g := rig.Run(t, partnerConfig("omit: [urn:pin]", r))
	reconfigure(partnerConfig("omitt: [urn:pin]", r), g)
	g.Await("the error", func(s rig.Status) bool { return strings.Contains(fmt.Sprint(s.Config.Errors), `unknown key "omitt"`) })
	g.Restart()
	push(t, g, "all", "urn:a", `<urn:a> <urn:n> "1" . `+"\n"+`<urn:a> <urn:pin> "SECRET" .`)
	sdtest.Converge(t, func() map[string]string { return map[string]string{"urn:a": `{"urn:n":"1"}`} }, r.state)
}

func TestAViewWarnsOfWhatItsBaseLacks(t *testing.T) {
	t.Parallel()
	g := rig.New(t, "collections:\n  all: {dump: {file: all.nt, interval: 50ms}}\n  partner: {view: {of: all}}\n")
	g.WriteFile("all.nt", "<urn:a> <urn:n> \"1\" .\n<urn:b> <urn:n> <not an iri> .\n")
	g.Start()
	g.Await("the warning", func(s rig.Status) bool {
		return strings.Contains(s.Collection("partner").Warning, "it is made from all, which warns: resources that the last export could not give")
	})
	status := g.Command("status", "--admin", g.Admin)
	status.AwaitOutput("view of all")
}

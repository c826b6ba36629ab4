package views

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdtest"
)

var seeds = flag.Uint64("seeds", 2, "how many random histories to try")

// thing is a resource at the source. Whatever no view may show has the word SECRET.
type thing struct {
	kind                string // Meter, Pump or Vault
	reading, owner, pin int
}

func (th thing) nTriples(id string) string {
	return fmt.Sprintf(`<%s> <%s> <urn:v:%s> .
		<%[1]s> <urn:v:reading> "%[4]d" .
		<%[1]s> <urn:v:owner> _:SECRET .
		_:SECRET <urn:v:name> "owner %[5]d" .
		_:SECRET <urn:v:pin> _:p .
		_:p <urn:v:name> "SECRET %[6]d" .
		<%[1]s> <urn:v:pin> <urn:SECRET:%[6]d> .
		<urn:SECRET:%[6]d> <urn:v:reading> <%[1]s> .`, id, rdf.Type, th.kind, th.reading, th.owner, th.pin)
}

// definition is a view that never shows a vault or a pin.
type definition struct{ pumps, onlyEast, onlyReading, noOwner bool }

func (d definition) String() string {
	only := func(on bool, text string) string { return map[bool]string{true: text}[on] }
	return fmt.Sprintf("types: [urn:v:Meter%s], prefixes: [%s], properties: [%s], omit: [urn:v:pin%s]",
		only(d.pumps, ", urn:v:Pump"), only(d.onlyEast, `"urn:east:"`), only(d.onlyReading, "urn:v:reading"), only(d.noOwner, ", urn:v:owner"))
}

func (d definition) selects(id, kind string) bool {
	return (kind == "Meter" || kind == "Pump" && d.pumps) && (!d.onlyEast || strings.HasPrefix(id, "urn:east:"))
}

func (d definition) showsOwner() bool { return !d.onlyReading && !d.noOwner }

func (d definition) filter(things map[string]thing) map[string]string {
	shown := map[string]string{}
	for id, th := range things {
		owner := ""
		if d.showsOwner() {
			owner = fmt.Sprintf(`"owner":{"name":"owner %d"},`, th.owner)
		}
		if d.selects(id, th.kind) {
			shown[id] = fmt.Sprintf(`{"@type":%q,%s"reading":"%d"}`, th.kind, owner, th.reading)
		}
	}
	return shown
}

// world is a source, a view of it, a view of that, and their subscribers.
type world struct {
	t        *testing.T
	random   *rand.Rand
	replicas []*rig.Gateway
	things   map[string]thing
	view     definition

	prompt, lagging *receiver
	judged          map[*receiver]int // the requests that need no check against the view in force
}

func (w *world) config() string {
	return fmt.Sprintf(`collections:
  all: {receive: {anonymous: true}}
  partner: {view: {of: all, %s}, serve: {anonymous: true}}
  again: {view: {of: partner}}
subscribers:
  prompt: {url: %q, collections: [again], format: json, context: {"@vocab": "urn:v:"}}
  lagging: {url: %q, collections: [partner], format: json, context: {"@vocab": "urn:v:"}, batch: {entries: 3}, rate: 20/s}
`, w.view, w.prompt.url, w.lagging.url)
}

func (w *world) anyReplica() *rig.Gateway { return w.replicas[w.random.IntN(len(w.replicas))] }

func (w *world) put(id string, th thing) {
	w.things[id] = th
	push(w.t, w.anyReplica(), "all", id, th.nTriples(id))
}

func (w *world) change() {
	r := w.random
	id, kind := fmt.Sprintf("urn:%s:%d", []string{"east", "west"}[r.IntN(2)], r.IntN(15)), []string{"Meter", "Meter", "Pump", "Vault"}[r.IntN(4)]
	if r.IntN(6) == 0 {
		id, kind = fmt.Sprint("urn:east:SECRET", r.IntN(3)), "Vault"
	}
	if r.IntN(5) > 0 {
		w.put(id, thing{kind, r.IntN(3), r.IntN(3), r.Int()})
		return
	}
	delete(w.things, id)
	push(w.t, w.anyReplica(), "all", id, "")
}

func (w *world) edit() {
	w.checkRequests()
	for before := w.view; w.view == before; {
		w.view = definition{w.random.IntN(2) == 0, w.random.IntN(3) == 0, w.random.IntN(4) == 0, w.random.IntN(2) == 0}
	}
	reconfigure(w.config(), w.replicas...)
	sdtest.Expect(w.t, "the configuration's errors", w.replicas[0].Status().Config.Errors, nil)
	for r := range w.judged {
		w.judged[r] = len(r.seen()) + 1 // one may be on its way
	}
}

// checkRequests fails if anything was sent that the view in force does not show.
func (w *world) checkRequests() {
	for r, judged := range w.judged {
		requests := r.seen()
		for _, request := range requests[min(judged, len(requests)):] {
			for _, c := range request.Changes {
				if !c.Deleted && (!w.view.selects(c.Resource, strings.Trim(string(c.Data["@type"]), `"`)) || c.Data["owner"] != nil && !w.view.showsOwner()) {
					w.t.Errorf("%s was sent as %s under the view %s", c.Resource, c.Data, w.view)
				}
			}
		}
	}
}

var fragmentLink = regexp.MustCompile(`href="(fragments/[^"]+)"`)

// checkFeeds reads all that is served.
func (w *world) checkFeeds() {
	at := w.anyReplica().Public + "/sdshare/partner/"
	paths := []string{"", "snapshots", "snapshot?syntax=rdfxml", "snapshot?syntax=ntriples", "snapshot?syntax=jsonld", "fragments"}
	for ; len(paths) > 0; paths = paths[1:] {
		_, body := get(w.t, at+paths[0])
		if strings.Contains(body, "SECRET") || !w.view.showsOwner() && strings.Contains(body, "owner") || !w.view.pumps && strings.Contains(body, "Pump") {
			w.t.Errorf("under the view %s, %s is %s", w.view, paths[0], body)
		}
		for _, link := range fragmentLink.FindAllStringSubmatch(body, -1) {
			paths = append(paths, link[1])
		}
	}
}

func (w *world) converge() {
	w.lagging.refuse(nil)
	for r := range w.judged {
		sdtest.Converge(w.t, func() map[string]string { return w.view.filter(w.things) }, r.state)
	}
	w.replicas[0].Await("calm", func(s rig.Status) bool {
		return s.Healthy && s.Delivery("prompt", "again").Backlog+s.Delivery("lagging", "partner").Backlog == 0
	})
}

func TestASubscriberEndsWithTheFilterOfTheSourceAndSeesNoSecret(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := &world{t: t, random: rand.New(rand.NewPCG(seed, 19)), things: map[string]thing{}, view: definition{pumps: true}, prompt: newReceiver(t), lagging: newReceiver(t)}
			w.judged = map[*receiver]int{w.prompt: 0, w.lagging: 0}
			w.replicas = startReplicas(t, w.config(), 1+int(seed%2))
			for step := range 16 {
				for range w.random.IntN(25) {
					w.change()
				}
				if down := w.random.IntN(2) == 0; step%3 == 0 {
					w.lagging.refuse(func(int) bool { return down })
				}
				if w.random.IntN(2) == 0 {
					w.edit()
				}
				if g := w.anyReplica(); w.random.IntN(4) == 0 {
					g.Kill()
					g.Start()
				}
				if w.random.IntN(2) == 0 {
					w.checkFeeds()
				}
			}
			w.put("urn:east:last", thing{kind: "Meter"})
			w.converge()
			w.checkRequests()
			w.checkFeeds()
			w.expectSilenceOnHiddenChanges()
		})
	}
}

func (w *world) expectSilenceOnHiddenChanges() {
	before := len(w.lagging.seen())
	for id, th := range w.things {
		th.pin++
		w.put(id, th)
	}
	w.put("urn:east:last", thing{kind: "Meter", reading: 1})
	w.converge()
	var sent []string
	for _, request := range w.lagging.seen()[before:] {
		for _, c := range request.Changes {
			sent = append(sent, c.Resource)
		}
	}
	sdtest.Expect(w.t, "what hidden changes sent", slices.Compact(sent), []string{"urn:east:last"})
}

//go:build linux

package fault

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/receipt"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/sdtest"
)

const leaseTTL = 2 * time.Second

// maxAudited is how many resources' histories are read, since each takes a pass over the deliveries.
const maxAudited = 50

// The overlap is short, or it would hide a cursor that runs ahead. Only plain keeps its replaced
// states to the end, so the sweep has work in the others.
const worldConfig = `
collections:
  plain: {poll: {url: %q, interval: 300ms, overlap: 0s, timeout: 2s}, history: 1h, serve: {anonymous: true}}
  paged: {poll: {url: %q, interval: 400ms, overlap: 1s, timeout: 2s}}
  topics: {poll: {url: %q, interval: 400ms, overlap: 0s, timeout: 2s}}
  dumped: {dump: {url: %q, interval: 1s, timeout: 2s}, maxDelete: 100%%}
  pushed: {receive: {anonymous: true}, history: 3s, serve: {anonymous: true}}
  viewed: {view: {of: pushed, types: ["http://example.org/Shown"]}, serve: {anonymous: true}}
subscribers:
  small: {url: %q, collections: [plain, paged, topics, pushed], timeout: 8s, batch: {entries: 10}}
  large: {url: %q, collections: ["*"], timeout: 8s}
  json: {url: %q, collections: [plain, dumped, pushed, viewed], timeout: 8s, format: json}
`

var subscriptions = map[string][]string{
	"small":  {"plain", "paged", "topics", "pushed"},
	"large":  {"plain", "paged", "topics", "dumped", "pushed", "viewed"},
	"json":   {"plain", "dumped", "pushed", "viewed"},
	"puller": {"plain", "pushed", "viewed"},
}

// world is a collection of each origin, three subscribers and a pull client. Between them are two
// gateways on a cluster, or one with its embedded NATS.
type world struct {
	t           *testing.T
	history     History
	config      string
	sources     map[string]*sdtest.Source // by collection
	cached      atomic.Bool               // a cache stands before them
	stores      map[string]*store
	subscribers []*subscriber
	cluster     *cluster // nil with the embedded NATS
	gateways    []*replicaProcess
	markers     int
}

// replicaProcess is a gateway that keeps its ports from one start to the next.
type replicaProcess struct {
	*rig.Gateway
	admin, public string
	network       []*sdtest.Relay // to a cluster
	disk          *sdtest.Disk    // of an embedded NATS, given the right to mount
}

func newWorld(t *testing.T, embedded bool) *world {
	w := &world{t: t, stores: map[string]*store{}}
	w.sources = map[string]*sdtest.Source{
		"plain":  sdtest.NewSource(t, sdtest.SourceOptions{ETag: true, Snapshot: true}),
		"paged":  sdtest.NewSource(t, sdtest.SourceOptions{PageSize: 25, NewestFirst: true, Since: sdtest.Exclusive, Delay: 10 * time.Millisecond}),
		"topics": sdtest.NewSource(t, sdtest.SourceOptions{PageSize: 40}),
		"dumped": sdtest.NewSource(t, sdtest.SourceOptions{}),
	}
	for name := range subscriptions {
		w.stores[name] = newStore(name, &w.history)
	}
	w.subscribers = []*subscriber{newSubscriber(t, w.stores["small"], readAtom), newSubscriber(t, w.stores["large"], readAtom), newSubscriber(t, w.stores["json"], readJSON)}
	w.config = fmt.Sprintf(worldConfig, w.sources["plain"].URL, w.sources["paged"].URL, w.sources["topics"].URL,
		w.sources["dumped"].Address(sdtest.SnapshotData), w.subscribers[0].url, w.subscribers[1].url, w.subscribers[2].url)

	if embedded {
		dir, disk := storeDir(t)
		w.startGateway("SDGATE_DATA_DIR=" + dir).disk = disk
		return w
	}
	w.cluster = startCluster(t)
	for range 2 {
		setting, network := w.cluster.relayed()
		w.startGateway(setting).network = network
	}
	return w
}

func (w *world) startGateway(setting string) *replicaProcess {
	admin, public := rig.Reserve(w.t).String(), rig.Reserve(w.t).String()
	g := &replicaProcess{admin: "http://" + admin, public: "http://" + public}
	g.Gateway = rig.Run(w.t, w.config, setting, "SDGATE_LEASE_TTL="+leaseTTL.String(), "SDGATE_ADMIN_LISTEN="+admin, "SDGATE_LISTEN="+public)
	w.gateways = append(w.gateways, g)
	return g
}

// observe runs the pull client, which takes the gateways in turn, and reads each one's status.
func (w *world) observe() (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	repeat := func(pause time.Duration, step func(n int)) {
		running.Go(func() {
			for n := 0; retry.Sleep(ctx, pause) == nil; n++ {
				step(n)
			}
		})
	}
	for _, collection := range subscriptions["puller"] {
		p := &puller{store: w.stores["puller"], collection: collection}
		repeat(500*time.Millisecond, func(n int) { p.pull(ctx, w.gateways[n%len(w.gateways)].public) })
	}
	for _, g := range w.gateways {
		repeat(300*time.Millisecond, func(int) { w.readStatus(ctx, g) })
	}
	return func() { cancel(); running.Wait() }
}

func (w *world) readStatus(ctx context.Context, g *replicaProcess) {
	var status gateway.Status
	asked := time.Now()
	if code, body := get(ctx, g.admin+"/api/v1/status"); code != http.StatusOK || json.Unmarshal(body, &status) != nil {
		return
	}
	for _, d := range status.Deliveries {
		if d.UpToDate {
			w.history.SaidUpToDate(d.Subscriber, d.Collection, asked)
		}
	}
}

// awaitFlow waits until a new change has come from every origin to everyone who is to have it.
func (w *world) awaitFlow() {
	w.markers++
	marker := func(collection string) State {
		return State{In(collection, fmt.Sprintf("http://example.org/marker/%d", w.markers)), "value-marker"}
	}
	for _, collection := range []string{"plain", "paged", "dumped"} {
		w.change(marker(collection))
	}
	w.putTopic(&topic{identifiers: []string{iriOf(marker("topics").Resource)}}, marker("topics").Value)
	w.await("a push that is accepted", func() bool { return w.push(w.gateways[0], pushedChange{marker("pushed"), true}) })
	for name, collections := range subscriptions {
		for _, collection := range collections {
			w.await(fmt.Sprint(marker(collection), " at ", name), func() bool { return w.stores[name].has(marker(collection)) })
		}
	}
}

// await shows the status if what it waits for does not come.
func (w *world) await(what string, done func() bool) {
	for deadline := time.Now().Add(sdtest.Timeout); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			for collection, date := range w.stores["puller"].reached.Range {
				w.t.Logf("the pull client has read %s up to %s", collection, date)
			}
			w.t.Fatalf("timed out waiting for %s, with this status:\n%s", what, w.gateways[0].troubles())
		}
	}
}

// troubles returns the parts of the status that are not up to date.
func (g *replicaProcess) troubles() []byte {
	s := g.Status()
	s.Collections = slices.DeleteFunc(s.Collections, func(c gateway.CollectionStatus) bool { return c.UpToDate })
	s.Deliveries = slices.DeleteFunc(s.Deliveries, func(d gateway.DeliveryStatus) bool { return d.UpToDate })
	text, _ := json.Marshal(s) // it came from JSON
	return text
}

// verdict gives the gateways time to mend what they can, and judges the whole.
func (w *world) verdict() Verdict {
	unmended := func() bool {
		return slices.ContainsFunc(w.history.CheckEach(subscriptions).Violations, Violation.Mendable)
	}
	w.awaitFlow()
	for deadline := time.Now().Add(sdtest.Timeout); unmended(); time.Sleep(500 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Logf("the status:\n%s", w.gateways[0].troubles())
			return w.history.CheckEach(subscriptions)
		}
	}
	// This also rules out a warning of a lost log, since none of these faults may lose one.
	w.await("a status with nothing to report", func() bool { s := w.gateways[0].Status(); return s.Healthy && s.UpToDate })
	resources := w.history.Resources("plain")
	for i := 0; i < len(resources); i += 1 + len(resources)/maxAudited {
		w.readClaims(resources[i])
	}
	return w.history.CheckEach(subscriptions)
}

// readClaims asks what sdgate says that it has sent of a resource.
func (w *world) readClaims(r Resource) {
	var answer gateway.History
	w.await("the history of "+iriOf(r), func() bool {
		code, body := w.gateways[0].Get("/api/v1/history?uri=" + url.QueryEscape(iriOf(r)))
		return code == http.StatusOK && json.Unmarshal([]byte(body), &answer) == nil
	})
	accepted := map[string][]string{}
	for _, timeline := range answer.Timelines {
		for _, state := range timeline.States {
			value, _ := sdtest.Value(state.MediaType, []byte(state.Body))
			for _, e := range state.Deliveries {
				if timeline.Collection == collectionOf(r) && e.Outcome == receipt.Accepted {
					accepted[e.Subscriber] = append(accepted[e.Subscriber], value)
				}
			}
		}
	}
	for _, s := range w.subscribers {
		w.history.Claimed(s.name, r, accepted[s.name])
	}
}

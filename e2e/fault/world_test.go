//go:build linux

package fault

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/receipt"
	"github.com/sdgate/sdgate/internal/sdtest"
)

const leaseTTL = 2 * time.Second

// The overlap is short, or it would hide a cursor that runs ahead.
const worldConfig = `
collections:
  plain: {poll: {url: %q, interval: 200ms, overlap: 0s, timeout: 5s}, history: 1h}
  paged: {poll: {url: %q, interval: 300ms, overlap: 1s, timeout: 5s}}
subscribers:
  small: {url: %q, collections: ["*"], timeout: 8s, batch: {entries: 10}}
  large: {url: %q, collections: ["*"], timeout: 8s}
`

// world is two sources, two gateways on a cluster, and two subscribers.
type world struct {
	t           *testing.T
	history     History
	sources     []*sdtest.Source
	subscribers []*subscriber
	cluster     *cluster
	gateways    []*rig.Gateway
	markers     int
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, cluster: startCluster(t)}
	w.sources = []*sdtest.Source{
		sdtest.NewSource(t, sdtest.SourceOptions{ETag: true, Snapshot: true}),
		sdtest.NewSource(t, sdtest.SourceOptions{PageSize: 25, NewestFirst: true, Since: sdtest.Exclusive, Delay: 10 * time.Millisecond}),
	}
	w.subscribers = []*subscriber{newSubscriber(t, "small", &w.history), newSubscriber(t, "large", &w.history)}
	config := fmt.Sprintf(worldConfig, w.sources[0].URL, w.sources[1].URL, w.subscribers[0].url, w.subscribers[1].url)
	for range 2 {
		w.gateways = append(w.gateways, rig.Run(t, config, w.cluster.setting(), "SDGATE_LEASE_TTL="+leaseTTL.String()))
	}
	return w
}

func (w *world) change(source *sdtest.Source, s State) {
	if w.history.Changed(s); s.Value == "" {
		source.Delete(s.Resource)
	} else {
		source.Put(s.Resource, s.Value)
	}
}

// churn changes each source twenty times a second until it is stopped. A resource changes a
// few times and is then mostly left alone, since a later change would hide a lost one.
func (w *world) churn(seed uint64) (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	for i, source := range w.sources {
		running.Go(func() {
			random, ticks := rand.New(rand.NewPCG(seed, uint64(i))), time.Tick(50*time.Millisecond)
			for step, made := 0, 0; ctx.Err() == nil; step++ {
				n, value := made, strconv.Itoa(step)
				switch draw := random.IntN(100); {
				case draw < 35 || made == 0:
					made++
				case draw < 40:
					n = random.IntN(made)
				case draw < 50:
					n, value = made-1-random.IntN(min(made, 30)), ""
				default:
					n = made - 1 - random.IntN(min(made, 30))
				}
				w.change(source, State{fmt.Sprintf("http://example.org/%d/%d", i, n), value})
				<-ticks
			}
		})
	}
	return func() { cancel(); running.Wait() }
}

// awaitFlow waits until a new change has come from every source to every subscriber.
func (w *world) awaitFlow() {
	w.markers++
	var markers []State
	for i, source := range w.sources {
		markers = append(markers, State{fmt.Sprintf("http://example.org/%d/marker-%d", i, w.markers), "marker"})
		w.change(source, markers[i])
	}
	for _, marker := range markers {
		for _, s := range w.subscribers {
			w.gateways[0].Await(marker.Resource+" at "+s.name, func(rig.Status) bool {
				time.Sleep(100 * time.Millisecond) // the status is wanted only if this fails
				return s.has(marker)
			})
		}
	}
}

// verdict gives the gateways time to mend what they can, stops them and judges the whole.
func (w *world) verdict() Verdict {
	check := func() Verdict { return w.history.Check(w.subscribers[0].name, w.subscribers[1].name) }
	for deadline := time.Now().Add(sdtest.Patience); len(check().Violations) > 0 && time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
	}
	if len(check().Violations) == 0 {
		w.gateways[0].Await("a status with nothing to report", isCalm)
		w.readClaims()
	}
	for _, g := range w.gateways {
		g.Stop()
	}
	return check()
}

// readClaims asks what sdgate says that it has sent of the first source, whose collection has a history.
func (w *world) readClaims() {
	for _, resource := range w.history.Resources() {
		if !strings.HasPrefix(resource, "http://example.org/0/") {
			continue
		}
		var answer gateway.History
		sdtest.Eventually(w.t, "the history of "+resource, func() bool {
			code, body := w.gateways[0].Get("/api/v1/history?uri=" + url.QueryEscape(resource))
			return code == http.StatusOK && json.Unmarshal([]byte(body), &answer) == nil
		})
		var claims []Claim
		for _, timeline := range answer.Timelines {
			for _, r := range timeline.States {
				value, _ := sdtest.Value(r.MediaType, []byte(r.Body))
				for _, e := range r.Deliveries {
					if e.Outcome == receipt.Accepted {
						claims = append(claims, Claim{e.Subscriber, value})
					}
				}
			}
		}
		w.history.Claimed(resource, claims)
	}
}

// isCalm also rules out a warning of a lost log, since none of these faults loses one.
func isCalm(s rig.Status) bool {
	calm := s.Healthy && s.UpToDate
	for _, c := range s.Collections {
		calm = calm && c.Waiting == 0 && c.Warning == ""
	}
	for _, d := range s.Deliveries {
		calm = calm && d.Backlog == 0 && d.Warning == ""
	}
	return calm
}

//go:build cluster

package cluster

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// expose returns the address at which pods reach one of the test's servers.
func expose(t *testing.T, loopback string) string {
	t.Helper()
	host := setting(t, "SDGATE_TEST_HOST", "this machine's address as pods see it")
	bind := host
	if net.ParseIP(host) == nil {
		bind = "127.0.0.1" // where a name such as host.docker.internal leads
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(bind, "0"))
	if err != nil {
		t.Fatal(err)
	}
	address, err := url.Parse(loopback)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address.Host})
	proxy.ErrorLog = log.New(io.Discard, "", 0) // a pod that stops leaves its requests
	server := &http.Server{Handler: proxy}
	go func() { _ = server.Serve(listener) }() // it ends with an error when it is closed
	t.Cleanup(func() { _ = server.Close() })
	address.Host = net.JoinHostPort(host, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	return address.String()
}

// unchanging is a resource that a subscriber is sent again only if the gateway forgets.
const unchanging = "http://example.org/unchanging"

// world is a source that keeps changing, and the subscriber "search", as the chart's values name them.
type world struct {
	n      *namespace
	source *sdtest.Source
	sender *sender // nil unless the test has pushes too
	search *sdtest.Subscriber
	values string
	next   int
}

func newWorld(n *namespace) *world {
	w := &world{n: n, source: sdtest.NewSource(n.t, sdtest.SourceOptions{}), search: sdtest.NewSubscriber(n.t)}
	w.values = fmt.Sprintf(`
config:
  collections:
    things:
      poll: {url: %q, interval: 1s}
  subscribers:
    search: {url: %q, collections: [things]}
`, expose(n.t, w.source.URL), expose(n.t, w.search.URL))
	w.source.Put(unchanging, "for ever")
	for range 100 {
		w.change()
	}
	return w
}

// change adds a resource, and alters or deletes an older one. A resource changes at most
// twice, so most changes are final, and no later one can make up for their loss.
func (w *world) change() {
	w.source.Put(sdtest.Resource(w.next), "new")
	switch older := sdtest.Resource(w.next / 2); w.next % 8 {
	case 2:
		w.source.Put(older, "altered")
	case 6:
		w.source.Delete(older)
	}
	w.next++
}

// state returns what every subscriber should hold.
func (w *world) state() map[string]string {
	state := w.source.State()
	if w.sender != nil {
		maps.Copy(state, w.sender.state())
	}
	return state
}

// during changes the source, and has any sender push, for as long as a disturbance lasts.
// It then waits until the subscribers hold all of that.
func (w *world) during(what string, disturb func(), subscribers ...*sdtest.Subscriber) {
	w.n.t.Helper()
	func() {
		var changing sync.WaitGroup
		defer changing.Wait()
		ctx, stop := context.WithCancel(w.n.t.Context())
		defer stop()
		changing.Go(func() {
			for tick := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-tick {
				w.change()
			}
		})
		if w.sender != nil {
			changing.Go(func() { w.sender.run(ctx) })
			changing.Go(func() { w.sender.run(ctx) })
		}
		disturb()
	}()
	w.change()
	for _, subscriber := range append(subscribers, w.search) {
		w.converge(what, subscriber)
	}
}

func (w *world) converge(after string, subscriber *sdtest.Subscriber) {
	w.n.t.Helper()
	defer func() {
		if diff := sdtest.Diff(w.state(), subscriber.State()); diff != "" {
			w.n.t.Log(diff)
		}
	}()
	w.n.await("every change, after "+after, func() bool { return maps.Equal(w.state(), subscriber.State()) })
}

// sendings counts how often a subscriber has been sent the unchanging resource.
func sendings(subscriber *sdtest.Subscriber) (n int) {
	for _, entry := range subscriber.Entries() {
		if entry.Resource == unchanging {
			n++
		}
	}
	return n
}

// remembering returns a check that the subscribers have not been started afresh since. It first
// waits for their checkpoints to pass what they hold, since delivery is at least once.
func (w *world) remembering(subscribers ...*sdtest.Subscriber) (check func()) {
	w.n.t.Helper()
	w.n.awaitStatus("the checkpoints", idle)
	before := map[*sdtest.Subscriber]int{}
	for _, subscriber := range append(subscribers, w.search) {
		before[subscriber] = sendings(subscriber)
	}
	return func() {
		w.n.t.Helper()
		for subscriber, had := range before {
			if sendings(subscriber) != had {
				w.n.t.Error("a subscriber was sent the collection again")
			}
		}
	}
}

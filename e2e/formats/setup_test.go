// Package formats tests the built binary against the subscribers that do not speak plain Atom
// push, and against the manual's examples.
package formats

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/pusher"
)

func TestMain(m *testing.M) { rig.MainParallel(m, 6) }

const nTriples = "text/plain"

// received is the start of a configuration whose collection, things, takes pushes.
const received = "collections:\n  things: {receive: {anonymous: true}}\nsubscribers:\n"

// polled is like received. Each of keys is a further "key: value" of poll.
func polled(source *sdtest.Source, keys ...string) string {
	return fmt.Sprintf("collections:\n  things: {poll: {url: %q, interval: 100ms, %s}, serve: {anonymous: true}}\nsubscribers:\n", source.URL, strings.Join(keys, ", "))
}

// subscriber is one line of a configuration: a subscriber to things.
func subscriber(name, url string, keys ...string) string {
	return fmt.Sprintf("  %s: {url: %q, collections: [things], %s}\n", name, url, strings.Join(keys, ", "))
}

func post(t *testing.T, url, contentType, body string) (status int, answer string) {
	t.Helper()
	resp, err := http.Post(url, contentType, strings.NewReader(body))
	sdtest.Must(t, err)
	defer func() { _ = resp.Body.Close() }()
	content, err := io.ReadAll(resp.Body)
	sdtest.Must(t, err)
	return resp.StatusCode, string(content)
}

// push sends N-Triples to things by resource push.
func push(t *testing.T, g *rig.Gateway, body string, resources ...string) {
	t.Helper()
	if status, answer := post(t, g.Public+"/push/things?"+url.Values{"resource": resources}.Encode(), nTriples, body); status != http.StatusOK {
		t.Fatalf("pushing %.200q gave %d: %s", resources, status, answer)
	}
}

// awaitSettled waits until a subscriber has been sent, or has had parked, every change of things
// in a log of at least so many.
func awaitSettled(g *rig.Gateway, name string, changes int) (parked map[string]string) {
	status := g.Await(fmt.Sprint(name, " to be sent ", changes, " changes"), func(s rig.Status) bool {
		d := s.Delivery(name, "things")
		return d.State == pusher.Current && d.Delivered+d.ParkedCount >= changes
	})
	parked = map[string]string{}
	for _, p := range status.Delivery(name, "things").Parked {
		parked[p.Resource] = p.Reason
	}
	return parked
}

// recorder is a subscriber of any format.
type recorder struct {
	URL string

	mu       sync.Mutex
	requests []recorded
}

type recorded struct {
	Header http.Header
	Query  url.Values
	Body   []byte
}

// newRecorder answers its first requests with the given statuses, and the rest with 200.
func newRecorder(t *testing.T, statuses ...int) *recorder {
	r := &recorder{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var body bytes.Buffer
		if _, err := body.ReadFrom(req.Body); err != nil {
			panic(http.ErrAbortHandler)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if n := len(r.requests); n < len(statuses) {
			w.WriteHeader(statuses[n])
		}
		r.requests = append(r.requests, recorded{req.Header, req.URL.Query(), body.Bytes()})
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// await returns the requests, once there are at least n.
func (r *recorder) await(t *testing.T, n int) (requests []recorded) {
	t.Helper()
	sdtest.Eventually(t, fmt.Sprint(n, " requests"), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		requests = slices.Clone(r.requests)
		return len(requests) >= n
	})
	return requests
}

func expectText(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s is %q, want %q in it", what, got, want)
	}
}

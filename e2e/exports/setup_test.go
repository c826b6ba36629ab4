// Package exports tests the built binary on dumps, PUTs and tables.
package exports

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/pusher"
)

func TestMain(m *testing.M) { rig.MainParallel(m, 4) }

const (
	received = "receive: {anonymous: true}"
	asTable  = `table: {resource: "urn:m:{id}", vocabulary: "urn:v:", columns: {day: {datatype: date}}}`
)

// configOf has one collection, things, which is served and has a subscriber that takes anything.
func configOf(t *testing.T, keys ...string) string {
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	t.Cleanup(sink.Close)
	return fmt.Sprintf("collections:\n  things: {serve: {anonymous: true}, %s}\nsubscribers:\n  sink: {url: %q, collections: [things]}\n", strings.Join(keys, ", "), sink.URL)
}

// rows returns a table of the resources from one number up to another, which all have a value.
func rows(from, to int, value string) string {
	var b strings.Builder
	b.WriteString("id,value,day\n")
	for n := from; n < to; n++ {
		fmt.Fprintf(&b, "%d,%s,\n", n, value)
	}
	return b.String()
}

func packed(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text) // a Buffer cannot fail
	_ = w.Close()
	return b.String()
}

// site is a web server whose answer can be changed.
type site struct {
	url      string
	handler  atomic.Pointer[http.HandlerFunc]
	requests atomic.Int64
}

func newSite(t *testing.T, name, content string) *site {
	s := &site{}
	s.offer(content)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		(*s.handler.Load())(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL + "/" + name
	return s
}

func (s *site) answer(handler http.HandlerFunc) { s.handler.Store(&handler) }

func (s *site) offer(content string) {
	s.answer(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) })
}

func (s *site) dump() string { return fmt.Sprintf("dump: {url: %q, interval: 50ms}", s.url) }

// awaitLooks waits until a look has been made from start to end.
func (s *site) awaitLooks(t *testing.T, count int64) {
	until := s.requests.Load() + count + 1
	sdtest.Eventually(t, "more requests", func() bool { return s.requests.Load() >= until })
}

// awaitLogged waits until the collection is well, and just so many changes are logged and delivered.
func awaitLogged(g *rig.Gateway, changes int) gateway.CollectionStatus {
	return g.Await(fmt.Sprint(changes, " changes"), func(s rig.Status) bool {
		c, d := s.Collection("things"), s.Delivery("sink", "things")
		return c.Healthy && c.Snapshot.Phase == "" && c.Logged == changes && d.State == pusher.Current && d.Delivered == changes
	}).Collection("things")
}

// awaitProblem waits until the collection is unhealthy, and says why.
func awaitProblem(g *rig.Gateway, text string) gateway.CollectionStatus {
	return g.Await("the status to say: "+text, func(s rig.Status) bool {
		c := s.Collection("things")
		return !c.Healthy && (strings.Contains(c.Error+c.Warning, text) || c.LastResync != nil && strings.Contains(c.LastResync.Stopped, text))
	}).Collection("things")
}

func send(method, address string, body io.Reader) (status int, answer string, err error) {
	req, err := http.NewRequest(method, address, body)
	if err != nil {
		return 0, "", err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text), err
}

func expectPut(t *testing.T, g *rig.Gateway, query, body string, wantStatus int, wantText string) {
	t.Helper()
	status, answer, err := send(http.MethodPut, g.Public+"/push/things"+query, strings.NewReader(body))
	if err != nil || status != wantStatus || !strings.Contains(answer, wantText) {
		t.Errorf("PUT %.60q gives %d %q (%v), want %d with %q", body, status, answer, err, wantStatus, wantText)
	}
}

// held returns the collection's statements, sorted.
func held(t *testing.T, g *rig.Gateway) []string {
	t.Helper()
	status, snapshot, err := send(http.MethodGet, g.Public+"/sdshare/things/snapshot?syntax=ntriples", nil)
	if err != nil || status != http.StatusOK {
		t.Fatalf("the snapshot gives %d: %.200s (%v)", status, snapshot, err)
	}
	return slices.Sorted(strings.Lines(snapshot))
}

func operate(t *testing.T, g *rig.Gateway, args ...string) {
	t.Helper()
	sdtest.Expect(t, "the exit code of "+args[0], g.Command(append(args, "--admin", g.Admin)...).Wait(), 0)
}

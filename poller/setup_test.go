package poller_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/state"
)

const (
	collection = "things"
	a, b, c    = "urn:a", "urn:b", "urn:c"
)

// past is so long ago that a change dated then is fetched only once.
var past = time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)

// rig is a source, a NATS and a poller between them.
type rig struct {
	*sdtest.Source
	t      *testing.T
	conn   *bridge.Conn
	store  *state.Store
	cfg    poller.Config
	poller *poller.Poller
	err    error // of the last round that until did
}

func newRig(t *testing.T, opts sdtest.SourceOptions) *rig {
	r := &rig{Source: sdtest.NewSource(t, opts), t: t}
	r.conn, r.store = sdtest.Connect(t, bridge.Options{Dir: t.TempDir(), MaxPayload: 1 << 20})
	r.cfg = poller.Config{
		Collection: collection, Timeout: sdtest.Timeout, Interval: 20 * time.Millisecond, Overlap: time.Minute,
		Concurrency: 4, MaxPageBytes: 8 << 20, MaxXMLDepth: 256,
	}
	r.connect(httpclient.Settings{URL: r.URL})
	return r
}

func TestMain(m *testing.M) {
	sdtest.RunAtOnce(12)
	m.Run()
}

// together runs each case as a parallel subtest.
func together[Case any](t *testing.T, cases map[string]Case, run func(*testing.T, Case)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, c)
		})
	}
}

func (r *rig) connect(settings httpclient.Settings, allowHosts ...string) {
	client, err := httpclient.New(settings, r.cfg.Concurrency, allowHosts)
	r.must(err)
	r.cfg.URL, r.cfg.Client, r.cfg.Redact = client.URL, client.Client, client.Redact
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// restart replaces the poller with one that knows only what is stored.
func (r *rig) restart() {
	if r.poller != nil {
		r.poller.Close()
	}
	r.poller = poller.New(r.cfg, r.conn, r.store)
	r.t.Cleanup(r.poller.Close)
}

// poll does one round, in which the feed is walked unless the source is backed off from.
func (r *rig) poll() (pause time.Duration, err error) {
	if r.poller == nil {
		r.restart()
	}
	time.Sleep(r.cfg.Interval)
	return r.poller.Poll(r.t.Context())
}

// until polls until done returns true.
func (r *rig) until(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(sdtest.Timeout); ; {
		_, r.err = r.poll()
		if done() {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("polled in vain for %s\nerror: %v\nstatus: %+v\n%s", what, r.err, r.poller.Status(), sdtest.Diff(r.State(), r.logged()))
		}
	}
}

// converge polls until the log holds what the source holds.
func (r *rig) converge() {
	r.t.Helper()
	r.until("the source's state", func() bool { return maps.Equal(r.State(), r.logged()) })
}

// settle polls until a walk leaves nothing to fetch.
func (r *rig) settle() {
	r.t.Helper()
	r.until("nothing to be waiting", func() bool { return r.err == nil && r.poller.Status().Waiting == 0 })
}

// expectQuiet checks that the poller comes to rest with the source's state, and stays so.
func (r *rig) expectQuiet() {
	r.t.Helper()
	r.converge()
	r.settle()
	fetches, walks := r.Requests(sdtest.FragmentData), r.Requests(sdtest.FragmentsFeed)
	r.until("more walks", func() bool { return r.Requests(sdtest.FragmentsFeed) >= walks+10 })
	if again := r.Requests(sdtest.FragmentData) - fetches; again != 0 {
		r.t.Errorf("%d fragments were fetched from a quiet source", again)
	}
}

// failing polls until a resource is failing, and returns the reason.
func (r *rig) failing(resource string) (reason string) {
	r.t.Helper()
	r.until(resource+" to be failing", func() bool {
		for _, f := range r.poller.Status().Failing {
			if f.Resource == resource {
				reason = f.Reason
			}
		}
		return reason != ""
	})
	return reason
}

func (r *rig) fragments() []*bridge.Fragment {
	r.t.Helper()
	log, err := r.conn.Log(r.t.Context(), collection)
	r.must(err)
	return sdtest.Logged(r.t, log)
}

// logged returns the log's state, in the form of the source's.
func (r *rig) logged() map[string]string {
	r.t.Helper()
	values := map[string]string{}
	for _, f := range r.fragments() {
		value, deleted := sdtest.Value(f.MediaType, f.Body)
		if deleted != f.Deleted {
			r.t.Errorf("%q is logged with Deleted set to %v", f.Body, f.Deleted)
		}
		if !deleted {
			values[f.Identifiers[0].IRI] = value
		}
	}
	return values
}

func (r *rig) expectLogged(want map[string]string) {
	r.t.Helper()
	if diff := sdtest.Diff(want, r.logged()); diff != "" {
		r.t.Errorf("the log differs:\n%s", diff)
	}
}

func (r *rig) cursor() time.Time {
	r.t.Helper()
	cursor, err := r.store.Cursor(r.t.Context(), collection)
	r.must(err)
	return cursor.Time
}

func (r *rig) expectCursor(want time.Time) {
	r.t.Helper()
	if got := r.cursor(); !got.Equal(want) {
		r.t.Errorf("the cursor is at %s, want %s", got, want)
	}
}

func (r *rig) expectError(want string) {
	r.t.Helper()
	if _, err := r.poll(); err == nil || !strings.Contains(err.Error(), want) {
		r.t.Errorf("the error is %q, want one with %q", err, want)
	}
}

// run polls in the background until the returned function is called.
func (r *rig) run() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	p := poller.New(r.cfg, r.conn, r.store)
	var running sync.WaitGroup
	running.Go(func() {
		defer p.Close()
		for {
			if pause, err := p.Poll(ctx); errors.Is(err, state.ErrTakenOver) || retry.Sleep(ctx, pause) != nil {
				return
			}
		}
	})
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

// answers gives the handler for each fragment's resource, or for each path.
type answers map[string]http.HandlerFunc

func (r *rig) answer(handlers answers) {
	r.Intercept(func(w http.ResponseWriter, req sdtest.Request) bool {
		handler, ok := handlers[req.URL.Path]
		if !ok {
			handler, ok = handlers[req.Resource]
		}
		if ok {
			handler(w, req.Request)
		}
		return ok
	})
}

// reply answers with a status, a body and pairs of header name and value.
func reply(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func redirect(status int, to string) http.HandlerFunc { return reply(status, "", "Location", to) }

func hang(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }

func fragment(resource, value string) http.HandlerFunc {
	return reply(http.StatusOK, string(sdtest.Fragment(resource, value)), "Content-Type", sdtest.RDFXML)
}

const openFeed = `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:s="http://www.sdshare.org/2012/core/">`

func feed(children ...string) http.HandlerFunc {
	return reply(http.StatusOK, openFeed+strings.Join(children, "")+"</feed>", "Content-Type", "application/atom+xml")
}

func entry(resource, updated, href string) string {
	return `<entry><updated>` + updated + `</updated><s:resource>` + resource + `</s:resource><link type="application/rdf+xml" href="` + href + `"/></entry>`
}

const pastStamp = "2020-01-01T12:00:00Z"

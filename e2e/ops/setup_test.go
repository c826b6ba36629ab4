// Package ops tests what an operator sees and does, on the built binary.
package ops

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestMain(m *testing.M) { rig.MainParallel(m, 8) }

const worldConfig = `collections:
  things: {poll: {url: %q, interval: 100ms}}
  inbox: {receive: {anonymous: true}}
subscribers:
  search: {url: %q, collections: [things]}
`

// world is a source of five things, a subscriber called search, and a received collection.
type world struct {
	t      *testing.T
	source *sdtest.Source
	search *sdtest.Subscriber
	config string

	*rig.Gateway // the one that is asked
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, source: sdtest.NewSource(t, sdtest.SourceOptions{Snapshot: true}), search: sdtest.NewSubscriber(t)}
	for n := range 5 {
		w.source.Put(sdtest.Resource(n), "first")
	}
	w.config = fmt.Sprintf(worldConfig, w.source.URL, w.search.URL)
	return w
}

func (w *world) start(env ...string) *world {
	w.Gateway = rig.Run(w.t, w.config, env...)
	return w
}

// bothWays runs a test on a lone gateway, and through a replica that runs no worker itself.
func bothWays(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	t.Run("alone", func(t *testing.T) {
		t.Parallel()
		test(t, newWorld(t).start().settle())
	})
	t.Run("through another replica", func(t *testing.T) {
		t.Parallel()
		w, nats := newWorld(t), "SDGATE_NATS_URL="+sdtest.StartNATS(t).URL
		rig.Run(t, w.config, nats)
		test(t, w.start(nats, "SDGATE_ROLES=server").settle())
	})
}

// settle waits until search has all that the source has, and the status says so.
func (w *world) settle() *world {
	w.t.Helper()
	sdtest.Converge(w.t, w.source.State, w.search.State)
	w.Await("calm", func(s rig.Status) bool {
		c, d := s.Collection("things"), s.Delivery("search", "things")
		return s.Healthy && !c.LastPoll.IsZero() && c.Snapshot.Phase == "" && d.State == "current"
	})
	return w
}

// command starts a command that finds the gateway as it would in the gateway's container.
func (w *world) command(args ...string) *rig.Process {
	return rig.Exec(w.t, w.Dir, append(slices.Clone(w.Env), "SDGATE_ADMIN_LISTEN="+strings.TrimPrefix(w.Admin, "http://")), args...)
}

// sdgate runs a command, requires an exit code, and returns the output.
func (w *world) sdgate(code int, args ...string) string {
	w.t.Helper()
	return wantExit(w.t, w.command(args...), code)
}

func wantExit(t *testing.T, p *rig.Process, code int) string {
	t.Helper()
	if got := p.Wait(); got != code {
		t.Fatalf("exit code %d, want %d:\n%s", got, code, p.Output())
	}
	return p.Output()
}

// holding returns what the lookup says of a resource and a subscriber.
func (w *world) holding(resource, subscriber string) string {
	w.t.Helper()
	var result gateway.Lookup
	if err := json.Unmarshal([]byte(w.sdgate(0, "lookup", "--json", resource)), &result); err != nil {
		w.t.Fatal(err)
	}
	for _, h := range result.Found[0].Subscribers {
		if h.Name == subscriber {
			return h.State
		}
	}
	return ""
}

func (w *world) awaitHolding(resource, subscriber, state string) {
	w.t.Helper()
	sdtest.Eventually(w.t, resource+" is "+state, func() bool { return w.holding(resource, subscriber) == state })
}

// park has search reject a new resource with some words, until it is parked.
func (w *world) park(resource, words string) {
	w.t.Helper()
	w.search.Respond(func(b sdtest.Batch) (r sdtest.Response) {
		if slices.ContainsFunc(b.Entries, func(e sdtest.Entry) bool { return e.Resource == resource }) {
			r = sdtest.Response{Status: http.StatusUnprocessableEntity, Body: words}
		}
		return r
	})
	w.source.Put(resource, "unwelcome")
	// It is parked only once something after it has been accepted.
	w.Await("a rejection", func(s rig.Status) bool { return s.Delivery("search", "things").Failures > 0 })
	w.source.Put(resource+"/neighbour", "welcome")
	w.Await("a parked resource", func(s rig.Status) bool { return s.Delivery("search", "things").ParkedCount == 1 })
}

// push sends inbox one resource, under all these identifiers.
func (w *world) push(identifiers ...string) {
	w.t.Helper()
	feed := `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:s="http://www.egovpt.org/sdshare"><entry><id>urn:entry</id>` +
		`<s:TopicSI>` + strings.Join(identifiers, `</s:TopicSI><s:TopicSI>`) + `</s:TopicSI>` +
		`<content type="application/rdf+xml">` + string(sdtest.Fragment(identifiers[0], "pushed")) + `</content></entry></feed>`
	if code, body := post(w.t, w.Public+"/push/inbox", feed, "Content-Type", "application/atom+xml"); code != http.StatusOK {
		w.t.Fatalf("the push got a %d: %s", code, body)
	}
}

func post(t *testing.T, url, body, header, value string) (code int, answer string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set(header, value)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	content, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return resp.StatusCode, string(content)
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, got)
		}
	}
}

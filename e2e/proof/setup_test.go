// Package proof tests, on the built binary, what sdgate says that subscribers hold and were sent, and
// that a backup brings a store back.
package proof

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/internal/verify"
)

func TestMain(m *testing.M) { rig.MainParallel(m, 6) }

// world is a gateway with the collection things, and a subscriber called search.
type world struct {
	*rig.Gateway
	t      *testing.T
	search *sdtest.Subscriber
}

const received = "receive: {anonymous: true}"

func polled(source *sdtest.Source) string {
	return fmt.Sprintf("poll: {url: %q, interval: 100ms, overlap: 0s}", source.URL)
}

// start takes the keys of things, and further lines of subscribers.
func start(t *testing.T, things string, subscribers ...string) *world {
	w := &world{t: t, search: sdtest.NewSubscriber(t)}
	w.Gateway = rig.Run(t, fmt.Sprintf("collections:\n  things: {%s}\nsubscribers:\n%s%s", things, subscriber("search", w.search), strings.Join(subscribers, "")))
	return w
}

func subscriber(name string, s *sdtest.Subscriber, keys ...string) string {
	return fmt.Sprintf("  %s: {url: %q, collections: [things], %s}\n", name, s.URL, strings.Join(keys, ", "))
}

func send(method, address, mediaType, body string) (status int, answer string, err error) {
	req, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	req.Header.Set("Content-Type", mediaType)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = resp.Body.Close() }()
	content, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(content), err
}

func (w *world) mustSend(method, path, mediaType, body string) {
	w.t.Helper()
	if status, answer, err := send(method, w.Public+path, mediaType, body); status != http.StatusOK {
		w.t.Fatalf("%s %s gave %d (%v): %s", method, path, status, err, answer)
	}
}

// feedOf gives one resource a value, or deletes it for "".
func feedOf(resource, value string) string {
	content := string(sdtest.Fragment(resource, value))
	if value == "" {
		content = `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/>`
	}
	return `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:s="http://www.egovpt.org/sdshare"><entry><id>urn:entry</id><s:TopicSI>` + resource +
		`</s:TopicSI><content type="application/rdf+xml">` + content + `</content></entry></feed>`
}

func (w *world) push(resource, value string) {
	w.t.Helper()
	w.mustSend(http.MethodPost, "/push/things", "application/atom+xml", feedOf(resource, value))
}

// pushTriples replaces a resource by resource push.
func (w *world) pushTriples(resource, triples string) {
	w.t.Helper()
	w.mustSend(http.MethodPost, "/push/things?resource="+url.QueryEscape(resource), "text/plain", triples)
}

func (w *world) awaitUpToDate() *world {
	w.t.Helper()
	w.Await("everyone to be up to date", func(s rig.Status) bool { return s.UpToDate })
	return w
}

// awaitDelivered waits until a subscriber has been sent all that things has.
func (w *world) awaitDelivered(name string) {
	w.t.Helper()
	w.Await("the delivery to "+name, func(s rig.Status) bool {
		d := s.Delivery(name, "things")
		return d.State == "current" && d.Checkpoint >= s.Collection("things").Log.Last
	})
}

func (w *world) awaitState(s *sdtest.Subscriber, want map[string]string) {
	w.t.Helper()
	sdtest.Converge(w.t, func() map[string]string { return want }, s.State)
}

// sdgate runs a command against the gateway, requires an exit code, and returns the output.
func (w *world) sdgate(code int, args ...string) string {
	w.t.Helper()
	return wantExit(w.t, w.Command(append(args, "--admin", w.Admin)...), code)
}

func wantExit(t *testing.T, p *rig.Process, code int) string {
	t.Helper()
	if got := p.Wait(); got != code {
		t.Fatalf("exit code %d, want %d:\n%.4000s", got, code, p.Output())
	}
	return p.Output()
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%.4000s", part, got)
		}
	}
}

type report struct {
	Collections []gateway.Verified
	Findings    []verify.Finding
}

// verify runs the command, and requires an exit code and findings: the kind of each, by resource.
func (w *world) verify(code int, want map[string]verify.Kind, args ...string) (r report) {
	w.t.Helper()
	sdtest.Must(w.t, json.Unmarshal([]byte(w.sdgate(code, append([]string{"verify", "--json"}, args...)...)), &r))
	r.expect(w.t, want)
	return r
}

func (r report) expect(t *testing.T, want map[string]verify.Kind) {
	t.Helper()
	got := map[string]verify.Kind{}
	for _, f := range r.Findings {
		got[f.Resource] = f.Kind
	}
	if !maps.Equal(got, want) || len(r.Findings) != len(want) {
		t.Errorf("found %d: %.3000s\nwant %d: %.3000s", len(r.Findings), fmt.Sprint(r.Findings), len(want), fmt.Sprint(want))
	}
}

// export writes what a subscriber holds to a file, and returns the arguments that verify search by it.
func (w *world) export(state map[string]string) []string {
	var triples strings.Builder
	for _, resource := range slices.Sorted(maps.Keys(state)) {
		fmt.Fprintf(&triples, "<%s> <http://www.w3.org/1999/02/22-rdf-syntax-ns#value> %q .\n", resource, state[resource])
	}
	w.WriteFile("export.nt", triples.String())
	return []string{"search", "--dump", "export.nt", "--exported", "0s"}
}

func rejecting(resource string) func(sdtest.Batch) sdtest.Response {
	return func(b sdtest.Batch) (r sdtest.Response) {
		if slices.ContainsFunc(b.Entries, func(e sdtest.Entry) bool { return e.Resource == resource }) {
			r = sdtest.Response{Status: http.StatusUnprocessableEntity, Body: "not this one"}
		}
		return r
	}
}

func unavailable(sdtest.Batch) sdtest.Response {
	return sdtest.Response{Status: http.StatusServiceUnavailable}
}

// park has search reject a new resource until it is parked.
func (w *world) park(resource string) {
	w.t.Helper()
	w.search.Respond(rejecting(resource))
	w.push(resource, "unwelcome")
	w.Await("a rejection", func(s rig.Status) bool { return s.Delivery("search", "things").SuspectCount > 0 })
	w.push("urn:neighbour", "welcome")
	w.Await("a parked resource", func(s rig.Status) bool { return s.Delivery("search", "things").ParkedCount == 1 })
}

package formats

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

type jsonChange struct {
	ID, Resource string
	Updated      time.Time
	Deleted      bool
	Data         json.RawMessage
}

func changesIn(t *testing.T, requests ...recorded) (changes []jsonChange) {
	t.Helper()
	for _, r := range requests {
		var body struct {
			Collection string
			Changes    []jsonChange
		}
		decoder := json.NewDecoder(bytes.NewReader(r.Body))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&body); err != nil || body.Collection != "things" || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("a request of %s is not as it should be (%v): %s", r.Header.Get("Content-Type"), err, r.Body)
		}
		changes = append(changes, body.Changes...)
	}
	return changes
}

func TestJSONIsBatchedSignedAndCompressed(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	g := rig.Run(t, received+subscriber("search", r.URL, "format: json", "context: {'@vocab': 'urn:v:'}", "gzip: true", "signingKeys: "+newKey, "paused: true"))
	push(t, g, `<urn:m:7> <urn:v:reading> "42"^^<http://www.w3.org/2001/XMLSchema#integer> .`, "urn:m:7")
	push(t, g, `<urn:m:8> <urn:v:reading> "1" .`, "urn:m:8")
	push(t, g, "", "urn:m:8")
	g.Edit("paused: true", "paused: false")

	request := r.await(t, 1)[0]
	unzipped, err := gzip.NewReader(bytes.NewReader(request.Body))
	sdtest.Must(t, err)
	request.Body, err = io.ReadAll(unzipped)
	sdtest.Must(t, err)
	verifier, err := webhooks.NewWebhook(newKey)
	sdtest.Must(t, err)
	sdtest.Must(t, verifier.Verify(request.Body, request.Header))

	var got []string
	for _, c := range changesIn(t, request) {
		got = append(got, fmt.Sprintf("%s %t %s", c.Resource, c.Deleted, c.Data))
		if !strings.HasPrefix(c.ID, "urn:sdgate:") || time.Since(c.Updated).Abs() > time.Hour {
			t.Errorf("a change has the id %q and the time %s", c.ID, c.Updated)
		}
	}
	sdtest.Expect(t, "the changes", got, []string{`urn:m:7 false {"@context":{"@vocab":"urn:v:"},"@id":"urn:m:7","reading":42}`, "urn:m:8 true "})
}

func TestJSONParksWhatIsNamedOrCannotBeCarried(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part of it fails the test
		for _, c := range changesIn(t, recorded{Header: r.Header, Body: body}) {
			if c.Resource == sdtest.Resource(3) {
				http.Error(w, c.ID, http.StatusInternalServerError)
			}
		}
	}))
	t.Cleanup(server.Close)
	source := sdtest.NewSource(t, sdtest.SourceOptions{})
	source.PutRaw("urn:picture", "image/png", []byte("not RDF"))
	for n := range 10 {
		source.Put(sdtest.Resource(n), "x")
	}
	g := rig.Run(t, polled(source)+subscriber("search", server.URL, "format: json"))
	// It is parked only once something after it has been accepted, and it may have been fetched last.
	g.Await("both to be turned down", func(s rig.Status) bool {
		d := s.Delivery("search", "things")
		return d.SuspectCount+d.ParkedCount == 2
	})
	source.Put(sdtest.Resource(10), "x")
	parked := awaitSettled(g, "search", 12)
	sdtest.Expect(t, "the number parked", len(parked), 2)
	expectText(t, "one reason", parked[sdtest.Resource(3)], "500")
	expectText(t, "the other", parked["urn:picture"], "format json cannot carry it: its fragment is image/png")
}

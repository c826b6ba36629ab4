package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdtest"
)

const atomType, xtmType = "application/atom+xml", "application/x-tm+xml; version=1.0"

type response struct {
	contentType string
	body        []byte
}

// recording returns a real server's responses, by request.
func recording(t *testing.T, name string) map[string]response {
	responses := map[string]response{}
	_, index, _ := strings.Cut(string(corpus.Read(t, "recorded/"+name+"/index.tsv")), "\n")
	for line := range strings.Lines(index) {
		row := strings.Split(strings.TrimSpace(line), "\t")
		responses[row[0]] = response{row[1], corpus.Read(t, "recorded/"+name+"/"+row[2])}
	}
	return responses
}

// replay serves responses whatever the since, and returns its URL. Any other request fails the test.
func replay(t *testing.T, responses map[string]response) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _, _ := strings.Cut(r.RequestURI, "since=")
		answer, ok := responses[strings.TrimRight(request, "?&")]
		if !ok {
			t.Errorf("there is no response to %s", r.RequestURI)
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", answer.contentType)
		// Some feeds link to the server that they were taken from.
		_, _ = w.Write(bytes.ReplaceAll(answer.body, []byte("//localhost:8080"), []byte("//"+r.Host)))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// relay polls a source to its end, and returns the last entry pushed for each resource.
func relay(t *testing.T, url string, keys ...string) (map[string]sdtest.Entry, *sdtest.Subscriber, rig.Status) {
	search := sdtest.NewSubscriber(t)
	g := rig.Run(t, things(url, keys...)+subscriber("search", search.URL))
	awaitIdle(g)
	status := g.Await("everything to be delivered", func(s rig.Status) bool {
		return s.Delivery("search", "things").Delivered >= s.Collection("things").Logged
	})
	g.Stop()
	entries := map[string]sdtest.Entry{}
	for _, e := range search.Entries() {
		entries[e.Resource] = e
	}
	return entries, search, status
}

func TestOntopiaRecordingGivesTheUpdateAndTheDeletion(t *testing.T) {
	t.Parallel()
	url := replay(t, recording(t, "ontopia-2011"))
	entries, search, status := relay(t, url+"/collection.jsp?topicmap=b.xtm", "snapshot: never")

	updated, deleted := entries["http://e.example/1"], entries["http://e.example/2"]
	if len(search.Entries()) != 2 || updated.Deleted || !deleted.Deleted {
		t.Fatalf("want an update and a deletion, got %+v", search.Entries())
	}
	wantText(t, "the update", string(updated.Content), "<baseNameString>Blåbær &amp; 日本</baseNameString>", `xlink:href="http://p.example/#t1"`)
	wantText(t, "the deletion", string(deleted.Content), `<subjectIndicatorRef xlink:href="http://e.example/2"`)
	if got := status.Collection("things").Unidentified; got != 2 {
		t.Errorf("the status counts %d entries with no identity, want 2", got)
	}
	if got := search.Batches()[0].Prefix; got != "http://b.example/" {
		t.Errorf("the prefix is %q, want the source's own", got)
	}
	wantValidAtom(t, search)
}

func TestPythonRecordingGivesEveryStatement(t *testing.T) {
	t.Parallel()
	responses := recording(t, "python-2012")
	entries, search, _ := relay(t, replay(t, responses)+"/")

	if len(entries) != 3 {
		t.Fatalf("got %d resources, want 3", len(entries))
	}
	for resource, e := range entries {
		if diff := cmp.Diff(statements(t, responses["/fragment/customers/"+resource].body), statements(t, e.Content)); diff != "" {
			t.Errorf("%s (-served +pushed):\n%s", resource, diff)
		}
	}
	wantValidAtom(t, search)
}

func TestPagedCollectionGivesBothPagesInXTM(t *testing.T) {
	t.Parallel()
	const topicMap = `<topicMap xmlns="http://www.topicmaps.org/xtm/1.0/" xmlns:xlink="http://www.w3.org/1999/xlink">`
	responses := map[string]response{
		"/fragment.jsp?topicmap=beer.xtm&topic=4518&syntax=xtm": {xtmType, []byte(topicMap + `<topic id="id4518">` +
			`<subjectIdentity><subjectIndicatorRef xlink:href="http://example.org/8"/></subjectIdentity>` +
			`<baseName><baseNameString>Stout</baseNameString></baseName></topic></topicMap>`)},
		"/fragment.jsp?topicmap=beer.xtm&topic=4519&syntax=xtm": {xtmType, []byte(topicMap + `</topicMap>`)},
	}
	for _, name := range []string{"collection-paged.xml", "fragment-paged.xml", "fragment-paged-2.xml"} {
		responses["/"+name] = response{atomType, corpus.Read(t, "feeds/"+name)}
	}
	entries, search, _ := relay(t, replay(t, responses)+"/collection-paged.xml", "snapshot: never")

	if len(search.Entries()) != 2 || !entries["http://example.org/9"].Deleted {
		t.Errorf("want an update from the first page and a deletion from the second, got %+v", search.Entries())
	}
	wantText(t, "the update", string(entries["http://example.org/8"].Content), "<baseNameString>Stout</baseNameString>")
	wantValidAtom(t, search)
}

func TestEveryKindOfFragmentIsPushedAsValidAtom(t *testing.T) {
	t.Parallel()
	source := sourceOf(t, 1)
	source.Delete("http://example.org/gone")
	for i, fragment := range []response{
		{"text/plain", []byte("<http://example.org/kind/0> <http://example.org/p> \"a < b\" .\r\n")},
		{"text/turtle", []byte(`<http://example.org/kind/1> <http://example.org/p> "]]>" .`)},
		{"application/xml", []byte(`<note xmlns="urn:example:notes">æ</note>`)},
		{"application/json", []byte(`{"a": "<b>"}`)},
		{"image/png", []byte("\x89PNG\r\n\x1a\n\x00")},
		{"application/octet-stream", nil},
	} {
		source.PutRaw(fmt.Sprint("http://example.org/kind/", i), fragment.contentType, fragment.body)
	}
	entries, search, _ := relay(t, source.URL)

	if diff := sdtest.Diff(source.State(), search.State()); diff != "" || len(entries) != 8 {
		t.Errorf("got %d resources, want 8 that are as the source has them:\n%s", len(entries), diff)
	}
	wantValidAtom(t, search)
}

// statements has rapper read RDF/XML.
func statements(t *testing.T, document []byte) []string {
	t.Helper()
	cmd := exec.Command(corpus.Tool(t, "rapper"), "-q", "-i", "rdfxml", "-", "http://example.org/base")
	cmd.Stdin = bytes.NewReader(document)
	out, err := cmd.CombinedOutput()
	if err != nil || len(out) == 0 {
		t.Fatalf("rapper finds no statement (%v): %s\n%s", err, out, document)
	}
	return slices.Sorted(strings.Lines(string(out)))
}

// wantValidAtom has jing check all that a subscriber was sent.
func wantValidAtom(t *testing.T, s *sdtest.Subscriber) {
	t.Run("jing", func(t *testing.T) {
		args, dir := []string{corpus.File(t, "atom.rng")}, t.TempDir()
		for i, batch := range s.Batches() {
			if got := batch.Request.Header.Get("Content-Type"); got != atomType+"; charset=utf-8" {
				t.Errorf("Content-Type is %q", got)
			}
			args = append(args, filepath.Join(dir, fmt.Sprint(i, ".atom")))
			if err := os.WriteFile(args[i+1], batch.Body, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if out, err := exec.Command(corpus.Tool(t, "jing"), args...).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	})
}

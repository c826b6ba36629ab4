package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/poller"
)

// offerSnapshot makes a document the source's snapshot.
func offerSnapshot(source *sdtest.Source, mediaType string, document []byte) {
	source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		switch r.Kind {
		case sdtest.SnapshotsFeed:
			_, _ = fmt.Fprintf(w, `<feed xmlns="http://www.w3.org/2005/Atom"><entry><updated>%s</updated><link type=%q href=%q/></entry></feed>`,
				source.Now().Format("2006-01-02T15:04:05Z"), mediaType, sdtest.SnapshotData)
		case sdtest.SnapshotData:
			_, _ = w.Write(document)
		default:
			return false
		}
		return true
	})
}

// awaitDelivered waits until search has been sent all that a snapshot gave.
func awaitDelivered(g *rig.Gateway, resources int) rig.Status {
	return g.Await("the snapshot to be delivered", func(s rig.Status) bool {
		c := s.Collection("things")
		return c.LastResync != nil && c.Resources == resources && c.LastResync.Resources == resources &&
			s.Delivery("search", "things").Delivered >= c.Logged
	})
}

// held has rapper read all the RDF/XML that a subscriber holds, as one document.
func held(t *testing.T, s *sdtest.Subscriber) []string {
	document := `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">`
	for n, fragment := range slices.Collect(maps.Values(s.State())) {
		descriptions := fragment[strings.Index(fragment, ">")+1 : strings.LastIndex(fragment, "<")]
		document += strings.ReplaceAll(descriptions, `rdf:nodeID="`, fmt.Sprintf(`rdf:nodeID="f%d`, n))
	}
	return statements(t, []byte(document+"</rdf:RDF>"))
}

var blankNode = regexp.MustCompile(`_:\w+`)

// wantStatements compares a subscriber with a document. A blank node goes by what is said of it.
func wantStatements(t *testing.T, s *sdtest.Subscriber, document []byte, count int) {
	t.Helper()
	unlabelled := func(lines []string) (out []string) {
		said := map[string][]string{}
		for _, line := range lines {
			subject, rest, _ := strings.Cut(line, " ")
			said[subject] = append(said[subject], blankNode.ReplaceAllString(rest, "[]"))
		}
		for _, line := range lines {
			out = append(out, blankNode.ReplaceAllStringFunc(line, func(label string) string { return fmt.Sprint(said[label]) }))
		}
		return slices.Sorted(slices.Values(out))
	}
	want, got := unlabelled(slices.Compact(statements(t, document))), unlabelled(held(t, s))
	if !slices.Equal(want, got) || len(got) != count {
		t.Errorf("the subscriber holds %d statements, want %d (-served +held):\n%.4000s", len(got), count, cmp.Diff(want, got))
	}
}

func TestSchemaOrgIsLoadedAndThenResyncedToItsNextRelease(t *testing.T) {
	// Not parallel: it keeps the cores busy, and would starve the others or be starved.
	older, newer := corpus.Read(t, "rdf/schemaorg-28.1.rdf"), corpus.Read(t, "rdf/schemaorg-29.0.rdf")
	source, search := sourceOf(t, 0), sdtest.NewSubscriber(t)
	offerSnapshot(source, sdtest.RDFXML, older)
	g := rig.Run(t, things(source.URL, "resync: 1h")+subscriber("search", search.URL))
	awaitDelivered(g, 2887)
	before := search.State()
	if len(before) != 2887 || len(search.Entries()) != 2887 {
		t.Fatalf("got %d resources in %d entries, want 2887", len(before), len(search.Entries()))
	}
	wantStatements(t, search, older, 16_776)

	offerSnapshot(source, sdtest.RDFXML, newer)
	g.Edit("resync: 1h", "resync: 1s")
	awaitDelivered(g, 2939)
	g.Await("a resync that finds nothing", func(s rig.Status) bool {
		last := s.Collection("things").LastResync
		return last != nil && last.Changed+last.Deleted == 0 && len(search.State()) == 2939
	})
	g.Stop()
	got := map[string]int{}
	for _, e := range search.Entries()[2887:] {
		if _, known := before[e.Resource]; e.Deleted {
			got["deleted"]++
		} else if known {
			got["changed"]++
		} else {
			got["new"]++
		}
	}
	if want := map[string]int{"new": 56, "changed": 47, "deleted": 4}; !maps.Equal(got, want) {
		t.Errorf("the resync pushed %v, want %v", got, want)
	}
	wantStatements(t, search, newer, 17_199)
}

func TestFragmentsOfDCATHoldWhatRapperReads(t *testing.T) {
	t.Parallel()
	document, source := corpus.Read(t, "rdf/dcat3.rdf"), sourceOf(t, 0)
	offerSnapshot(source, sdtest.RDFXML, document)
	_, search, _ := relay(t, source.URL)
	wantStatements(t, search, document, 1695)
}

func TestALoadSurvivesBeingKilledAndLeavesNoFile(t *testing.T) {
	// Not parallel: it keeps the cores busy, and would starve the others or be starved.
	const resources = 3000
	var document bytes.Buffer
	if err := sdtest.WriteLargeSnapshot(&document, resources); err != nil {
		t.Fatal(err)
	}
	source, search := sdtest.NewSource(t, sdtest.SourceOptions{Snapshot: true}), sdtest.NewSubscriber(t)
	source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		if r.Kind == sdtest.SnapshotData {
			_, _ = w.Write(document.Bytes()[:document.Len()/2])
			<-r.Context().Done()
		}
		return r.Kind == sdtest.SnapshotData
	})
	g := rig.New(t, things(source.URL)+subscriber("search", search.URL), "SDGATE_LEASE_TTL=3s")
	killWhen := func(what string, done func(poller.Status) bool) {
		g.Start()
		g.Await(what, func(s rig.Status) bool { return done(s.Collection("things").Status) })
		g.Kill()
		files, err := os.ReadDir(filepath.Join(g.Dir, "sdgate-data"))
		if err != nil || slices.ContainsFunc(files, func(f os.DirEntry) bool { return strings.HasPrefix(f.Name(), "scratch") }) {
			t.Errorf("killed at %s, it leaves %v (%v)", what, files, err)
		}
	}
	killWhen("the download", func(s poller.Status) bool { return s.Snapshot.Phase == poller.Downloading })
	offerSnapshot(source, sdtest.RDFXML, document.Bytes())
	killWhen("the first batch", func(s poller.Status) bool { return s.Logged > 0 })

	g.Start()
	sdtest.Eventually(t, "every resource", func() bool { return len(search.State()) == resources })
}

func TestStartNowWaitsForTheFirstLoad(t *testing.T) {
	t.Parallel()
	source := sdtest.NewSource(t, sdtest.SourceOptions{Snapshot: true})
	fill(source, 20, "first")
	source.Forget(source.Now())
	var built atomic.Bool
	source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		building := r.Kind == sdtest.SnapshotData && !built.Load()
		if building {
			w.WriteHeader(http.StatusAccepted)
		}
		return building
	})
	search, late := sdtest.NewSubscriber(t), sdtest.NewSubscriber(t)
	g := rig.Run(t, things(source.URL)+subscriber("search", search.URL)+subscriber("late", late.URL, "start: now"))
	g.Await("the wait for the snapshot", func(s rig.Status) bool {
		return s.Collection("things").Snapshot.Phase == poller.Building && s.Delivery("late", "things").Replica != ""
	})
	built.Store(true)
	converge(t, source, search)
	awaitIdle(g)
	wantOnlyNews(t, source, map[*sdtest.Subscriber]int{search: 20, late: 0})
}

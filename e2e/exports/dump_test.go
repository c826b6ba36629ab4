package exports

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/poller"
)

func TestANewReleaseOfAVocabularySendsOnlyItsDifference(t *testing.T) {
	t.Parallel()
	s := newSite(t, "schemaorg.rdf.gz", packed(string(corpus.Read(t, "rdf/schemaorg-28.1.rdf"))))
	g := rig.Run(t, configOf(t, s.dump()))
	awaitLogged(g, 2887)
	s.offer(packed(string(corpus.Read(t, "rdf/schemaorg-29.0.rdf"))))
	awaitLogged(g, 2887+107)
	s.awaitLooks(t, 2)
	awaitLogged(g, 2887+107)
}

func TestEachSyntaxIsToldByItsTypeNameOrContent(t *testing.T) {
	t.Parallel()
	const triple = "<urn:a> <urn:e:p> <urn:b> .\n"
	cases := [][3]string{ // a name, a type and the content
		{"a", "text/plain", triple},
		{"a", "text/plain", "@prefix e: <urn:e:> .\n<urn:a> e:p [] ."},
		{"a.ttl", "text/plain", "<urn:a> a <urn:b> ."},
		{"a.NQ.gz", "application/gzip", packed("<urn:a> <urn:e:p> <urn:b> <urn:g> .\n")},
		{"a.rdf", "application/trig", "<urn:g> { " + triple + " }"},
		{"a", "application/octet-stream", string(sdtest.Fragment("urn:a", "v"))},
		{"a", "text/xml", `<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.0"><topic id="t"><name><value>v</value></name></topic></topicMap>`},
	}
	config := "collections:\n"
	for i, c := range cases {
		s := newSite(t, c[0], "")
		s.answer(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c[1])
			_, _ = io.WriteString(w, c[2])
		})
		config += fmt.Sprintf("  c%d: {%s}\n", i, s.dump())
	}
	rig.Run(t, config).Await("a resource in each", func(s rig.Status) bool {
		return s.Healthy && !slices.ContainsFunc(s.Collections, func(c gateway.CollectionStatus) bool { return c.Resources != 1 })
	})
}

func TestAnUnchangedDumpIsNotComparedAndAValidatorIsNotTrustedForEver(t *testing.T) {
	t.Parallel()
	s := newSite(t, "m.csv", "")
	var whole atomic.Int64
	offer := func(content string) {
		s.answer(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", `"constant"`)
			if r.Header.Get("If-None-Match") == "" {
				whole.Add(1)
			}
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
		})
	}
	offer(rows(0, 5, "a"))
	g := rig.Run(t, configOf(t, s.dump(), asTable))
	first := awaitLogged(g, 5).LastResync.Finished
	g.Restart()
	s.awaitLooks(t, 14)
	if c := g.Status().Collection("things"); !c.LastResync.Finished.Equal(first) || 4*whole.Load() > s.requests.Load() {
		t.Errorf("%d of %d requests had no condition, and the status is %+v", whole.Load(), s.requests.Load(), c.LastResync)
	}
	offer(rows(0, 6, "a"))
	awaitLogged(g, 1)

	operate(t, g, "resync", "things")
	g.Await("a comparison", func(s rig.Status) bool {
		last := s.Collection("things").LastResync
		return last.Resources == 6 && last.Changed == 0
	})
	g.Edit("urn:v:", "urn:other:")
	g.Await("the new settings", func(s rig.Status) bool {
		c := s.Collection("things")
		return c.LastResync != nil && c.LastResync.Changed == 6
	})
}

func TestAnUnsoundDumpChangesNothingAndShowsInTheStatus(t *testing.T) {
	t.Parallel()
	sound, changed := rows(0, 20, "a"), rows(0, 20, "b")
	s := newSite(t, "m.csv", sound)
	g := rig.Run(t, configOf(t, s.dump(), asTable))
	awaitLogged(g, 20)
	expect := func(text string) {
		t.Helper()
		awaitProblem(g, text)
		s.offer(sound)
		awaitLogged(g, 20)
	}
	for content, text := range map[string]string{
		"":                                       "empty",
		rows(0, 0, ""):                           "is empty, and would delete 20",
		"<!DOCTYPE html><p>Please log in":        "HTML page",
		rows(0, 17, "b"):                         "would delete 3 of 20",
		packed(changed)[:len(packed(changed))-9]: "cut off",
		strings.TrimSuffix(rows(0, 19, "b"), "\n"): "no line break",
		strings.TrimSuffix(changed, "\n"):          "no line break",
		strings.Replace(changed, "day", "date", 1): `no column "day"`,
	} {
		s.offer(content)
		expect(text)
	}
	s.answer(http.NotFound)
	expect("404")
	s.answer(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "9999")
		_, _ = io.WriteString(w, rows(0, 19, "b"))
	})
	expect("cut off")
}

func TestAStoppedDumpIsAppliedOnceItIsConfirmedAndThatCountsOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, "m.csv", rows(0, 11, "a"))
	g := rig.Run(t, configOf(t, s.dump(), asTable))
	awaitLogged(g, 11)
	s.offer(rows(2, 11, "a")) // a tenth, rounded up
	awaitLogged(g, 13)

	s.offer(rows(5, 11, "a"))
	awaitProblem(g, "sdgate resync things --confirm")
	if _, metrics := g.Get("/metrics"); !strings.Contains(metrics, `sdgate_collection_stopped{collection="things"} 1`) {
		t.Error("no metric shows it")
	}
	g.Restart()
	awaitProblem(g, "would delete 3 of 9")
	operate(t, g, "resync", "things", "--confirm")
	awaitLogged(g, 3)

	s.offer(rows(8, 11, "a"))
	awaitProblem(g, "would delete 3 of 6")
	g.Edit("interval: 50ms", "interval: 1h")
	g.Await("the new worker's look", func(s rig.Status) bool { c := s.Collection("things"); return c.Logged == 0 && !c.LastPoll.IsZero() })
	s.offer(rows(10, 11, "a"))
	operate(t, g, "resync", "things", "--confirm")
	awaitProblem(g, "would now delete 5 of 6")
	s.offer(rows(8, 11, "a"))
	g.Edit("serve:", "maxDelete: 50%, serve:")
	g.Await("the deletions", func(s rig.Status) bool { return s.Healthy && s.Collection("things").Resources == 3 })
}

func TestABadRowKeepsItsLoggedState(t *testing.T) {
	t.Parallel()
	s := newSite(t, "m.csv", "id,value,day\n1,a,\n2,a,\n3,a,\n")
	g := rig.Run(t, configOf(t, s.dump(), asTable, "maxDelete: 100%"))
	awaitLogged(g, 3)
	state := func(values ...string) (lines []string) {
		for n, value := range values {
			lines = append(lines, fmt.Sprintf("<urn:m:%d> <urn:v:value> %q .\n", n+1, value))
		}
		return lines
	}
	s.offer("id,value,day\n1,b,\n2,b,01/02/2024\n2,c,\n3,b,\n")
	awaitProblem(g, `urn:m:2: row 3, column "day": "01/02/2024" is ambiguous`)
	sdtest.Expect(t, "the state", held(t, g), state("b", "a", "b"))

	s.offer("id,value,day\n1,c,\n2,c,\n,c,\n")
	awaitProblem(g, `row 4: its column "id" is empty`)
	sdtest.Expect(t, "the state with a row that may be anyone's", held(t, g), state("c", "c", "b"))
	s.offer("id,value,day\n1,d,\n2;d;\n3,d,\n")
	awaitProblem(g, "row 3: it has 1 cells")
	sdtest.Expect(t, "the state with a row whose key has run on", held(t, g), state("d", "c", "d"))
}

func TestAFileIsNotReadWhileItIsWritten(t *testing.T) {
	t.Parallel()
	g := rig.Run(t, configOf(t, "dump: {file: in.csv, interval: 50ms}", asTable, "maxDelete: 100%"))
	awaitProblem(g, "in.csv")
	path := filepath.Join(g.Dir, "in.csv")
	sdtest.Must(t, os.WriteFile(path, []byte(rows(0, 30, "a")), 0o600))
	awaitLogged(g, 30)

	// One writer closes the file after each row, and the next holds it open through a long pause.
	lines := slices.Collect(strings.Lines(rows(0, 31, "a")))
	for n := range lines {
		sdtest.Must(t, os.WriteFile(path, []byte(strings.Join(lines[:n+1], "")), 0o600))
		time.Sleep(100 * time.Millisecond)
	}
	awaitLogged(g, 31)
	if runtime.GOOS != "linux" {
		return
	}
	file, err := os.Create(path)
	sdtest.Must(t, err)
	_, err = file.WriteString(rows(0, 5, "a"))
	sdtest.Must(t, err)
	time.Sleep(3 * time.Second)
	sdtest.Expect(t, "the phase", g.Status().Collection("things").Snapshot.Phase, poller.Building)
	_, err = file.WriteString(strings.TrimPrefix(rows(5, 32, "a"), rows(0, 0, "")))
	sdtest.Must(t, errors.Join(err, file.Close()))
	awaitLogged(g, 32)
}

func TestALostLogIsFilledAgainFromAnUnchangedDump(t *testing.T) {
	t.Parallel()
	s, nats := newSite(t, "m.csv", rows(0, 5, "a")), sdtest.StartNATS(t)
	g := rig.Run(t, configOf(t, s.dump(), asTable), "SDGATE_NATS_URL="+nats.URL)
	awaitLogged(g, 5)
	conn, _ := sdtest.Connect(t, bridge.Options{URL: nats.URL})
	sdtest.Must(t, conn.JetStream().DeleteStream(t.Context(), "sdgate-log-things"))
	sdtest.Expect(t, "the warning", awaitLogged(g, 10).Warning, "")
	sdtest.Expect(t, "the statements", len(held(t, g)), 5)
}

package formats

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/e2e/triplestore"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/internal/sparql"
)

var (
	updateURL = flag.String("update-url", "", "the update endpoint of an empty triple store, to test as well")
	queryURL  = flag.String("query-url", "", "its query endpoint")
)

type store struct{ *triplestore.Store }

// eachStore runs a test on a new store of each make, which stops with the test.
func eachStore(t *testing.T, test func(*testing.T, store)) {
	for _, kind := range []triplestore.Kind{triplestore.Virtuoso, triplestore.Oxigraph} {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			corpus.Tool(t, kind.Program)
			s, stop, err := kind.Start(t.Context(), t.TempDir())
			sdtest.Must(t, err)
			t.Cleanup(stop)
			test(t, store{s})
		})
	}
	if *updateURL != "" {
		t.Run("Given", func(t *testing.T) { test(t, store{&triplestore.Store{UpdateURL: *updateURL, QueryURL: *queryURL}}) })
	}
}

// subscriber is a line of a configuration: this store, under a name. A busy machine is no reason to time out.
func (s store) subscriber(name, graph string, keys ...string) string {
	return fmt.Sprintf("  %s: {%s, collections: [things], graph: %q, timeout: 5m, %s}\n", name, s.Keys(), graph, strings.Join(keys, ", "))
}

// count returns how often a pattern matches in a graph.
func (s store) count(t *testing.T, graph, pattern string) int {
	t.Helper()
	rows, err := s.Select(t.Context(), fmt.Sprintf("SELECT (COUNT(*) AS ?n) { GRAPH <%s> { %s } }", graph, pattern))
	sdtest.Must(t, err)
	n, err := strconv.Atoi(rows[0]["n"].Value)
	sdtest.Must(t, err)
	return n
}

// expectEmpty looks at a graph, and at what is kept of it.
func (s store) expectEmpty(t *testing.T, graph string) {
	t.Helper()
	s.expect(t, graph, "")
	s.expect(t, sparql.AnchorsOf(graph), "")
}

// expectEqualToLog compares a graph with the gateway's snapshot of things.
func (s store) expectEqualToLog(t *testing.T, graph string, g *rig.Gateway) {
	t.Helper()
	resp, err := http.Get(g.Public + "/sdshare/things/snapshot?syntax=ntriples")
	sdtest.Must(t, err)
	defer func() { _ = resp.Body.Close() }()
	snapshot, err := io.ReadAll(resp.Body)
	sdtest.Must(t, err)
	s.expect(t, graph, string(snapshot))
}

// expect compares a graph with a document in Turtle, whatever the labels of blank nodes.
func (s store) expect(t *testing.T, graph, turtle string) {
	t.Helper()
	got, err := s.Statements(t.Context(), graph)
	sdtest.Must(t, err)
	want := parse(t, turtle)
	for _, statements := range [][]rdf.Statement{got, want} {
		for i := range statements { // stores keep a count as a plain integer
			statements[i].Object.Datatype = strings.Replace(statements[i].Object.Datatype, "#nonNegativeInteger", "#integer", 1)
		}
	}
	if rdf.Digest(got) == rdf.Digest(want) {
		return
	}
	gotLines, wantLines := unlabelled(got), unlabelled(want)
	t.Errorf("%s has %d statements, want %d.\nOnly there: %.2000s\nMissing: %.2000s", graph, len(got), len(want), without(gotLines, wantLines), without(wantLines, gotLines))
}

func parse(t *testing.T, turtle string) (statements []rdf.Statement) {
	t.Helper()
	p := &rdf.Parser{Emit: func(s rdf.Statement) error { statements = append(statements, s); return nil }}
	sdtest.Must(t, sdshare.ReadRDF(p, sdshare.Turtle, strings.NewReader(turtle)))
	return statements
}

func unlabelled(statements []rdf.Statement) (lines []string) {
	for _, s := range statements {
		lines = append(lines, string(rdf.AppendNTriples(nil, []rdf.Statement{s}, &rdf.Labels{Prefix: "b"})))
	}
	slices.Sort(lines)
	return lines
}

// without returns the lines that the others lack, as often as they do.
func without(lines, others []string) string {
	count := map[string]int{}
	for _, line := range others {
		count[line]++
	}
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { count[line]--; return count[line] >= 0 }), "")
}

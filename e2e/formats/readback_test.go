package formats

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// contexts has one of each kind that a subscriber may give.
var contexts = []string{
	`{}`,
	`{"@vocab": "http://example.org/", "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "xsd": "http://www.w3.org/2001/XMLSchema#"}`,
	`{"@version": 1.1, "@vocab": "https://schema.org/", "@base": "http://example.org/r/", "@language": "en", "id": "@id", "type": "@type", "eg": "http://example.org/",
	  "link": {"@id": "eg:p0", "@type": "@id"}, "count": {"@id": "eg:p0", "@type": "http://www.w3.org/2001/XMLSchema#integer"},
	  "items": {"@id": "eg:p1", "@container": "@list"}, "all": {"@id": "eg:p1", "@container": "@set"}, "plain": {"@id": "eg:p1", "@language": null},
	  "names": {"@id": "eg:p2", "@container": "@language"}, "term": {"@id": "eg:p2", "@type": "@vocab"},
	  "links": {"@id": "eg:p3", "@container": "@list", "@type": "@id"}}`,
}

func parseGraph(text string) (statements []rdf.Statement, err error) {
	p := rdf.Parser{Emit: func(s rdf.Statement) error { statements = append(statements, s); return nil }}
	err = p.NTriples(strings.NewReader(text))
	return statements, err
}

// readBack returns the statements that npm's jsonld finds in each document.
func readBack(t *testing.T, documents []json.RawMessage) (graphs []string) {
	t.Helper()
	input, err := json.Marshal(documents)
	sdtest.Must(t, err)
	node := exec.Command(corpus.Tool(t, "node"), "testdata/statements.js")
	node.Stdin, node.Stderr = bytes.NewReader(input), os.Stderr
	out, err := node.Output()
	sdtest.Must(t, err)
	sdtest.Must(t, json.Unmarshal(out, &graphs))
	return graphs
}

func isSameGraph(t *testing.T, got, want string) bool {
	t.Helper()
	a, err := parseGraph(got)
	sdtest.Must(t, err)
	b, err := parseGraph(want)
	sdtest.Must(t, err)
	return rdf.Digest(a) == rdf.Digest(b)
}

// sendAsJSON runs a subscriber for each context, and returns the changes that each was sent.
func sendAsJSON(t *testing.T, config string, resources int) (g *rig.Gateway, sent [][]jsonChange) {
	t.Helper()
	var recorders []*recorder
	for i, context := range contexts {
		recorders = append(recorders, newRecorder(t))
		config += subscriber(fmt.Sprint("s", i), recorders[i].URL, "format: json", "context: "+strings.Join(strings.Fields(context), " "))
	}
	g = rig.Run(t, config)
	for i, r := range recorders {
		sdtest.Expect(t, "what is parked", awaitSettled(g, fmt.Sprint("s", i), resources), map[string]string{})
		sent = append(sent, changesIn(t, r.await(t, 1)...))
		sdtest.Expect(t, "the number of changes", len(sent[i]), resources)
	}
	return g, sent
}

func dataOf(changes []jsonChange) (documents []json.RawMessage) {
	for _, c := range changes {
		documents = append(documents, c.Data)
	}
	return documents
}

// expectGraphs sends fragments as JSON, and compares what is read back with each one's N-Triples.
func expectGraphs(t *testing.T, source *sdtest.Source, want map[string]string) {
	t.Helper()
	_, sent := sendAsJSON(t, polled(source), len(want))
	for _, changes := range sent {
		for i, got := range readBack(t, dataOf(changes)) {
			if c := changes[i]; !isSameGraph(t, got, want[c.Resource]) {
				t.Errorf("%s was sent as\n%s\nwhich says\n%s\nwant\n%s", c.Resource, c.Data, got, want[c.Resource])
			}
		}
	}
}

func TestTheW3CCasesAreReadBackFromJSON(t *testing.T) {
	t.Parallel()
	source, want := sdtest.NewSource(t, sdtest.SourceOptions{}), map[string]string{}
	root := corpus.File(t, "w3c")
	sdtest.Must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		stem, isCase := strings.CutSuffix(name, ".nt")
		if err != nil || !isCase {
			return err
		}
		text := corpus.Read(t, "w3c/"+name)
		if statements, err := parseGraph(string(text)); err != nil || len(statements) == 0 {
			return nil // a negative case, or a deletion
		}
		want["urn:case:"+name] = string(text)
		source.PutRaw("urn:case:"+name, nTriples, text)
		// Any other RDF/XML would have to be served from the address of its suite.
		if xml, err := os.ReadFile(filepath.Join(root, stem+".rdf")); err == nil && !bytes.Contains(text, []byte("/rdf-tests/")) && bytes.Contains(xml, []byte("<rdf:RDF")) {
			want["urn:case:"+stem+".rdf"] = string(text)
			source.PutRaw("urn:case:"+stem+".rdf", sdtest.RDFXML, xml)
		}
		return nil
	}))
	if len(want) < 200 {
		t.Fatalf("there are only %d cases", len(want))
	}
	t.Log(len(want), "cases")
	expectGraphs(t, source, want)
}

func TestRandomGraphsAreReadBackFromJSON(t *testing.T) {
	t.Parallel()
	corpus.Tool(t, "node")
	const xsd = "^^<http://www.w3.org/2001/XMLSchema#"
	literals := []string{
		`"a"`, `""`, `"b"@en`, `"c"@nb-NO`, `"7"` + xsd + `integer>`, `"07"` + xsd + `integer>`, `"9007199254740993"` + xsd + `integer>`, `"7"` + xsd + `int>`,
		`"1.50"` + xsd + `decimal>`, `"true"` + xsd + `boolean>`, `"1"` + xsd + `boolean>`, `"-1.25E-3"` + xsd + `double>`, `"1.0E3"` + xsd + `double>`, `"1.0E-7"` + xsd + `double>`,
		"<http://example.org/r/other>", "<https://schema.org/Thing>", "<urn:x:y>", "<" + rdf.Namespace + "nil>",
	}
	source, want, random := sdtest.NewSource(t, sdtest.SourceOptions{}), map[string]string{}, rand.New(rand.NewPCG(19, 1))
	for n := range 300 {
		resource := fmt.Sprint("http://example.org/r/", n)
		var text strings.Builder
		nodes := []string{"<" + resource + ">", "<" + resource + ">", "_:a", "_:b", "_:c", "<http://example.org/r/other>"}
		object := func() string { return slices.Concat(nodes, literals)[random.IntN(len(nodes)+len(literals))] }
		for i := range 1 + random.IntN(8) {
			subject, property := nodes[random.IntN(len(nodes))], fmt.Sprintf("<http://example.org/p%d>", random.IntN(4))
			if random.IntN(8) == 0 {
				property = "<" + rdf.Type + ">"
			}
			last := object()
			if random.IntN(3) == 0 { // a list, whose cells may be shared, or whose end may be wrong
				cells := random.IntN(3) + n%100/99*60
				for cell := range cells {
					label := fmt.Sprintf("_:l%dx%d", i, cell)
					fmt.Fprintf(&text, "%s %s %s .\n%[3]s <%sfirst> %s .\n", subject, property, label, rdf.Namespace, object())
					subject, property = label, "<"+rdf.Namespace+"rest>"
					if random.IntN(6) == 0 {
						nodes = append(nodes, label)
					}
				}
				if random.IntN(4) > 0 {
					last = "<" + rdf.Namespace + "nil>"
				}
			}
			fmt.Fprintf(&text, "%s %s %s .\n", subject, property, last)
		}
		want[resource] = text.String()
		source.PutRaw(resource, nTriples, []byte(text.String()))
	}
	expectGraphs(t, source, want)
}

func TestSchemaOrgIsReadBackFromJSONAndFromTheSnapshot(t *testing.T) {
	t.Parallel()
	file := corpus.File(t, "rdf/schemaorg-29.0.rdf")
	want, err := exec.Command(corpus.Tool(t, "rapper"), "-q", "-o", "ntriples", file).Output()
	sdtest.Must(t, err)
	statements, err := parseGraph(string(want))
	sdtest.Must(t, err)
	config := fmt.Sprintf("collections:\n  things: {dump: {file: %q}, serve: {anonymous: true}}\nsubscribers:\n", file)
	g, sent := sendAsJSON(t, config, len(rdf.BySubject(statements)))
	for i, changes := range sent {
		if !isSameGraph(t, strings.Join(readBack(t, dataOf(changes)), ""), string(want)) {
			t.Errorf("with context %d, the graph differs", i)
		}
	}

	resp, err := http.Get(g.Public + "/sdshare/things/snapshot?syntax=jsonld")
	sdtest.Must(t, err)
	defer func() { _ = resp.Body.Close() }()
	snapshot, err := io.ReadAll(resp.Body)
	sdtest.Must(t, err)
	if !isSameGraph(t, readBack(t, []json.RawMessage{snapshot})[0], string(want)) {
		t.Error("the snapshot's graph differs")
	}
}

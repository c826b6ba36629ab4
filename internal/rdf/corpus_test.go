package rdf

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/corpus"
)

const suites = "https://w3c.github.io/rdf-tests/rdf/rdf11/"

// w3cCase is an entry of a manifest. Its files are named from the folder of all suites.
type w3cCase struct{ kind, action, result string }

func manifest(t *testing.T, suite string) (cases []w3cCase) {
	const mf = "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#"
	statements := mustParse(t, inTurtle, suites+suite+"/", string(corpus.Read(t, "w3c/"+suite+"/manifest.ttl")))
	values := map[[2]string]string{}
	for _, s := range statements {
		values[[2]string{s.Subject.Value, s.Predicate}] = strings.TrimPrefix(s.Object.Value, suites)
	}
	for _, s := range statements {
		if value := func(predicate string) string { return values[[2]string{s.Subject.Value, predicate}] }; s.Predicate == mf+"action" {
			cases = append(cases, w3cCase{value(Type), value(mf + "action"), value(mf + "result")})
		}
	}
	return cases
}

func TestW3CSuites(t *testing.T) {
	for _, suite := range []struct {
		name  string
		read  syntax
		cases int
	}{{"rdf-xml", inXML, 166}, {"rdf-n-triples", inNTriples, 70}} {
		cases := manifest(t, suite.name)
		if len(cases) != suite.cases {
			t.Errorf("%s has %d cases, want %d", suite.name, len(cases), suite.cases)
		}
		for _, c := range cases {
			t.Run(c.action, func(t *testing.T) {
				got, err := suite.read.parse(suites+c.action, string(corpus.Read(t, "w3c/"+c.action)))
				if invalid := strings.HasSuffix(c.kind, "NegativeSyntax"); invalid != (err != nil) {
					t.Fatalf("a case of %s gave the error %v", c.kind, err)
				}
				if c.result != "" {
					wantSameGraph(t, got, mustParse(t, inNTriples, "", string(corpus.Read(t, "w3c/"+c.result))))
				}
			})
		}
	}
}

// tryRapper converts a document, as far as rapper can.
func tryRapper(t *testing.T, from, to, document string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), corpus.Tool(t, "rapper"), "-q", "-w", "-f", "noNet", "-i", from, "-o", to, "-", testBase)
	cmd.Stdin = strings.NewReader(document)
	out, err := cmd.Output()
	return string(out), err
}

func readByRapper(t *testing.T, syntax, document string) []Statement {
	t.Helper()
	out, err := tryRapper(t, syntax, "ntriples", document)
	if err != nil {
		t.Fatalf("rapper reading %s: %v", syntax, err)
	}
	return mustParse(t, inNTriples, "", out)
}

func TestVocabulariesAreReadAndWrittenAsRapperReadsThem(t *testing.T) {
	for name, count := range map[string]int{"dcat3.rdf": 1703, "schemaorg-28.1.rdf": 16776, "schemaorg-29.0.rdf": 17199} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			document := string(corpus.Read(t, "rdf/"+name))
			got := mustParse(t, inXML, testBase, document)
			if len(got) != count {
				t.Errorf("read %d statements, want %d", len(got), count)
			}
			wantSameGraph(t, got, readByRapper(t, "rdfxml", document))

			written, err := AppendXML(nil, got, &Labels{Prefix: "b"})
			if err != nil {
				t.Fatal(err)
			}
			wantSameGraph(t, readByRapper(t, "rdfxml", OpenXML+string(written)+CloseXML), got)
			wantSameGraph(t, readByRapper(t, "ntriples", asNTriples(got)), got)
		})
	}
}

func TestTurtleIsReadAsRapperReadsIt(t *testing.T) {
	data := os.DirFS(corpus.File(t, "."))
	var files []string
	for _, pattern := range []string{"rdf/*.rdf", "recorded/*/*.rdf", "w3c/*/manifest.ttl"} {
		found, _ := fs.Glob(data, pattern)
		files = append(files, found...)
		if len(found) == 0 {
			t.Fatalf("SDGATE_TEST_DATA lacks %s", pattern)
		}
	}
	for _, c := range append(manifest(t, "rdf-xml"), manifest(t, "rdf-n-triples")...) {
		if !strings.HasSuffix(c.kind, "NegativeSyntax") {
			files = append(files, "w3c/"+c.action)
		}
	}
	for _, name := range files {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			document := string(corpus.Read(t, name))
			if from := map[string]string{".rdf": "rdfxml", ".nt": "ntriples"}[path.Ext(name)]; from != "" {
				// It complains of an ill-typed literal, and writes it all the same.
				converted, err := tryRapper(t, from, "turtle", document)
				if converted == "" && err != nil {
					t.Fatal(err)
				}
				// It would take the labels that it wrote for those that it makes up when reading.
				document = strings.ReplaceAll(converted, "_:genid", "_:written")
			}
			// It refuses some of its own Turtle: a raw carriage return, a list that stands alone.
			got, err := syntax(inTurtle).parse(testBase, document)
			want, refusal := tryRapper(t, "turtle", "ntriples", document)
			if (err == nil) != (refusal == nil) {
				t.Fatalf("got the error %v where rapper gives %v", err, refusal)
			}
			if err == nil {
				wantSameGraph(t, got, mustParse(t, inNTriples, "", want))
			}
		})
	}
}

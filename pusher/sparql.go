package pusher

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// blankDepth is the longest chain of blank nodes that an update removes with a resource.
const blankDepth = 8

// sparqlFormat is one SPARQL 1.1 Update that replaces each resource of the batch.
type sparqlFormat struct {
	url, graph string
}

func (sparqlFormat) maxEntries() int { return math.MaxInt }

// afterBackslash matches text that an endpoint would take for an escaped character before it
// even parses the request, as SPARQL prescribes.
var afterBackslash = regexp.MustCompile(`\\\\[uU]?`)

func (sparqlFormat) entry(f *bridge.Fragment) ([]byte, error) {
	statements, err := sdshare.Statements(f)
	if err == nil {
		err = checkIRIs(f.Identifiers, statements)
	}
	if err != nil {
		return nil, fmt.Errorf("format sparql cannot carry it: %w", err)
	}
	switch depth, reached := rdf.BlankDepth(statements, resourcesOf(f)); {
	case !reached:
		return nil, errors.New("format sparql cannot carry it: it has blank nodes that its resource does not reach, which no later update could remove")
	case depth > blankDepth:
		return nil, fmt.Errorf("format sparql cannot carry it: its blank nodes lie %d deep, and updates remove them to a depth of %d", depth, blankDepth)
	}
	return afterBackslash.ReplaceAllFunc(rdf.AppendNTriples(nil, statements, labelsOf(f)), func(match []byte) []byte {
		if len(match) == 2 {
			return match
		}
		return fmt.Appendf(nil, `\\\U%08X`, match[2])
	}), nil
}

// labelsOf keeps the blank nodes of different resources apart.
func labelsOf(f *bridge.Fragment) *rdf.Labels {
	return &rdf.Labels{Prefix: "b" + f.Key().String() + "n"}
}

func resourcesOf(f *bridge.Fragment) (iris []string) {
	for _, id := range f.Identifiers {
		iris = append(iris, id.IRI)
	}
	return iris
}

// checkIRIs refuses what SPARQL cannot write. An escape would not help, since it is undone
// before the request is parsed.
func checkIRIs(ids []bridge.Identifier, statements []rdf.Statement) (err error) {
	check := func(text string) {
		if err == nil && (!iri.IsAbsolute(text) || !rdf.IsPlainIRI(text)) {
			err = fmt.Errorf("%.200q is not an IRI that SPARQL can write", text)
		}
	}
	for _, id := range ids {
		check(id.IRI)
	}
	for _, s := range statements {
		check(s.Predicate)
		for _, t := range [...]rdf.Term{s.Subject, s.Object} {
			if t.Kind == rdf.IRI {
				check(t.Value)
			} else if t.Datatype != "" {
				check(t.Datatype)
			}
		}
	}
	return err
}

// request removes every resource with one operation, whose matches are all found before any
// is removed, and then inserts the new statements.
func (s sparqlFormat) request(entries []*entry) request {
	var resources strings.Builder
	inserts := false
	for _, e := range entries {
		for _, resource := range resourcesOf(e.Fragment) {
			resources.WriteString(" <" + resource + ">")
		}
		inserts = inserts || len(e.encoded) > 0
	}
	graph := "GRAPH <" + s.graph + ">"
	text := fmt.Appendf(nil, "DELETE { %[1]s { ?s ?p ?o } } WHERE {\n{ VALUES ?s {%[2]s } %[1]s { ?s ?p ?o } }\n", graph, &resources)
	for depth := 1; depth <= blankDepth; depth++ {
		text = fmt.Appendf(text, "UNION { VALUES ?b0 {%s } %s { %s ?s ?p ?o } }\n", &resources, graph, blankPath(depth))
	}
	const contentType = "application/sparql-update"
	if !inserts {
		return request{s.url, contentType, append(text, "}\n"...)}
	}
	// Virtuoso allows no blank node in INSERT DATA.
	return request{s.url, contentType, join(fmt.Appendf(text, "};\nINSERT { %s {\n", graph), entries, "} } WHERE { }\n")}
}

// blankPath returns the patterns that lead from ?b0 to ?s, through blank nodes alone.
func blankPath(depth int) (path string) {
	for i := range depth {
		to := fmt.Sprintf("?b%d", i+1)
		if i == depth-1 {
			to = "?s"
		}
		path += fmt.Sprintf("?b%[1]d ?p%[1]d %[2]s FILTER isBlank(%[2]s) ", i, to)
	}
	return path
}

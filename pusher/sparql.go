package pusher

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/rdf"
)

const (
	// blankDepth is the longest chain of blank nodes that an update removes with a resource.
	blankDepth = 8
	// maxDetours bounds what cycles and shared blank nodes add to the work of a removal.
	maxDetours = 20_000
	// maxInsert keeps an operation well under the 5,000 statements that Virtuoso can parse.
	maxInsert = 1000
	// then starts a further operation. No statement holds it, since a line ends with a full stop.
	then = ";\n"
)

// sparqlFormat is one SPARQL 1.1 Update that replaces each resource of the batch.
type sparqlFormat struct {
	url, graph string
}

func (sparqlFormat) maxEntries() int { return math.MaxInt }

// entry is the statements that have no blank node, a line each, and then an operation that
// inserts any others. A deletion is empty.
func (s sparqlFormat) entry(f *bridge.Fragment) (encoded []byte, err error) {
	statements, err := statementsOf(f)
	if err == nil {
		err = checkIRIs(resourcesOf(f), statements)
	}
	anonymous := rdf.IsAnonymous(f.Identifiers[0].IRI)
	if err == nil && !anonymous {
		err = checkRemovable(resourcesOf(f), statements)
	}
	if err != nil {
		return nil, fmt.Errorf("format sparql cannot carry it: %w", err)
	}

	var ground, blank []rdf.Statement
	for _, statement := range statements {
		if statement.Subject.Kind == rdf.Blank || statement.Object.Kind == rdf.Blank {
			blank = append(blank, statement)
		} else {
			ground = append(ground, statement)
		}
	}
	encoded = triples(f, ground)
	// Virtuoso allows no blank node in INSERT DATA, and a label holds for one operation only.
	if len(blank) > 0 {
		if anonymous {
			blank = append(blank, anchors(f.Identifiers[0].IRI, blank)...)
		}
		encoded = fmt.Appendf(encoded, then+"INSERT { GRAPH <%s> {\n%s} } WHERE { }", s.graph, triples(f, blank))
	}
	return encoded, nil
}

// anchors ties an anonymous resource to its blank nodes, which nothing in the data does.
func anchors(resource string, statements []rdf.Statement) (ties []rdf.Statement) {
	tied := map[rdf.Term]bool{}
	for _, s := range statements {
		if s.Subject.Kind == rdf.Blank && !tied[s.Subject] {
			tied[s.Subject] = true
			ties = append(ties, rdf.Statement{Subject: rdf.Term{Kind: rdf.IRI, Value: resource}, Predicate: "urn:sdgate:holds", Object: s.Subject})
		}
	}
	return ties
}

// anchoring returns the operations that remove a batch's anonymous resources, and those that then move
// the new anchors out of the user's graph. Virtuoso can write to only one graph at a time.
func (s sparqlFormat) anchoring(entries []*entry) (before, after string) {
	var groups strings.Builder
	for _, e := range entries {
		if resource := e.Identifiers[0].IRI; rdf.IsAnonymous(resource) {
			groups.WriteString(" <" + resource + ">")
		}
	}
	if groups.Len() == 0 {
		return "", ""
	}
	data, kept := "GRAPH <"+s.graph+">", "GRAPH <urn:sdgate:anchors:"+s.graph+">"
	const anchor = " { ?r <urn:sdgate:holds> ?n }"
	operation := func(verb, template, pattern string) string {
		return then + verb + " { " + template + " } WHERE { VALUES ?r {" + groups.String() + " } " + pattern + " }"
	}
	before = operation("DELETE", data+" { ?n ?p ?o }", kept+anchor+" "+data+" { ?n ?p ?o }") + operation("DELETE", kept+anchor, kept+anchor)
	after = operation("INSERT", kept+anchor, data+anchor) + operation("DELETE", data+anchor, data+anchor)
	return before, after
}

// escapedBackslash matches a literal's backslash, and a u after it.
var escapedBackslash = regexp.MustCompile(`\\\\[uU]?`)

// triples writes statements for an update. SPARQL undoes \u and \U before it parses, even
// after a backslash, so there the letter is itself escaped.
func triples(f *bridge.Fragment, statements []rdf.Statement) []byte {
	return escapedBackslash.ReplaceAllFunc(rdf.AppendNTriples(nil, statements, labelsOf(f)), func(match []byte) []byte {
		if len(match) == 2 {
			return match
		}
		return fmt.Appendf(nil, `\\\U%08X`, match[2])
	})
}

func resourcesOf(f *bridge.Fragment) (iris []string) {
	for _, id := range f.Identifiers {
		iris = append(iris, id.IRI)
	}
	return iris
}

// checkIRIs refuses what SPARQL cannot write. An escape would not help, since it is undone
// before the request is parsed.
func checkIRIs(resources []string, statements []rdf.Statement) error {
	iris := slices.Clone(resources)
	for _, s := range statements {
		iris = append(iris, s.Predicate)
		for _, t := range [...]rdf.Term{s.Subject, s.Object} {
			if t.Kind == rdf.IRI {
				iris = append(iris, t.Value)
			} else if t.Datatype != "" {
				iris = append(iris, t.Datatype)
			}
		}
	}
	for _, text := range iris {
		if !iri.IsAbsolute(text) || !rdf.IsPlainIRI(text) {
			return fmt.Errorf("%.200q is not an IRI that SPARQL can write", text)
		}
		// Removing this resource would go on into some other's blank node.
		if strings.HasPrefix(text, "nodeID://") {
			return fmt.Errorf("Virtuoso would take the IRI %.200q for one of its own blank nodes", text) //nolint:staticcheck // a name
		}
	}
	return nil
}

// checkRemovable refuses what the next update of the resource could not remove.
func checkRemovable(resources []string, statements []rdf.Statement) error {
	switch depth, reached := rdf.BlankDepth(statements, resources); {
	case !reached:
		return errors.New("it has blank nodes that its resource does not reach, which no later update could remove")
	case depth > blankDepth:
		return fmt.Errorf("its blank nodes lie %d deep, and updates remove them to a depth of %d", depth, blankDepth)
	case rdf.BlankPaths(statements, resources, blankDepth) > float64(len(statements)+maxDetours):
		return fmt.Errorf("its blank nodes are linked in over %d ways, all of which a later update would have to follow", maxDetours)
	}
	return nil
}

// request removes every resource with one operation, whose matches are all found before any
// is removed, and then inserts the new statements.
func (s sparqlFormat) request(_ context.Context, entries []*entry) (request, error) {
	before, after := s.anchoring(entries)
	update := append(s.removal(entries), before...)
	var ground [][]byte
	for _, e := range entries {
		lines, _, _ := bytes.Cut(e.encoded, []byte(then))
		ground = slices.AppendSeq(ground, bytes.Lines(lines))
		update = append(update, e.encoded[len(lines):]...)
	}
	for lines := range slices.Chunk(ground, maxInsert) {
		update = fmt.Appendf(update, then+"INSERT DATA { GRAPH <%s> {\n%s} }", s.graph, bytes.Join(lines, nil))
	}
	return request{url: s.url, contentType: "application/sparql-update", body: append(update, after...)}, nil
}

func (s sparqlFormat) removal(entries []*entry) []byte {
	var resources strings.Builder
	for _, e := range entries {
		for _, resource := range resourcesOf(e.Fragment) {
			resources.WriteString(" <" + resource + ">")
		}
	}
	// A match is a path from a resource through blank nodes. DELETE skips the steps that it lacks.
	steps, path := "?n0 ?p0 ?n1", "?n0 ?p0 ?n1"
	for n := 1; n <= blankDepth; n++ {
		step := fmt.Sprintf("?n%[1]d ?p%[1]d ?n%d", n, n+1)
		steps += " . " + step
		path += fmt.Sprintf("\nOPTIONAL { %s FILTER isBlank(?n%d)", step, n)
	}
	return fmt.Appendf(nil, "DELETE { GRAPH <%[1]s> { %s } }\nWHERE { VALUES ?n0 {%s }\nGRAPH <%[1]s> { %[4]s%s } }",
		s.graph, steps, &resources, path, strings.Repeat(" }", blankDepth))
}

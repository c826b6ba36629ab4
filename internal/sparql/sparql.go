// Package sparql writes the SPARQL 1.1 Update that replaces a batch of resources in a graph.
//
// The graph ends as if each fragment, in order, had removed what belongs to its resource and then
// added all its statements. What belongs to a resource cannot be told from the graph alone, so a
// second graph keeps track of it; update.go describes that.
package sparql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/rdf"
)

// ContentType names the charset, without which a servlet reads the update as ISO-8859-1.
const ContentType = "application/sparql-update; charset=utf-8"

// Entry is the new state of one resource.
type Entry struct {
	Resources  []string // its IRIs
	Statements []byte   // from Encode; none for a deletion
}

// escapedBackslash matches a literal's backslash, and a u after it.
var escapedBackslash = regexp.MustCompile(`\\\\[uU]?`)

// Encode writes a resource's statements, a line each, or says why no update can hold them.
func Encode(resources []string, statements []rdf.Statement) ([]byte, error) {
	if err := checkIRIs(resources, statements); err != nil {
		return nil, err
	}
	// SPARQL undoes \u and \U before it parses, even after a backslash, so there the letter is itself escaped.
	return escapedBackslash.ReplaceAllFunc(rdf.AppendNTriples(nil, statements, &rdf.Labels{Prefix: "b"}), func(match []byte) []byte {
		if len(match) == 2 {
			return match
		}
		return fmt.Appendf(nil, `\\\U%08X`, match[2])
	}), nil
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
		switch {
		case !iri.IsAbsolute(text) || !rdf.IsPlainIRI(text):
			return fmt.Errorf("%.200q is not an IRI that SPARQL can write", text)
		case strings.HasPrefix(text, "nodeID://"):
			return fmt.Errorf("Virtuoso would take the IRI %.200q for one of its own blank nodes", text) //nolint:staticcheck // a name
		case strings.HasPrefix(text, namespace):
			return fmt.Errorf("%.200q is among the IRIs that sdgate keeps its own records with", text)
		}
	}
	return nil
}

// triple is a statement whose terms are written as in an update.
type triple struct{ subject, predicate, object string }

func triplesOf(e Entry) (triples []triple) {
	for line := range strings.Lines(string(e.Statements)) {
		terms := strings.SplitN(strings.TrimSuffix(line, " .\n"), " ", 3)
		triples = append(triples, triple{terms[0], terms[1], terms[2]})
	}
	return triples
}

func term(iri string) string { return "<" + iri + ">" }

func isBlank(term string) bool { return strings.HasPrefix(term, "_:") }

// valueOf is the same for two objects that a store may keep as one, such as the decimals 1.5 and 1.50.
func valueOf(object string) string {
	end := strings.LastIndexByte(object, '"')
	if end < 0 {
		return object
	}
	text, suffix := object[1:end], object[end+1:]
	if !strings.HasPrefix(suffix, "^^<http://www.w3.org/2001/XMLSchema#") {
		return object[:end] + strings.ToLower(suffix)
	}
	if number, err := strconv.ParseFloat(strings.NewReplacer("true", "1", "false", "0").Replace(text), 64); err == nil {
		return fmt.Sprint(number)
	}
	if moment, err := time.Parse(time.RFC3339, text); err == nil {
		return moment.UTC().String()
	}
	return object
}

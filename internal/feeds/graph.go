package feeds

import (
	"bufio"
	"slices"
	"strconv"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/jsonld"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// A conversion is a syntax in which any RDF is offered.
type conversion struct {
	name      string // in a query
	mediaType string

	// write appends a resource. Its blank nodes' labels start with prefix.
	write func(dst []byte, resource string, statements []rdf.Statement, prefix string) ([]byte, error)
	// These go around a fragment, and around and between the resources of a snapshot.
	fragment, snapshot frame
}

type frame struct{ open, between, close string }

var xmlFrame = frame{open: rdf.OpenXML, close: "\n" + rdf.CloseXML + "\n"}

var conversions = []conversion{
	{name: "rdfxml", mediaType: sdshare.RDFXMLType, write: writeXML, fragment: xmlFrame, snapshot: xmlFrame},
	{name: "ntriples", mediaType: sdshare.NTriplesType, write: writeNTriples},
	{name: "jsonld", mediaType: jsonld.MediaType, write: writeJSON, fragment: frame{close: "\n"}, snapshot: frame{"{\"@graph\":[\n", ",\n", "\n]}\n"}},
}

func writeXML(dst []byte, _ string, statements []rdf.Statement, prefix string) ([]byte, error) {
	return rdf.AppendXML(dst, statements, &rdf.Labels{Prefix: prefix})
}

func writeNTriples(dst []byte, _ string, statements []rdf.Statement, prefix string) ([]byte, error) {
	return rdf.AppendNTriples(dst, statements, &rdf.Labels{Prefix: prefix}), nil
}

func writeJSON(dst []byte, resource string, statements []rdf.Statement, prefix string) ([]byte, error) {
	if len(statements) == 0 {
		return append(dst, "{}"...), nil
	}
	return jsonld.NoContext.Append(dst, resource, statements, prefix)
}

// conversionTo takes any name of one of their types.
func conversionTo(mediaType string) conversion {
	i := slices.IndexFunc(conversions, func(c conversion) bool { return slices.Contains(aliasesOf(c.mediaType), mediaType) })
	return conversions[i]
}

func (c conversion) appendResource(dst []byte, f *bridge.Fragment, prefix string) ([]byte, error) {
	statements, err := sdshare.LiveStatements(f)
	if err != nil {
		return nil, err
	}
	return c.write(dst, f.Identifiers[0].IRI, statements, prefix)
}

func (c conversion) convert(f *bridge.Fragment) ([]byte, error) {
	body, err := c.appendResource([]byte(c.fragment.open), f, "b")
	return append(body, c.fragment.close...), err
}

// writeGraph writes the whole collection. The writer's Flush has its errors.
func (q *request) writeGraph(out *bufio.Writer, end bridge.Position, as conversion) error {
	_, _ = out.WriteString(as.snapshot.open)
	n := 0
	err := q.eachResource(end, func(f *bridge.Fragment) error {
		text := out.AvailableBuffer()
		if n > 0 {
			text = append(text, as.snapshot.between...)
		}
		n++
		text, err := as.appendResource(text, f, "r"+strconv.Itoa(n)+"b") // keeps each fragment's blank nodes apart
		if err == nil {
			_, err = out.Write(text)
		}
		return err
	})
	if err == nil {
		_, _ = out.WriteString(as.snapshot.close)
	}
	return err
}

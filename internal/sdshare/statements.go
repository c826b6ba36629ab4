package sdshare

import (
	"bytes"
	"fmt"
	"math"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// Statements returns what a logged fragment says, or an error if it is not RDF.
func Statements(f *fragment.Fragment) (statements []rdf.Statement, err error) {
	syntax := SyntaxOf(f.MediaType)
	if !syntax.IsRDF() {
		return nil, fmt.Errorf("its fragment is %s, which is not RDF", essence(f.MediaType))
	}
	p := &rdf.Parser{Lenient: true, Emit: func(s rdf.Statement) error {
		statements = append(statements, s)
		return nil
	}}
	if syntax != RDFXML {
		err = ReadRDF(p, syntax, bytes.NewReader(f.Body))
		return statements, err
	}
	s, root, err := OpenLogged(f)
	if err == nil {
		err = p.XML(s, root)
	}
	return statements, err
}

// LiveStatements is Statements, but a deletion says nothing, whatever its syntax.
func LiveStatements(f *fragment.Fragment) ([]rdf.Statement, error) {
	if f.Deleted {
		return nil, nil
	}
	return Statements(f)
}

// OpenLogged starts reading an XML fragment, whose limits were checked on its way into the log.
func OpenLogged(f *fragment.Fragment) (*strictxml.Scanner, strictxml.Token, error) {
	return strictxml.Open(bytes.NewReader(f.Body), strictxml.Options{MaxDepth: math.MaxInt})
}

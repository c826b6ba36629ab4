package pusher

import (
	"context"
	"fmt"
	"math"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sparql"
)

// sparqlFormat is one SPARQL 1.1 Update that replaces each resource of the batch.
type sparqlFormat struct {
	url, graph string
	log        *bridge.Log
}

func (sparqlFormat) maxEntries() int { return math.MaxInt }

func (sparqlFormat) needsOrder() bool { return true }

func (sparqlFormat) entry(f *bridge.Fragment) (body, error) {
	var encoded []byte
	statements, err := sdshare.LiveStatements(f)
	if err == nil {
		encoded, err = sparql.Encode(resourcesOf(f), statements)
	}
	if err != nil {
		return nil, fmt.Errorf("format sparql cannot carry it: %w", err)
	}
	return body{encoded}, nil
}

func resourcesOf(f *bridge.Fragment) (iris []string) {
	for _, id := range f.Identifiers {
		iris = append(iris, id.IRI)
	}
	return iris
}

func (s sparqlFormat) request(ctx context.Context, entries []*entry) (request, error) {
	states := make([]sparql.Entry, len(entries))
	for i, e := range entries {
		states[i] = sparql.Entry{Resources: resourcesOf(e.Fragment), Statements: e.encoded[0]}
	}
	update, err := sparql.Update(s.graph, states, func(iri string) (bool, error) { return s.log.Holds(ctx, bridge.Identifier{IRI: iri}) })
	return request{url: s.url, contentType: sparql.ContentType, body: body{update}}, err
}

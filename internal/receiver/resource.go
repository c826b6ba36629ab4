package receiver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// readResources reads a resource push: the query names the resources, and the body is their
// statements. One that has none is deleted.
func (r *Receiver) readResources(req *http.Request, body *body) ([]*bridge.Fragment, *refusal) {
	content, err := io.ReadAll(body)
	if body.refused != nil {
		return nil, body.refused
	}
	if err := parsing.Acquire(req.Context(), 1); err != nil {
		return nil, unavailable(err)
	}
	defer parsing.Release(1)

	d := sdshare.Document{MediaType: rdfTypeOf(req), Prefix: addressOf(req), Address: addressOf(req), Body: content, Options: r.xmlOptions(req)}
	for _, resource := range slices.Compact(slices.Sorted(slices.Values(req.URL.Query()["resource"]))) {
		if resource = strictxml.Unwrap(resource); !iri.IsAbsolute(resource) {
			err = fmt.Errorf("resource is %.200q, which is not an absolute URI", resource)
		}
		d.Identifiers = append(d.Identifiers, bridge.Identifier{Kind: bridge.Resource, IRI: resource})
	}
	var fragments []*bridge.Fragment
	switch {
	case err != nil:
	case len(content) == 0:
		for i := range d.Identifiers {
			fragments = append(fragments, sdshare.Deletion(d.Identifiers[i:i+1], d.MediaType, d.Prefix))
		}
	case len(d.Identifiers) > 1:
		fragments, err = r.splitBatch(req.Context(), d)
	default:
		if refused := r.checkSize(d); refused != nil {
			return nil, refused
		}
		fragments = make([]*bridge.Fragment, 1)
		fragments[0], err = d.Fragment()
	}
	if err != nil {
		return nil, &refusal{status: http.StatusBadRequest, resource: d.Identifiers[0].IRI, cause: err}
	}
	for _, f := range fragments {
		f.Origin, f.Updated = bridge.FromPush, time.Now().UTC()
	}
	return fragments, nil
}

// rdfTypeOf takes the body for N-Triples unless it is labelled as another syntax of RDF.
// Senders label it in all manner of ways.
func rdfTypeOf(req *http.Request) string {
	if declared := req.Header.Get("Content-Type"); sdshare.SyntaxOf(declared).IsRDF() {
		return declared
	}
	return sdshare.NTriplesType
}

// splitBatch gives each resource its statements, as if the joined bodies were a snapshot.
func (r *Receiver) splitBatch(ctx context.Context, d sdshare.Document) (fragments []*bridge.Fragment, err error) {
	batch := &sdshare.Snapshot{Dir: r.env.DataDir, Prefix: d.Prefix, MaxBody: len(d.Body) + 1<<20}
	defer batch.Close()
	if err := batch.Add(bytes.NewReader(d.Body), d.MediaType, d.Address, d.Options); err != nil {
		return nil, err
	}
	if _, err := batch.Sort(ctx); err != nil {
		return nil, err
	}
	unstated, size := map[bridge.Identifier]bool{}, int64(0)
	for _, id := range d.Identifiers {
		unstated[id] = true
	}
	for part, err := range batch.Parts() {
		if err = errors.Join(err, part.Problem); err != nil {
			return nil, err
		}
		// A misspelt resource would otherwise be deleted, and its statements lost.
		if id := part.Identifiers[0]; !unstated[id] {
			return nil, fmt.Errorf("the body describes %.200q, which is not among the resource parameters", id.IRI)
		}
		if size += int64(len(part.Fragment.Body)); size > 2*r.env.MaxPushBytes {
			return nil, errors.New("with a copy of their shared blank nodes each, the resources are over twice SDGATE_MAX_PUSH_BYTES")
		}
		delete(unstated, part.Identifiers[0])
		fragments = append(fragments, part.Fragment)
	}
	if leftover, err := batch.Leftover(); err != nil || leftover != "" {
		return nil, errors.Join(err, errors.New(leftover))
	}
	for i, id := range d.Identifiers {
		if unstated[id] {
			fragments = append(fragments, sdshare.Deletion(d.Identifiers[i:i+1], d.MediaType, d.Prefix))
		}
	}
	return fragments, nil
}

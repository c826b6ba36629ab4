package receiver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// readResources reads a resource push: the query names the resources, and the body is their
// statements. One that has none is deleted.
func (r *Receiver) readResources(req *http.Request, body *body) ([]*bridge.Fragment, *refusal) {
	ids, err := resourcesIn(req.URL.RawQuery)
	if err != nil {
		return nil, &refusal{status: http.StatusBadRequest, cause: err}
	}
	content, err := io.ReadAll(body)
	if body.refused != nil {
		return nil, body.refused
	} else if err != nil {
		return nil, &refusal{status: http.StatusBadRequest, resource: ids[0].IRI, cause: fmt.Errorf("the body is incomplete: %w", err)}
	}
	if err := parsing.Acquire(req.Context(), 1); err != nil {
		return nil, unavailable(err)
	}
	defer parsing.Release(1)

	d := sdshare.Document{Identifiers: ids, MediaType: rdfTypeOf(req), Prefix: addressOf(req), Address: addressOf(req), Body: content, Options: r.xmlOptions(req)}
	var fragments []*bridge.Fragment
	switch {
	case len(content) == 0:
		for i := range ids {
			fragments = append(fragments, sdshare.Deletion(ids[i:i+1], d.MediaType, d.Prefix))
		}
	case len(ids) > 1:
		fragments, err = r.splitBatch(req.Context(), d, body)
	default:
		if refused := r.checkSize(d); refused != nil {
			return nil, refused
		}
		fragments, err = readSingle(d)
	}
	if _, scratch := errors.AsType[*fs.PathError](err); scratch || errors.Is(err, errNoMemory) {
		return nil, unavailable(err)
	} else if err != nil {
		return nil, &refusal{status: http.StatusBadRequest, resource: ids[0].IRI, cause: err}
	}
	for _, f := range fragments {
		f.Origin, f.Updated = bridge.FromPush, time.Now().UTC()
	}
	return fragments, nil
}

// resourcesIn returns each resource of a query once. It is strict, where URL.Query would
// leave out a parameter that it cannot read.
func resourcesIn(rawQuery string) (ids []bridge.Identifier, err error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, fmt.Errorf("the query cannot be read; percent-encode each resource: %w", err)
	}
	resources := query["resource"]
	for i := range resources {
		resources[i] = strictxml.Unwrap(resources[i])
	}
	slices.Sort(resources)
	for _, resource := range slices.Compact(resources) {
		if !iri.IsAbsolute(resource) {
			return nil, fmt.Errorf("resource is %.200q, which is not an absolute URI", resource)
		}
		ids = append(ids, bridge.Identifier{Kind: bridge.Resource, IRI: resource})
	}
	return ids, nil
}

// readSingle keeps the body as it is. One that is only about other things would empty the resource.
func readSingle(d sdshare.Document) ([]*bridge.Fragment, error) {
	f, err := d.Fragment()
	if err != nil {
		return nil, err
	}
	statements, err := sdshare.Statements(f)
	resource := d.Identifiers[0].IRI
	isAbout := func(s rdf.Statement) bool { return s.Subject.Value == resource || rdf.IsAnonymous(resource) }
	if err == nil && !f.Deleted && !slices.ContainsFunc(statements, isAbout) {
		err = fmt.Errorf("no statement in the body is about the resource %.200q", resource)
	}
	return []*bridge.Fragment{f}, err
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
func (r *Receiver) splitBatch(ctx context.Context, d sdshare.Document, body *body) (fragments []*bridge.Fragment, err error) {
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
		err = errors.Join(err, part.Problem)
		if err != nil {
			return nil, err
		}
		// A misspelt resource would otherwise be deleted, and its statements lost.
		if id := part.Identifiers[0]; !unstated[id] && rdf.IsAnonymous(id.IRI) {
			return nil, errors.New("the body has statements about blank nodes that no resource reaches")
		} else if !unstated[id] {
			return nil, fmt.Errorf("the body describes %.200q, which is not among the resource parameters", id.IRI)
		}
		size += int64(len(part.Fragment.Body))
		if size > 2*r.env.MaxPushBytes {
			return nil, errors.New("with a copy of their shared blank nodes each, the resources are over twice SDGATE_MAX_PUSH_BYTES")
		} else if !body.reserve(size) {
			return nil, errNoMemory
		}
		delete(unstated, part.Identifiers[0])
		fragments = append(fragments, part.Fragment)
	}
	for i, id := range d.Identifiers {
		if unstated[id] {
			fragments = append(fragments, sdshare.Deletion(d.Identifiers[i:i+1], d.MediaType, d.Prefix))
		}
	}
	return fragments, nil
}

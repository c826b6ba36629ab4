package pusher

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// resourceFormat is resource push: N-Triples in the body, and the resource in the query.
type resourceFormat struct {
	url, graph string
}

// maxEntries is one, since some receivers keep only the last resource of a batch.
func (resourceFormat) maxEntries() int { return 1 }

func (resourceFormat) needsOrder() bool { return false }

// entry is zero bytes for a deletion. Its lines end with CRLF, at which some receivers split.
func (resourceFormat) entry(f *bridge.Fragment) (body, error) {
	statements, err := sdshare.LiveStatements(f)
	if err != nil {
		return nil, fmt.Errorf("format resource cannot carry it: %w", err)
	}
	return body{bytes.ReplaceAll(rdf.AppendNTriples(nil, statements, labelsOf(f)), []byte("\n"), []byte("\r\n"))}, nil
}

func (r resourceFormat) request(_ context.Context, entries []*entry) (request, error) {
	address, _, _ := strings.Cut(r.url, "#")
	if strings.Contains(address, "?") {
		address += "&"
	} else {
		address += "?"
	}
	address += "resource=" + url.QueryEscape(entries[0].Identifiers[0].IRI) + "&graph=" + url.QueryEscape(r.graph)
	return request{url: address, contentType: sdshare.NTriplesType + "; charset=utf-8", body: entries[0].encoded}, nil
}

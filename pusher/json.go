package pusher

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/jsonld"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// jsonFormat is a list of changes, each with its resource as JSON-LD.
type jsonFormat struct {
	url, collection string
	context         *jsonld.Context
}

func newJSONFormat(c *Config, _ *bridge.Log) format {
	context, _ := jsonld.ParseContext(c.Context) // complete has checked it
	return jsonFormat{c.URL, c.Collection, context}
}

func (jsonFormat) maxEntries() int { return math.MaxInt }

func (jsonFormat) needsOrder() bool { return false }

// entry starts with the comma that parts it from the one before.
func (j jsonFormat) entry(f *bridge.Fragment) (body, error) {
	resource := f.Identifiers[0].IRI
	out := append(make([]byte, 0, len(f.Body)+512), ",\n"...)
	out = jsonld.AppendString(append(out, `{"id":`...), sdshare.EntryID(f))
	out = jsonld.AppendString(append(out, `,"resource":`...), resource)
	out = f.Position.Logged.UTC().AppendFormat(append(out, `,"updated":"`...), time.RFC3339)
	out = strconv.AppendBool(append(out, `","deleted":`...), f.Deleted)
	if f.Deleted {
		return body{append(out, '}')}, nil
	}
	statements, err := sdshare.Statements(f)
	if err == nil {
		out, err = j.context.Append(append(out, `,"data":`...), resource, statements, labelsOf(f).Prefix)
	}
	if err != nil {
		return nil, fmt.Errorf("format json cannot carry it: %w", err)
	}
	return body{append(out, '}')}, nil
}

func (j jsonFormat) request(_ context.Context, entries []*entry) (request, error) {
	open := append(jsonld.AppendString([]byte(`{"collection":`), j.collection), `,"changes":[`...)
	body := bodyOf(open, entries, "\n]}\n")
	body[1] = body[1][1:] // the first entry needs no comma
	return request{url: j.url, contentType: "application/json", body: body, hasIDs: true}, nil
}

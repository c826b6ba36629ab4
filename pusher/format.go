package pusher

import (
	"context"
	"math"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// Format names a protocol that a subscriber speaks.
type Format string

// The formats. The zero Format is Atom.
const (
	Atom     Format = "atom"     // SDShare push
	Resource Format = "resource" // one resource a request, as N-Triples
	SPARQL   Format = "sparql"   // SPARQL 1.1 Update
	JSON     Format = "json"     // a list of changes, with their RDF as JSON-LD
)

// A format turns a batch into a request. Batching, checkpoints and failures are the same for all.
type format interface {
	// entry encodes one fragment, or says why this format cannot carry it.
	entry(*bridge.Fragment) (body, error)
	maxEntries() int
	// needsOrder reports whether one resource's entry can undo another's.
	needsOrder() bool
	// request fails only if the log does.
	request(context.Context, []*entry) (request, error)
}

type request struct {
	url, contentType string
	body             body
	hasIDs           bool // its entries have ids, one of which an answer may blame
}

// formats makes each format for a subscriber.
var formats = map[Format]func(*Config, *bridge.Log) format{
	Atom:     func(c *Config, _ *bridge.Log) format { return atomFormat{c.URL, c.Collection} },
	Resource: func(c *Config, _ *bridge.Log) format { return resourceFormat{c.URL, c.Graph} },
	SPARQL:   func(c *Config, log *bridge.Log) format { return sparqlFormat{c.URL, c.Graph, log} },
	JSON:     newJSONFormat,
}

// labelsOf keeps the blank nodes of different resources apart.
func labelsOf(f *bridge.Fragment) *rdf.Labels {
	return &rdf.Labels{Prefix: "b" + f.Key().String() + "n"}
}

// atomFormat is SDShare push: a feed with the fragments inline.
type atomFormat struct {
	url, collection string
}

func (atomFormat) entry(f *bridge.Fragment) (body, error) { return sdshare.PushEntry(f), nil }

func (atomFormat) maxEntries() int { return math.MaxInt }

func (atomFormat) needsOrder() bool { return false }

func (a atomFormat) request(_ context.Context, entries []*entry) (request, error) {
	open := sdshare.OpenPush(a.collection, entries[len(entries)-1].Fragment)
	return request{url: a.url, contentType: sdshare.FeedType, body: bodyOf(open, entries, sdshare.CloseFeed), hasIDs: true}, nil
}

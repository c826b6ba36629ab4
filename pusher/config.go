package pusher

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/jsonld"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/signing"
	"github.com/sdgate/sdgate/internal/sparql"
	"github.com/sdgate/sdgate/internal/subject"
)

// Config describes the delivery of one collection to one subscriber. Subscriber, Collection
// and URL are required. Any other field that is zero takes its default.
type Config struct {
	Subscriber, Collection string

	URL     string
	Client  *http.Client  // by default one of its own
	Timeout time.Duration // for one request and its response; 30 s by default
	// Redact, if set, removes secrets from what the subscriber says before it is reported.
	Redact func(string) string

	Format      Format // Atom by default
	Graph       string // for Resource and SPARQL; a valid IRI, and by default urn:sdgate:collection:NAME
	Context     string // for JSON; a JSON-LD context in JSON, which may refer to no other
	Gzip        bool
	SigningKeys []string // for Standard Webhooks, each whsec_ and Base64

	// SharesGraphWith names other collections that are written to the same URL and Graph. The
	// status warns if one of them has a resource that this one sends.
	SharesGraphWith []string

	// A batch is sent once it has MaxEntries or MaxBytes, or its first entry has waited Wait.
	// By default that is 100 entries, 1,000,000 bytes and no wait. Batches are smaller for as long
	// as larger ones fail.
	MaxEntries, MaxBytes int
	Wait                 time.Duration

	// Pace, if set, is called before each request, and returns when that may be made. The batch fills
	// meanwhile. done, unless it is nil, is called after the request, or if none is made after all.
	Pace func(context.Context) (done func(), err error)

	StartNow  bool // a new checkpoint starts at the log's end
	AwaitLoad bool // and not before a poller has marked the first load as complete
	Block     bool // wait at a fragment that is rejected, instead of parking it
	Paused    bool

	// Edition, if it is set and returns a name, keeps everything back while the log has another. A new
	// subscriber of such a log is taken to be empty, and is sent no deletion from before its time.
	Edition func() string

	// History is how long a record is kept of what the subscriber accepted, and of what it was not
	// sent. By default there is none. All pushers of a collection must have the same.
	History time.Duration

	Logger *slog.Logger // by default nothing is logged
}

// complete fills in the defaults, and returns what is wrong with the rest.
func (c *Config) complete() error {
	c.Timeout = cmp.Or(max(c.Timeout, 0), 30*time.Second)
	c.Format = cmp.Or(Format(strings.ToLower(string(c.Format))), Atom)
	c.Graph = cmp.Or(c.Graph, sparql.GraphOf(c.Collection))
	c.MaxEntries = cmp.Or(max(c.MaxEntries, 0), 100)
	c.MaxBytes = cmp.Or(max(c.MaxBytes, 0), 1_000_000)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))

	_, badName := subject.Key(append([]string{c.Subscriber, c.Collection}, c.SharesGraphWith...)...)
	own, badURL := httpclient.New(httpclient.Settings{URL: c.URL}, 1, nil)
	_, badContext := jsonld.ParseContext(c.Context)
	_, badKey := signing.Parse(c.SigningKeys)
	switch err := cmp.Or(badName, badURL, badContext, badKey); {
	case err != nil:
		return err
	case formats[c.Format] == nil:
		return fmt.Errorf("there is no format %.100q", c.Format)
	case c.Format == SPARQL && !rdf.IsPlainIRI(c.Graph):
		return fmt.Errorf("the graph %.200q is not an IRI that SPARQL can write", c.Graph)
	}
	if c.Redact == nil {
		c.Redact = own.Redact
	}
	// net/http would follow a redirect with a GET, whose 200 looks like a delivery.
	c.Client = new(*cmp.Or(c.Client, own.Client))
	c.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return nil
}

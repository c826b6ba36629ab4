package poller

import (
	"cmp"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/strictxml"
	"github.com/sdgate/sdgate/internal/subject"
)

// Config describes one polled collection. Collection and URL are required. Any other field
// that is zero takes its default.
type Config struct {
	Collection string

	URL    string   // an overview, collection or fragments feed
	Select string   // which collection of an overview: its title, id or last path segment
	Types  []string // media types to prefer

	Client  *http.Client  // by default one that keeps to the host of URL
	Timeout time.Duration // for one feed page or fragment; 30 s by default
	// Redact, if set, removes secrets from what the source says before it is reported.
	Redact func(string) string

	Interval    time.Duration // 10 s by default
	Overlap     time.Duration // how late a change may appear and still be seen; 5 min by default, and none if negative
	Concurrency int           // fetches at once; 16 by default

	Snapshot   bool          // load one first, and again whenever changes may have been missed
	Resync     time.Duration // how often to compare the log with a new one; by default never
	ScratchDir string        // where a snapshot is split; by default os.TempDir
	// MaxDelete is the percentage of the resources, rounded up, that a snapshot may delete unless it
	// is confirmed. By default it is up to half, and none if it is negative.
	MaxDelete float64

	NotFoundDeletes bool // a fragment's 404 means that the resource is gone

	MaxPageBytes int64 // 256 MiB by default
	MaxXMLDepth  int   // 256 by default

	Logger *slog.Logger // by default nothing is logged
}

// complete fills in the defaults, and returns what is wrong with the rest.
func (c *Config) complete() error {
	c.Timeout = cmp.Or(max(c.Timeout, 0), 30*time.Second)
	c.Interval = cmp.Or(max(c.Interval, 0), 10*time.Second)
	c.Overlap = max(cmp.Or(c.Overlap, 5*time.Minute), 0)
	c.Concurrency = cmp.Or(max(c.Concurrency, 0), 16)
	c.ScratchDir = cmp.Or(c.ScratchDir, os.TempDir())
	c.MaxPageBytes = cmp.Or(max(c.MaxPageBytes, 0), 256<<20)
	c.MaxXMLDepth = cmp.Or(max(c.MaxXMLDepth, 0), strictxml.DefaultMaxDepth)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))

	_, badName := subject.Key(c.Collection)
	own, badURL := httpclient.New(httpclient.Settings{URL: c.URL}, c.Concurrency+1, nil)
	if err := cmp.Or(badName, badURL); err != nil {
		return err
	}
	own.KeepCookies()
	c.Client = cmp.Or(c.Client, own.Client)
	if c.Redact == nil {
		c.Redact = own.Redact
	}
	return nil
}

// mayResync reports whether a snapshot may be loaded without being asked for.
func (c *Config) mayResync() bool { return c.Snapshot || c.Resync > 0 }

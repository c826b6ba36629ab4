// Package poller copies an SDShare source into a collection's log.
package poller

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/orders"
	"github.com/sdgate/sdgate/internal/retry"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/state"
)

// Config describes one polled collection. Every duration but Resync, and every count and limit, must be set.
type Config struct {
	Collection string

	URL    string   // an overview, collection or fragments feed
	Select string   // which collection of an overview: its title, id or last path segment
	Types  []string // media types to prefer

	Client  *http.Client
	Timeout time.Duration // for one feed page or fragment
	// Redact, if set, removes secrets from what the source says before it is reported.
	Redact func(string) string

	Interval    time.Duration
	Overlap     time.Duration // how late a change may appear and still be seen
	Concurrency int

	Snapshot   bool          // load one first, and again whenever changes may have been missed
	Resync     time.Duration // how often to compare the log with a new one; zero is never
	ScratchDir string        // where a snapshot is split

	NotFoundDeletes bool // a fragment's 404 means that the resource is gone

	MaxPageBytes int64
	MaxXMLDepth  int

	Logger *slog.Logger
}

var (
	sourceBackoff   = retry.Backoff{First: time.Second, Last: time.Minute}
	fragmentBackoff = retry.Backoff{First: time.Second, Last: 5 * time.Minute}
	storeBackoff    = retry.Backoff{First: 250 * time.Millisecond, Last: 5 * time.Second}
)

// Poller polls one collection. Poll and Close belong to one goroutine; the other methods
// may be called from any.
type Poller struct {
	cfg    Config
	conn   *bridge.Conn
	store  *state.Store
	source *source.Source

	id      string // its name as a cursor's owner
	claimed bool
	session *session

	nextWalk      time.Time
	trouble       error // what was wrong with the source at the last walk
	failures      int   // of the source, in a row
	storeFailures int
	attempt       attempt

	orders orders.Queue[order]

	mu     sync.Mutex
	status Status
}

// New returns a poller, which does nothing until Poll is called.
func New(cfg Config, conn *bridge.Conn, store *state.Store) *Poller {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	return &Poller{cfg: cfg, conn: conn, store: store, id: rand.Text(), source: source.New(source.Config{
		URL: cfg.URL, Select: cfg.Select, Types: cfg.Types, Client: cfg.Client, Timeout: cfg.Timeout, Redact: cfg.Redact,
		NotFoundDeletes: cfg.NotFoundDeletes, MaxPageBytes: cfg.MaxPageBytes, MaxXMLDepth: cfg.MaxXMLDepth,
	})}
}

// Poll does one round, and returns how long to pause before the next, also after an error.
// The one error that ends a poller is state.ErrTakenOver.
//
// A slow fetch may outlast the round, so give every call the same context.
func (p *Poller) Poll(ctx context.Context) (pause time.Duration, err error) {
	if err := p.round(ctx); err != nil {
		// Whatever was fetched or cached may be out of date. Read it all again.
		p.Close()
		p.storeFailures++
		return storeBackoff.After(p.storeFailures), err
	}
	p.storeFailures = 0
	p.publish()
	next := p.nextWalk
	if p.failures == 0 {
		next = p.session.resyncAt(p.session.nextDue(next))
	}
	return max(time.Until(next), 0), p.trouble
}

// round returns only errors of the store. The source's are kept as the poller's trouble.
func (p *Poller) round(ctx context.Context) (err error) {
	if p.session == nil {
		if p.session, err = p.open(ctx); err != nil {
			return err
		}
	}
	s := p.session
	if err := p.orders.Obey(ctx, s.obey); err != nil {
		return err
	}

	// Load a snapshot, if one is due and the source is up.
	if now := time.Now(); s.resyncAt(now).Before(now) && (p.failures == 0 || !now.Before(p.nextWalk)) {
		if down := p.source.Rediscover(ctx); down != nil {
			p.pace(down)
			return nil
		}
		if err := s.resync(ctx); err != nil {
			return err
		}
	}

	// List what has changed.
	var walked *source.Walk
	if start := time.Now(); !start.Before(p.nextWalk) {
		if err := s.writer.Confirm(ctx); err != nil {
			return err
		}
		walked = s.list(ctx)
		p.nextWalk, p.trouble = start.Add(p.cfg.Interval), walked.Err
	}

	// Fetch and log it, along with whatever is due to be tried again.
	outage, err := s.work(ctx, p.nextWalk)
	if err != nil {
		return err
	}
	if walked != nil && outage == nil && !errors.Is(walked.Err, source.ErrLoop) {
		outage = walked.Err
	}
	if walked != nil || outage != nil {
		p.pace(outage)
	}

	// Only now may the cursor pass it.
	return s.commit(ctx)
}

// pace backs off from a source that is down.
func (p *Poller) pace(outage error) {
	if outage == nil {
		p.failures = 0
		return
	}
	p.failures++
	p.trouble = outage
	p.nextWalk = time.Now().Add(max(sourceBackoff.After(p.failures), source.AskedWait(outage)))
}

// Close stops the fetches that are under way. Polling again starts from the stored cursor.
func (p *Poller) Close() {
	if p.session != nil {
		p.session.fetchers.stop()
		p.session = nil
	}
}

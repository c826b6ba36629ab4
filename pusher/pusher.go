// Package pusher sends a collection's log to a subscriber, in order and in batches.
package pusher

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
	"github.com/sdgate/sdgate/state"
)

// Config describes the delivery of one collection to one subscriber.
type Config struct {
	Subscriber, Collection string

	URL     string
	Client  *http.Client
	Timeout time.Duration // for one request and its response
	// Redact, if set, removes secrets from what the subscriber says before it is reported.
	Redact func(string) string

	Format      Format
	Graph       string // for Resource and SPARQL; a valid IRI, or empty for one per collection
	Gzip        bool
	SigningKeys []string // for Standard Webhooks, each whsec_ and Base64

	// A batch is sent once it has MaxEntries or MaxBytes, or its first entry has waited Wait.
	MaxEntries, MaxBytes int
	Wait                 time.Duration

	StartNow  bool // a new checkpoint starts at the log's end
	AwaitLoad bool // and not before a poller has marked the first load as complete
	Block     bool // wait at a fragment that is rejected, instead of parking it
	Paused    bool

	Logger *slog.Logger
}

// glance is how long a round waits for the log, and so how soon an idle pusher can stop.
const glance = 500 * time.Millisecond

// peek takes its place when a fragment that was set aside is due. With no wait at all, a
// reader would not notice new changes.
const peek = 2 * time.Millisecond

var (
	pushBackoff   = retry.Backoff{First: 250 * time.Millisecond, Last: time.Minute}
	parkedBackoff = retry.Backoff{First: 5 * time.Second, Last: time.Hour}
	storeBackoff  = retry.Backoff{First: 250 * time.Millisecond, Last: 5 * time.Second}
)

// Pusher moves one checkpoint. Push and Close belong to one goroutine; the other methods
// may be called from any.
type Pusher struct {
	cfg    Config
	conn   *bridge.Conn
	store  *state.Store
	format format

	id      string // its name as the checkpoint's owner
	claimed bool
	session *session

	// unconfirmed is where the last request began, until the checkpoint is seen to be
	// still ours after it.
	unconfirmed *bridge.Position
	// sent is the furthest fragment in any request. It outlives a rollback of the store,
	// which takes the checkpoint back with the log.
	sent bridge.Position

	trouble       error // from a failed request until one is accepted or nothing waits
	storeFailures int

	orders orders.Queue[order]

	mu     sync.Mutex
	report report
}

// New returns a pusher, which does nothing until Push is called.
func New(cfg Config, conn *bridge.Conn, store *state.Store) *Pusher {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	if cfg.Redact == nil {
		cfg.Redact = func(s string) string { return s }
	}
	// net/http would follow a redirect with a GET, whose 200 looks like a delivery.
	client := *cfg.Client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	cfg.Client = &client
	return &Pusher{cfg: cfg, conn: conn, store: store, format: formatOf(cfg), id: rand.Text()}
}

// Push does one round, which makes at most one request, and returns how long to pause
// before the next, also after an error. A failed request is returned by every round until
// one is accepted or nothing waits. The one error that ends a pusher is state.ErrTakenOver.
func (p *Pusher) Push(ctx context.Context) (pause time.Duration, err error) {
	pause, err = p.round(ctx)
	if errors.Is(err, errStale) || errors.Is(err, bridge.ErrLost) {
		// Opening the checkpoint again finds out what happened, and mends it.
		p.drop()
		p.session, err = p.open(ctx)
	}
	if err != nil {
		// Whatever was cached may be out of date. Read it all again.
		p.drop()
		p.storeFailures++
		return max(pause, storeBackoff.After(p.storeFailures)), err
	}
	p.storeFailures = 0
	p.session.publish(pause)
	return pause, p.trouble
}

// round returns only errors of the store. The subscriber's are kept as the pusher's trouble.
func (p *Pusher) round(ctx context.Context) (pause time.Duration, err error) {
	if p.session == nil {
		if p.session, err = p.open(ctx); err != nil {
			return 0, err
		}
	}
	s := p.session
	if err := s.prepare(ctx); err != nil || p.cfg.Paused || s.checkpoint.AwaitsLoad {
		return glance, err
	}

	// Choose what to send: the next batch, or a fragment that was set aside.
	b, err := s.choose(ctx)
	if err != nil {
		return 0, err
	}

	// Send it, and act on the answer.
	if len(b.entries) > 0 {
		s.publish(0)
		p.unconfirmed = new(b.entries[0].Position.Before())
		if last := b.entries[len(b.entries)-1].Position; last.Sequence > p.sent.Sequence {
			p.sent = last
		}
		if pause, err = s.settle(ctx, b, p.send(ctx, b.entries)); err != nil {
			return 0, err
		}
	}

	// Only now may the checkpoint pass it.
	return pause, s.commit(ctx)
}

func (p *Pusher) drop() {
	if p.session != nil {
		p.session.reader.Close()
		p.session = nil
	}
}

// Close frees what the pusher holds on the server. Pushing again starts from the stored
// checkpoint.
//
// The last request may have arrived after those of a replica that took over. If the store
// has been out of reach since, Close waits for it until the context ends, to have that mended.
func (p *Pusher) Close(ctx context.Context) {
	p.drop()
	for p.unconfirmed != nil {
		_, err := p.readCheckpoint(ctx)
		if p.unconfirmed != nil && retry.Sleep(ctx, time.Second) != nil {
			p.cfg.Logger.Warn("cannot tell whether the last request came after another replica's; if in doubt, run sdgate replay", "error", err)
			return
		}
	}
}

package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/sdgate/sdgate/internal/retry"
)

const (
	requestTimeout = 5 * time.Second
	reconnectWait  = 500 * time.Millisecond
)

// ErrIncompatible means that waiting will not help: the server lacks what sdgate needs,
// or holds data from a newer sdgate.
var ErrIncompatible = errors.New("cannot use this NATS")

// Options says which NATS to use. The zero Options embeds a server.
type Options struct {
	// URL names external servers, separated by commas. If it is empty, a server is embedded.
	URL string
	// NATS holds credentials and TLS settings for an external server.
	NATS []nats.Option
	// Replicas is the number of copies of each stream. Zero means three on a cluster.
	Replicas int
	// Domain names the JetStream domain to use, if it is not the server's own.
	Domain string
	// MaxBytes is the size limit of each new log, for an account that requires one.
	MaxBytes int64

	// Dir is where the embedded server stores its data; by default sdgate-data. Close leaves a copy
	// of each log's index there. With an external server, it does so only if Dir is set.
	Dir string
	// MaxPayload is the embedded server's max_payload. Zero means 8 MiB.
	MaxPayload int32

	Logger *slog.Logger // by default nothing is logged
}

// Conn is a connection to NATS. It is safe for concurrent use.
type Conn struct {
	*lifetime // ends at Close
	*registry

	opts     *Options
	embedded *embedded // nil with an external server
	client   atomic.Pointer[client]
	lastErr  atomic.Pointer[asyncError]
	warnings *sync.Map
	adopting sync.Mutex

	consumers  *semaphore.Weighted
	batchLimit atomic.Int64

	running sync.WaitGroup
}

// lifetime bounds the work that a connection or a log does in the background.
type lifetime struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func newLifetime(parent context.Context) *lifetime {
	ctx, cancel := context.WithCancelCause(parent)
	return &lifetime{ctx, cancel}
}

// client is replaced if nats.go closes it, as it does after an error that it does not know.
type client struct {
	jetstream.JetStream
	number uint64
}

type subscription struct {
	subject string
	handle  nats.MsgHandler
	current *nats.Subscription
}

// Connect starts the embedded server, or starts connecting to an external one. It does
// not wait for that: the connection is retried for as long as it is open. See Check.
func Connect(opts Options) (_ *Conn, err error) {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.Replicas, opts.MaxBytes = max(opts.Replicas, 0), max(opts.MaxBytes, 0)
	c := &Conn{
		lifetime: newLifetime(context.Background()), opts: &opts, warnings: &sync.Map{}, consumers: semaphore.NewWeighted(maxConsumers),
		registry: &registry{logs: map[string]*Log{}, subscriptions: map[*subscription]bool{}},
	}
	c.batchLimit.Store(maxBatch)
	if opts.URL == "" {
		c.opts.Dir = cmp.Or(opts.Dir, "sdgate-data")
		c.embedded, err = embed(*c.opts)
		if err != nil {
			return nil, err
		}
		c.spawn(func() { c.embedded.supervise(c.ctx) })
	}
	if err := c.dial(0); err != nil {
		c.Close()
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	if c.embedded == nil {
		c.Subscribe(appendedSubject, c.hearAppend)
	}
	return c, nil
}

func (c *Conn) dial(number uint64) error {
	remember := func(_ *nats.Conn, err error) {
		if err != nil {
			c.lastErr.Store(&asyncError{err, time.Now()})
		}
	}
	options := append([]nats.Option{
		nats.Name("sdgate"),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectWait(reconnectWait),
		// A write that waited out an outage in a buffer would land long after it was given up.
		nats.ReconnectBufSize(-1),
		// Leave a frozen server within seconds.
		nats.PingInterval(2 * time.Second), nats.MaxPingsOutstanding(3),
		nats.DisconnectErrHandler(remember), nats.ReconnectErrHandler(remember),
		nats.ErrorHandler(func(nc *nats.Conn, _ *nats.Subscription, err error) {
			remember(nc, err)
			c.opts.Logger.Debug("NATS reported an error", "error", err)
			if errors.Is(err, nats.ErrPermissionViolation) {
				about, _, _ := strings.Cut(err.Error(), ".sdgate-")
				about, _, _ = strings.Cut(about, "_INBOX.")
				c.warnOnce("the NATS user lacks one of its permissions: " + about)
			}
		}),
	}, c.opts.NATS...)
	if c.embedded != nil {
		options = append(options, nats.InProcessServer(c.embedded), nats.PingInterval(time.Minute))
	}
	nc, err := nats.Connect(c.opts.URL, options...)
	if err != nil {
		return err
	}
	js, err := jetstream.NewWithAPIPrefix(nc, c.apiPrefix(), jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		nc.Close()
		return err
	}

	c.mu.Lock()
	c.client.Store(&client{js, number})
	for s := range c.subscriptions {
		s.current, _ = nc.Subscribe(s.subject, s.handle) // if it fails, this client is replaced in turn
	}
	c.mu.Unlock()
	c.spawn(func() { c.redial(nc, number+1) })
	return nil
}

// redial waits until a client is closed, and replaces it.
func (c *Conn) redial(nc *nats.Conn, number uint64) {
	if closed := nc.StatusChanged(nats.CLOSED); !nc.IsClosed() {
		select {
		case <-closed:
		case <-c.ctx.Done():
			return
		}
	}
	c.lastErr.Store(&asyncError{cmp.Or(nc.LastError(), nats.ErrConnectionClosed), time.Now()})
	c.opts.Logger.Warn("the connection to NATS was closed, and is made anew", "error", nc.LastError())
	for retry.Sleep(c.ctx, reconnectWait) == nil {
		err := c.dial(number)
		if err == nil {
			return
		}
		c.lastErr.Store(&asyncError{err, time.Now()})
	}
}

// spawn runs a goroutine that Close waits for.
func (c *Conn) spawn(run func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() == nil {
		c.running.Go(run)
	}
}

// Close closes the connection and stops the embedded server.
func (c *Conn) Close() {
	c.mu.Lock()
	logs := c.logs
	c.logs = map[string]*Log{}
	c.cancel(nats.ErrConnectionClosed)
	c.mu.Unlock()

	closeClient := func() {
		if client := c.client.Load(); client != nil {
			client.Conn().Close()
		}
	}
	defer time.AfterFunc(time.Second, closeClient).Stop() // that ends the requests to a server that is frozen
	c.running.Wait()
	closeClient()
	for _, l := range logs {
		l.saveIndex()
	}
	c.embedded.close()
}

// JetStream returns the connection's JetStream client. If NATS has closed one for good, a later
// call returns another.
func (c *Conn) JetStream() jetstream.JetStream { return c.client.Load().JetStream }

func (c *Conn) nc() *nats.Conn { return c.JetStream().Conn() }

func (c *Conn) apiPrefix() string {
	if c.opts.Domain == "" {
		return jetstream.DefaultAPIPrefix
	}
	return "$JS." + c.opts.Domain + ".API."
}

// epoch changes whenever the connection has been made anew.
func (c *Conn) epoch() uint64 {
	client := c.client.Load()
	return client.number<<32 + client.Conn().Stats().Reconnects
}

// Subscribe subscribes to a plain NATS subject, on this client and any that replaces it. The subject
// must be valid, and may have wildcards.
func (c *Conn) Subscribe(subject string, handle nats.MsgHandler) (unsubscribe func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &subscription{subject: subject, handle: handle}
	s.current, _ = c.nc().Subscribe(subject, handle) // if the client is closed, the next one subscribes
	c.subscriptions[s] = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.subscriptions, s)
		_ = s.current.Unsubscribe()
	}
}

// Check reports whether the server can be used now. If it never can, the error is
// ErrIncompatible.
func (c *Conn) Check(ctx context.Context) error {
	nc := c.nc()
	if !nc.IsConnected() {
		return c.Explain(nats.ErrDisconnected)
	}
	var major, minor int
	version := nc.ConnectedServerVersion()
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && (major < 2 || major == 2 && minor < 12) {
		return fmt.Errorf("%w: the server is version %s, and sdgate needs 2.12 or later for atomic batches", ErrIncompatible, version)
	}
	_, err := c.JetStream().AccountInfo(ctx)
	offered, _ := nc.ConnectedServerJetStream()
	switch missing := errors.Is(err, jetstream.ErrJetStreamNotEnabled); {
	case c.embedded != nil:
	case missing && c.opts.Domain != "":
		return fmt.Errorf("no JetStream answers in the domain %.100q; check SDGATE_NATS_DOMAIN and the leaf node's connection", c.opts.Domain)
	case missing && !offered || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return fmt.Errorf("%w: JetStream is not enabled on the server or for this account; start nats-server with --jetstream, or on a leaf node set SDGATE_NATS_DOMAIN", ErrIncompatible)
	}
	return c.Explain(err)
}

package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// formatVersion is the version of what this package and package state store.
const formatVersion = 1

const (
	formatKey      = "sdgate.format"
	requestTimeout = 5 * time.Second
)

// ErrIncompatible means that waiting will not help: the server lacks what sdgate needs,
// or holds data from a newer sdgate.
var ErrIncompatible = errors.New("cannot use this NATS")

func newerFormat(what string, format int) error {
	return fmt.Errorf("%w: %s has storage format %d, and this sdgate reads up to %d; upgrade sdgate",
		ErrIncompatible, what, format, formatVersion)
}

// Options says which NATS to use. The zero Options embeds a server.
type Options struct {
	// URL names external servers, separated by commas. If it is empty, a server is embedded.
	URL string
	// NATS holds credentials and TLS settings for an external server.
	NATS []nats.Option
	// Replicas is the number of copies of each stream. Zero means three on a cluster.
	Replicas int

	// Dir is where the embedded server stores its data. The default is sdgate-data.
	Dir string
	// MaxPayload is the embedded server's max_payload. Zero means 8 MiB.
	MaxPayload int32

	Logger *slog.Logger // by default nothing is logged
}

// Conn is a connection to NATS. It is safe for concurrent use.
type Conn struct {
	nc       *nats.Conn
	js       jetstream.JetStream
	replicas int
	embedded *embedded
	lastErr  atomic.Pointer[error] // why the connection is down
}

// Connect starts the embedded server, or starts connecting to an external one. It does
// not wait for that: the connection is retried for as long as it is open. See Check.
func Connect(opts Options) (_ *Conn, err error) {
	logger := cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	c := &Conn{replicas: max(opts.Replicas, 0)}
	remember := func(_ *nats.Conn, err error) {
		if err != nil {
			c.lastErr.Store(&err)
		}
	}
	options := append([]nats.Option{
		nats.Name("sdgate"),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(500 * time.Millisecond),
		// A write that waited out an outage in a buffer would land long after it was given up.
		nats.ReconnectBufSize(-1),
		// Leave a frozen server within seconds.
		nats.PingInterval(2 * time.Second), nats.MaxPingsOutstanding(3),
		nats.DisconnectErrHandler(remember), nats.ReconnectErrHandler(remember),
		nats.ErrorHandler(func(nc *nats.Conn, _ *nats.Subscription, err error) {
			remember(nc, err)
			logger.Debug("NATS reported an error", "error", err)
		}),
	}, opts.NATS...)

	if opts.URL == "" {
		c.embedded, err = embed(opts, logger)
		if err != nil {
			return nil, err
		}
		options = append(options, nats.InProcessServer(c.embedded.server), nats.PingInterval(time.Minute))
	}
	c.nc, err = nats.Connect(opts.URL, options...)
	if err == nil {
		c.js, err = jetstream.New(c.nc, jetstream.WithDefaultTimeout(requestTimeout))
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	return c, nil
}

// Close closes the connection and stops the embedded server.
func (c *Conn) Close() {
	if c.nc != nil {
		c.nc.Close()
	}
	if c.embedded != nil {
		c.embedded.stop()
	}
}

// JetStream returns the connection's JetStream client.
func (c *Conn) JetStream() jetstream.JetStream { return c.js }

// reconnects counts the times that the connection has been made anew.
func (c *Conn) reconnects() uint64 { return c.nc.Stats().Reconnects }

// Check reports whether the server can be used now. If it never can, the error is
// ErrIncompatible.
func (c *Conn) Check(ctx context.Context) error {
	if !c.nc.IsConnected() {
		return c.Explain(nats.ErrDisconnected)
	}
	var major, minor int
	version := c.nc.ConnectedServerVersion()
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && (major < 2 || major == 2 && minor < 12) {
		return fmt.Errorf("%w: the server is version %s, and sdgate needs 2.12 or later for atomic batches", ErrIncompatible, version)
	}
	_, err := c.js.AccountInfo(ctx)
	offered, _ := c.nc.ConnectedServerJetStream()
	if errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) && !offered {
		return fmt.Errorf("%w: JetStream is not enabled on the server or for this account; start nats-server with --jetstream", ErrIncompatible)
	}
	return c.Explain(err)
}

// JetStream's codes for a write that it refuses.
var (
	conflictCodes = []jetstream.ErrorCode{10071, 10164}
	fullCodes     = []jetstream.ErrorCode{10002, 10023, 10047, 10077}
)

// Explain rewords an error from NATS for an operator. A write whose condition did not hold
// gives ErrConflict. It returns nil for nil.
func (c *Conn) Explain(err error) error {
	api, isAPI := errors.AsType[*jetstream.APIError](err)
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case isAPI && slices.Contains(conflictCodes, api.ErrorCode):
		return ErrConflict
	case !c.nc.IsConnected():
		if cause := c.lastErr.Load(); cause != nil {
			err = *cause
		}
		return fmt.Errorf("NATS is unreachable: %w", err)
	case isAPI && slices.Contains(fullCodes, api.ErrorCode):
		return fmt.Errorf("NATS refuses to store more; check its storage limit and its disk: %w", err)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, nats.ErrTimeout),
		errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrNoStreamResponse):
		return fmt.Errorf("JetStream does not answer; it may be electing a leader: %w", err)
	}
	return err
}

// Stream opens one of sdgate's streams, and creates it from cfg if it is missing. Every
// such stream is on disk, keeps one message per subject, and is read from its leader.
func (c *Conn) Stream(ctx context.Context, cfg jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := c.js.Stream(ctx, cfg.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		cfg.Storage, cfg.MaxMsgsPerSubject, cfg.Replicas = jetstream.FileStorage, 1, c.replicas
		if c.replicas == 0 && c.nc.ConnectedClusterName() != "" {
			cfg.Replicas = 3
		}
		// No message has an id. With the default, a restart would read two minutes of them to look for ids.
		cfg.Duplicates = 100 * time.Millisecond
		cfg.Metadata = map[string]string{formatKey: strconv.Itoa(formatVersion)}
		stream, err = c.js.CreateStream(ctx, cfg)
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			stream, err = c.js.Stream(ctx, cfg.Name) // another worker was first
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", cfg.Name, c.Explain(err))
	}
	format, err := strconv.Atoi(stream.CachedInfo().Config.Metadata[formatKey])
	if err != nil {
		return nil, fmt.Errorf("%w: stream %s was not made by sdgate", ErrIncompatible, cfg.Name)
	}
	if format > formatVersion {
		return nil, newerFormat("stream "+cfg.Name, format)
	}
	return stream, nil
}

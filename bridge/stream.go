package bridge

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/internal/disk"
)

// formatVersion is the version of what this package and package state store.
const formatVersion = 2

const formatKey = "sdgate.format"

// smallStream is the most that a stream other than a log reserves, where each must have a limit.
const smallStream = 256 << 20

func newerFormat(what string, format int) error {
	return fmt.Errorf("%w: %s has storage format %d, and this sdgate reads up to %d; upgrade sdgate",
		ErrIncompatible, what, format, formatVersion)
}

func checkFormat(info *jetstream.StreamInfo) error {
	format, err := strconv.Atoi(info.Config.Metadata[formatKey])
	if err != nil {
		return fmt.Errorf("%w: stream %s was not made by sdgate", ErrIncompatible, info.Config.Name)
	} else if format > formatVersion {
		return newerFormat("stream "+info.Config.Name, format)
	}
	return nil
}

// Stream opens one of sdgate's streams, and creates it from cfg if it is missing. Every
// such stream is on disk, and is read from its leader. It keeps one message per subject,
// unless cfg has -1 for that.
func (c *Conn) Stream(ctx context.Context, cfg jetstream.StreamConfig) (jetstream.Stream, error) {
	if cfg.MaxMsgsPerSubject != -1 {
		cfg.MaxMsgsPerSubject = 1
	}
	if cfg.MaxBytes == 0 {
		cfg.MaxBytes = min(c.opts.MaxBytes, smallStream)
	}
	return c.stream(ctx, cfg)
}

func (c *Conn) stream(ctx context.Context, cfg jetstream.StreamConfig) (jetstream.Stream, error) {
	js := c.JetStream()
	stream, err := js.Stream(ctx, cfg.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = c.create(ctx, js, cfg)
	}
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", cfg.Name, c.Explain(err))
	}
	return stream, checkFormat(stream.CachedInfo())
}

func (c *Conn) create(ctx context.Context, js jetstream.JetStream, cfg jetstream.StreamConfig) (jetstream.Stream, error) {
	// On a full disk, the stream may be there and have failed to open.
	if err := c.embedded.checkFree(minFree); err != nil {
		return nil, err
	}
	cfg.Storage, cfg.Replicas = jetstream.FileStorage, c.opts.Replicas
	if c.opts.Replicas == 0 && (js.Conn().ConnectedClusterName() != "" || c.opts.Domain != "") {
		cfg.Replicas = 3
	}
	// No message has an id. With the default, a restart would read two minutes of them to look for ids.
	cfg.Duplicates = 100 * time.Millisecond
	cfg.Metadata = map[string]string{formatKey: strconv.Itoa(formatVersion)}
	stream, err := js.CreateStream(ctx, cfg)
	if codeOf(err) == notClustered && c.opts.Replicas == 0 {
		cfg.Replicas = 1 // a leaf node gives its own name as a cluster's
		stream, err = js.CreateStream(ctx, cfg)
	}
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return js.Stream(ctx, cfg.Name) // another worker was first
	}
	return stream, err
}

// room returns by how much a stream may grow, as far as can be told. An external server does not
// say how full its disk is.
func (c *Conn) room(ctx context.Context, info *jetstream.StreamInfo) (int64, error) {
	free := int64(math.MaxInt64)
	if c.embedded != nil {
		free = disk.Free(c.opts.Dir) - reserve
	}
	if info.Config.MaxBytes > 0 {
		return min(free, info.Config.MaxBytes-int64(info.State.Bytes)), nil
	}
	account, err := c.JetStream().AccountInfo(ctx)
	if err != nil {
		return 0, c.Explain(err)
	}
	replicas := int64(max(info.Config.Replicas, 1))
	if tier, ok := account.Tiers["R"+strconv.FormatInt(replicas, 10)]; ok && tier.Limits.MaxStore > 0 {
		return min(free, tier.Limits.MaxStore-int64(tier.Store)/replicas), nil
	} else if account.Limits.MaxStore > 0 {
		return min(free, (account.Limits.MaxStore-int64(account.Store))/replicas), nil
	}
	return free, nil
}

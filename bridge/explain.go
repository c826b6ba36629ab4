package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// JetStream's codes for errors that sdgate acts on.
const (
	tooManyConsumers jetstream.ErrorCode = 10026
	wrongSequence    jetstream.ErrorCode = 10071
	notClustered     jetstream.ErrorCode = 10074
	sequenceInFlight jetstream.ErrorCode = 10164
	batchDropped     jetstream.ErrorCode = 10176
	batchTooLarge    jetstream.ErrorCode = 10199
)

const storeIsFull = "NATS refuses to store more; check its storage limit and its disk"

// hints say what to do about others.
var hints = map[jetstream.ErrorCode]string{
	10002:        storeIsFull,
	10023:        storeIsFull,
	10047:        storeIsFull,
	10077:        storeIsFull,
	10005:        "NATS has too few servers with room for the stream; check them, or lower SDGATE_NATS_REPLICAS",
	notClustered: "NATS is not a cluster; unset SDGATE_NATS_REPLICAS",
	10027:        "NATS allows no further stream; raise the account's max_streams to one more than there are collections",
	10054:        "the fragment is over the stream's max_msg_size; remove that limit",
	10113:        "the account has max_bytes_required; set SDGATE_NATS_MAX_BYTES",
	10122:        "SDGATE_NATS_MAX_BYTES is over what the account allows one stream",
	10210:        "NATS has too many batches under way; raise limits.batch.max_inflight_total",
}

// codeOf returns zero unless the error is JetStream's.
func codeOf(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}

// asyncError is one that NATS reported apart from any request.
type asyncError struct {
	error
	at time.Time
}

// Explain rewords an error from NATS for an operator. A write whose condition did not hold
// gives ErrConflict. It returns nil for nil.
func (c *Conn) Explain(err error) error {
	code, last := codeOf(err), c.lastErr.Load()
	silent := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout)
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, ErrLost) || errors.Is(err, ErrIncompatible):
		return err
	case code == wrongSequence || code == sequenceInFlight:
		return ErrConflict
	case c.embedded.observe(err.Error()) != nil:
		return c.embedded.failure()
	case !c.nc().IsConnected():
		if last != nil {
			err = last.error
		}
		return fmt.Errorf("NATS is unreachable: %w", err)
	case hints[code] != "":
		return fmt.Errorf("%s: %w", hints[code], err)
	case errors.Is(err, nats.ErrMaxPayload):
		return fmt.Errorf("the message is over the NATS max_payload of %d bytes: %w", c.nc().MaxPayload(), err)
	case silent && last != nil && errors.Is(last.error, nats.ErrPermissionViolation) && time.Since(last.at) < 2*appendTimeout:
		return fmt.Errorf("the NATS user lacks one of its permissions: %w", last.error)
	case silent || errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse):
		return fmt.Errorf("JetStream does not answer; it may be electing a leader, or have stopped on a full disk: %w", err)
	}
	return err
}

// warnOnce logs a setting of NATS that sdgate works around.
func (c *Conn) warnOnce(message string) {
	if _, warned := c.warnings.LoadOrStore(message, true); !warned {
		c.opts.Logger.Warn(message)
	}
}

package gateway

import (
	"errors"
	"fmt"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

// current is where Run publishes what it knows, for every other goroutine to read.
type current struct {
	worker.Shared[known]
	nats worker.Health
}

type known struct {
	config  *config.Config
	summary config.Summary
	loaded  time.Time
	store   *state.Store // nil until NATS has been reached
	public  *public      // nil until then too, and without the server role
	share   state.Share
	closing bool
}

func (c *current) config() *config.Config { return c.Get().config }

func (c *current) ready() error {
	switch k, err := c.Get(), c.nats.Err(); {
	case k.closing:
		return errors.New("stopping")
	case err == nil && k.share.Replicas == nil:
		return errors.New("starting")
	default:
		return err
	}
}

func (c *current) readyStore() (*state.Store, error) {
	if err := c.ready(); err != nil {
		return nil, fmt.Errorf("not ready: %w", err)
	}
	return c.Get().store, nil
}

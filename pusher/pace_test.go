package pusher

import (
	"context"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestABatchFillsWhileItWaitsForItsTurn(t *testing.T) {
	var r *rig
	turns := 0
	r = newRig(t, func(c *Config) {
		c.Pace = func(context.Context) (func(), error) {
			sdtest.Expect(t, "the state", r.status().State, RateLimited)
			r.put("a=2 b=1")
			return func() { turns++ }, nil
		}
	})
	r.put("a=1")
	r.catchUp()
	r.expectSent("a=2 b=1")
	sdtest.Expect(t, "the turns", turns, 1)
}

func TestStopDoesNotWaitForATurn(t *testing.T) {
	var r *rig
	r = newRig(t, func(c *Config) {
		c.Pace = func(ctx context.Context) (func(), error) {
			r.Stop()
			<-ctx.Done()
			return nil, ctx.Err()
		}
	})
	r.put("a=1")
	sdtest.Must(t, r.Run(t.Context()))
	r.expectSent()
	r.expectCheckpoint(0)
}

func TestAPaceNeedNotHearOfTheEnd(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Pace = func(context.Context) (func(), error) { return nil, nil } })
	r.put("a=1")
	r.catchUp()
	r.expectSent("a=1")
}

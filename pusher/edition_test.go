package pusher

import (
	"context"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func (r *rig) makeEdition(name, shorthand string) {
	r.writer.SetEdition(name)
	r.put(shorthand)
	sdtest.Must(r.t, r.writer.MarkEdition(r.t.Context()))
}

func TestWhatWasReadUnderAnotherEditionIsNotSent(t *testing.T) {
	var r *rig
	wanted, meanwhile := "wide", func() {}
	r = newRig(t, func(c *Config) {
		c.Edition, c.MaxEntries = func() string { return wanted }, 1
		c.Pace = func(context.Context) (func(), error) {
			meanwhile()
			meanwhile = func() {}
			return func() {}, nil
		}
	})
	r.makeEdition("wide", "a=wide")
	meanwhile = func() { wanted = "narrow" }
	r.round()
	r.round()
	r.expectSent()
	sdtest.Expect(t, "the state", r.status().State, Waiting)
	r.makeEdition("narrow", "a=narrow")
	r.catchUp()
	r.expectSent("a=narrow")

	// A whole edit may pass between reading and sending.
	r.put("b=narrow")
	meanwhile = func() {
		wanted = "narrower"
		r.makeEdition(wanted, "b=narrower")
	}
	r.catchUp()
	r.expectSent("b=narrower")
}

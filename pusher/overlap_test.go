package pusher

import (
	"errors"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestTwoCollectionsThatWriteOneResourceToAGraphAreWarnedOf(t *testing.T) {
	r := newRig(t, func(c *Config) { c.SharesGraphWith = []string{"others"} })
	other := r.another(func(c *Config) { c.Collection = "others" })
	other.openLog()
	other.put("shared=1 gone=1")
	other.put("gone=")
	r.put("own=1 gone=1")
	r.catchUp()
	sdtest.Expect(t, "the warning", r.status().Warning, "")

	r.put("shared=")
	r.catchUp()
	r.restart()
	r.round()
	expectText(t, errors.New(r.status().Warning), "others", base+"shared")
	r.restart(func(c *Config) { c.SharesGraphWith = nil })
	r.round()
	sdtest.Expect(t, "the warning once each has a graph", r.status().Warning, "")
}

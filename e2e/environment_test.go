package e2e

import (
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestTwoVariablesAreEnoughToRun(t *testing.T) {
	t.Parallel()
	source, subscriber := sdtest.NewSource(t, sdtest.SourceOptions{}), sdtest.NewSubscriber(t)
	source.Put(sdtest.Resource(1), "one")
	g := rig.Run(t, "", "SDGATE_SOURCES=things="+source.URL, "SDGATE_SUBSCRIBERS=search="+subscriber.URL)

	sdtest.Converge(t, source.State, subscriber.State)
	g.Await("a healthy delivery", func(s rig.Status) bool { return s.Healthy && s.Delivery("search", "things").Delivered == 1 })
	g.Restart()
}

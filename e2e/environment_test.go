package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestTwoVariablesAreEnoughToRun(t *testing.T) {
	t.Parallel()
	things, others := sourceOf(t, 3), sourceOf(t, 0)
	others.Put("http://example.org/other", "another")
	search, archive := sdtest.NewSubscriber(t), sdtest.NewSubscriber(t)
	g := rig.Run(t, "",
		fmt.Sprintf("SDGATE_SOURCES=things=%s,others=%s", things.Address(sdtest.OverviewFeed), others.Address(sdtest.FragmentsFeed)),
		fmt.Sprintf("SDGATE_SUBSCRIBERS=search=%s,archive=%s", search.URL, archive.URL))

	both := things.State()
	maps.Copy(both, others.State())
	for _, s := range []*sdtest.Subscriber{search, archive} {
		sdtest.Converge(t, func() map[string]string { return both }, s.State)
	}
	g.Await("four healthy deliveries", func(s rig.Status) bool {
		return s.Healthy && len(s.Deliveries) == 4 && s.Delivery("search", "things").Delivered == 3
	})
	if code, _ := g.Get("/healthz"); code != http.StatusOK {
		t.Errorf("/healthz gives %d", code)
	}
	g.Stop()
}

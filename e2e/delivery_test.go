package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"syscall"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/pusher"
)

func TestSubscribersFollowFiveThousandChangingResources(t *testing.T) {
	t.Parallel()
	const resources = 5000
	source := sdtest.NewSource(t, sdtest.SourceOptions{PageSize: 1000, Gzip: true})
	fill(source, resources, "first")
	search, archive := sdtest.NewSubscriber(t), sdtest.NewSubscriber(t)
	g := rig.New(t, things(source.URL)+subscriber("search", search.URL)+subscriber("archive", archive.URL))
	g.Edit("100ms", "500ms")
	g.Start()

	// The source goes on changing while it is read.
	random := rand.New(rand.NewPCG(1, 2))
	for wave := range 10 {
		sdtest.Eventually(t, "more fetches", func() bool { return source.Requests(sdtest.FragmentData) >= wave*resources/10 })
		for i := range 100 {
			if resource := sdtest.Resource(random.IntN(resources)); i%10 == 0 {
				source.Delete(resource)
			} else {
				source.Put(resource, fmt.Sprint("wave ", wave))
			}
		}
	}
	converge(t, source, search, archive)
	awaitIdle(g)

	had := map[*sdtest.Subscriber]int{search: len(search.Entries()), archive: len(archive.Entries())}
	g.Restart()
	wantOnlyNews(t, source, had)

	awaitIdle(g)
	fetches, late := source.Requests(sdtest.FragmentData, sdtest.SnapshotData), sdtest.NewSubscriber(t)
	g.Edit("subscribers:\n", "subscribers:\n"+subscriber("late", late.URL))
	converge(t, source, late)
	if more := source.Requests(sdtest.FragmentData, sdtest.SnapshotData) - fetches; more != 0 {
		t.Errorf("a new subscriber cost the source %d requests for data", more)
	}
}

func TestStartNowSkipsTheFirstLoadAndPausedWaits(t *testing.T) {
	t.Parallel()
	source, fresh, resting := sourceOf(t, 20), sdtest.NewSubscriber(t), sdtest.NewSubscriber(t)
	g := rig.Run(t, things(source.URL)+subscriber("fresh", fresh.URL, "start: now")+subscriber("resting", resting.URL, "paused: true"))
	g.Await("the first load", func(s rig.Status) bool { return s.Delivery("fresh", "things").State == pusher.Current })
	wantOnlyNews(t, source, map[*sdtest.Subscriber]int{fresh: 0})

	g.Await("a paused backlog", func(s rig.Status) bool {
		d := s.Delivery("resting", "things")
		return d.State == pusher.Paused && d.Backlog == 21
	})
	if resting.Requests() != 0 {
		t.Error("a paused subscriber was sent a request")
	}
	g.Edit("paused: true", "paused: false")
	converge(t, source, resting)
}

// holdRequests has a subscriber hold its answers until release is called.
func holdRequests(t *testing.T, s *sdtest.Subscriber) (release func()) {
	gate := make(chan struct{})
	release = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(release)
	s.Respond(func(sdtest.Batch) sdtest.Response {
		<-gate
		return sdtest.Response{}
	})
	return release
}

func TestSIGTERMLetsABatchFinish(t *testing.T) {
	t.Parallel()
	source, search := sourceOf(t, 1), sdtest.NewSubscriber(t)
	release := holdRequests(t, search)
	g := rig.Run(t, things(source.URL)+subscriber("search", search.URL))
	sdtest.Eventually(t, "a request", func() bool { return search.Requests() == 1 })

	g.Signal(syscall.SIGTERM)
	sdtest.Eventually(t, "the gateway to be stopping", func() bool { return !g.Ready() })
	release()
	if code := g.Wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	g.Start()
	wantOnlyNews(t, source, map[*sdtest.Subscriber]int{search: 1})
}

func TestKilledGatewayResumesAtTheUnansweredBatch(t *testing.T) {
	t.Parallel()
	source, search := sourceOf(t, 50), sdtest.NewSubscriber(t)
	g := rig.Run(t, things(source.URL)+subscriber("search", search.URL))
	converge(t, source, search)

	// This batch is never applied, so only sending it again can bring the subscriber level.
	search.Respond(func(b sdtest.Batch) sdtest.Response {
		<-b.Request.Context().Done()
		return sdtest.Response{Status: http.StatusServiceUnavailable}
	})
	requests := search.Requests()
	source.Delete(sdtest.Resource(0))
	sdtest.Eventually(t, "a request", func() bool { return search.Requests() > requests })
	g.Kill()
	sdtest.Eventually(t, "the request to end", func() bool { return len(search.Batches()) > requests })
	search.Respond(nil)
	source.Put(sdtest.Resource(1), "changed meanwhile")

	g.Start()
	converge(t, source, search)
	unanswered, entries := search.Batches()[requests].Entries[0], search.Entries()
	if len(entries) != 52 || entries[50].ID != unanswered.ID {
		t.Errorf("after the first load want entry %s again and one more, got %+v", unanswered.ID, entries[50:])
	}
}

package ops

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestExitCodeAndLogFollowAFailureFromStartToEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t).start().settle()
	wantText(t, w.sdgate(0, "status"), "healthy, 1 replica", "things", "search", "current")

	before := w.search.Requests()
	w.search.Respond(func(sdtest.Batch) sdtest.Response { return sdtest.Response{Status: 503, Body: "out to lunch"} })
	w.source.Put(sdtest.Resource(0), "second")
	sdtest.Eventually(t, "three attempts", func() bool { return w.search.Requests() >= before+3 })
	wantText(t, w.sdgate(1, "status"), "NOT HEALTHY", "503", "out to lunch", "next try in")
	var s rig.Status
	if err := json.Unmarshal([]byte(w.sdgate(1, "status", "--json")), &s); err != nil {
		t.Fatal(err)
	}
	if d := s.Delivery("search", "things"); d.Backlog != 1 || d.Oldest.IsZero() || d.LastSuccess.IsZero() || d.Replica != s.Replica {
		t.Errorf("the delivery is %+v", d)
	}
	w.awaitHolding(sdtest.Resource(0), "search", "waiting")

	before = w.source.Requests()
	w.source.Intercept(func(rw http.ResponseWriter, _ sdtest.Request) bool {
		rw.WriteHeader(http.StatusBadGateway)
		return true
	})
	sdtest.Eventually(t, "two polls", func() bool { return w.source.Requests() >= before+3 })
	w.source.Intercept(nil)
	w.search.Respond(nil)
	w.sdgate(0, "retry", "search")
	w.sdgate(0, "retry", "--collection", "things")
	w.settle().sdgate(0, "status")

	w.Stop()
	for _, line := range []string{"delivery is failing", "delivery has recovered", "polling is failing", "polling has recovered"} {
		if n := strings.Count(w.Output(), line); n != 1 {
			t.Errorf("%q is logged %d times", line, n)
		}
	}
	wantText(t, w.sdgate(2, "status"), "no gateway answers")
}

func TestEntriesWithNoIdentityAreCountedAndHealthy(t *testing.T) {
	t.Parallel()
	w := newWorld(t).start().settle()
	entry := `<entry><id>urn:nameless</id><updated>` + time.Now().UTC().Format(time.RFC3339) + `</updated><link rel="alternate" href="/fragment"/></entry>`
	w.source.Intercept(func(rw http.ResponseWriter, r sdtest.Request) bool {
		if r.Kind == sdtest.FragmentsFeed {
			_, _ = io.WriteString(rw, `<feed xmlns="http://www.w3.org/2005/Atom">`+entry+`</feed>`)
		}
		return r.Kind == sdtest.FragmentsFeed
	})
	w.Await("the count", func(s rig.Status) bool { return s.Collection("things").Unidentified == 1 })
	w.sdgate(0, "status")
}

func TestTerminalEscapesStayText(t *testing.T) {
	t.Parallel()
	w := newWorld(t).start().settle()
	const resource = "http://example.org/\u202egnp"
	w.park(resource, "no \x1b[2J\u009b31m\a thanks")
	for _, out := range []string{
		w.sdgate(1, "status"), w.sdgate(1, "status", "--json"), w.sdgate(0, "lookup", resource), w.sdgate(0, "lookup", "--json", resource),
	} {
		if wantText(t, out, "thanks", `\u202egnp`); strings.ContainsAny(out, "\x1b\u009b\a\u202e") {
			t.Errorf("a control character reaches the terminal: %q", out)
		}
	}
}

func TestWatchShowsBarsForASnapshotAndABackfill(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	download, batches := make(chan struct{}), make(chan struct{}, 5)
	snapshot := sdtest.Fragment(sdtest.Resource(0), "first")
	w.source.Intercept(func(rw http.ResponseWriter, r sdtest.Request) bool {
		if r.Kind != sdtest.SnapshotData {
			return false
		}
		padding := strings.Repeat(" ", 1<<20)
		rw.Header().Set("Content-Type", sdtest.RDFXML)
		rw.Header().Set("Content-Length", fmt.Sprint(len(snapshot)+2*len(padding)))
		_, _ = io.WriteString(rw, string(snapshot)+padding)
		_ = http.NewResponseController(rw).Flush()
		select {
		case <-download:
		case <-r.Context().Done():
		}
		_, _ = io.WriteString(rw, padding)
		return true
	})
	w.search.Respond(func(b sdtest.Batch) sdtest.Response {
		select {
		case <-batches:
		case <-b.Request.Context().Done():
		}
		return sdtest.Response{}
	})
	w.config = strings.Replace(w.config, "[things]", "[things], batch: {entries: 1}", 1)

	watch := w.start().command("status", "--watch")
	watch.AwaitOutput("snapshot: downloading [")
	close(download)
	watch.AwaitOutput("sending [--------------------] 0%")
	batches <- struct{}{}
	watch.AwaitOutput("sending [####----------------] 20%")
	watch.Signal(os.Interrupt)
	wantExit(t, watch, 0)
}

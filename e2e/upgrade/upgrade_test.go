package upgrade

import (
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAReleasedDataFolderOpensWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t, false)
	unpack(t, w.dataDir())
	w.expectEverything()
}

func TestAReleasedStoreOpensWholeOnAnExternalNATS(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t, func(opts *server.Options) { unpack(t, opts.StoreDir) })
	newWorld(t, false, "SDGATE_NATS_URL="+nats.URL).expectEverything()
}

func (w *world) expectEverything() {
	t, want := w.t, recorded(w.t)

	// With the source down and one subscriber paused, all is as the release left it.
	w.source.Intercept(func(out http.ResponseWriter, _ sdtest.Request) bool {
		out.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	refuse(w.current, "parked")
	w.configure(map[string]string{"current": "", "lagging": "paused: true", "late": "start: now"})
	w.Start()
	s := w.Await("the stored records", func(s rig.Status) bool {
		return s.Collection(people).FailingCount == 1 && s.Delivery("current", people).ParkedCount == 1 && s.Collection(topics).Resources == 3
	})
	sdtest.Expect(t, "what fails", s.Collection(people).Failing[0].Resource, base+"failing")
	sdtest.Expect(t, "what is parked", s.Delivery("current", people).Parked[0].Resource, base+"parked")
	sdtest.Expect(t, "the number of people", s.Collection(people).Resources, 4)
	sdtest.Expect(t, "the warnings", s.Collection(people).Warning+s.Collection(topics).Warning, "")
	sdtest.Expect(t, "what the gateway holds", w.ask(), want)
	sdtest.Expect(t, "the statements in the snapshot", strings.Count(w.pull(people+"/snapshot?syntax=ntriples"), "\n"), 4)
	sdtest.Expect(t, "the names in the snapshot", strings.Count(w.pull(topics+"/snapshot"), "<name>"), 3)

	// Then polling goes on from the cursor, and each subscriber gets just what it lacks.
	var since atomic.Pointer[string]
	w.source.Put(base+"failing", "first")
	w.source.Forget(time.Now())
	w.source.Intercept(func(_ http.ResponseWriter, r sdtest.Request) bool {
		if r.Kind == sdtest.FragmentsFeed {
			since.CompareAndSwap(nil, new(r.URL.Query().Get("since")))
		}
		return false
	})
	w.current.Respond(nil)
	w.Edit("paused: true", "")
	sdtest.Expect(t, "the exit code", w.Command("retry", "current", "--admin", w.Admin).Wait(), 0)
	if w.Status().Collection(topics).Log.Restore.Taken.IsZero() {
		w.push("Oslo", "oslo") // as it is logged, so no change but after a restore
	}
	w.push("Tromsø", "tromso")

	w.expectSent(w.current, want, "parked")
	w.expectSent(w.late, want)
	w.expectSent(w.lagging, want, "parked", "given-up", "changed", "deleted", "bergen", "christiania", "stavanger")
	sdtest.Expect(t, "the first since", *since.Load(), want.Cursor.Add(-5*time.Minute-time.Second).Format(time.RFC3339))
}

// expectSent waits for the newest change of each collection. Beside those, the subscriber must
// have got only the named resources, once, and under the ids that the release gave them.
func (w *world) expectSent(s *sdtest.Subscriber, release answers, resources ...string) {
	w.t.Helper()
	var want, got []string
	for _, e := range slices.Concat(release.Feeds[people], release.Feeds[topics]) {
		if slices.Contains(resources, strings.TrimPrefix(e.Resource, base)) {
			want = append(want, e.Resource+" "+e.ID)
		}
	}
	sdtest.Expect(w.t, "the number of recorded entries", len(want), len(resources))
	sdtest.Eventually(w.t, "the newest changes", func() bool {
		return s.State()[base+"failing"] == "first" && s.State()[base+"tromso"] != "" && len(s.Entries()) >= len(want)+2
	})
	for _, e := range s.Entries() {
		if e.Resource != base+"failing" && e.Resource != base+"tromso" {
			got = append(got, e.Resource+" "+e.ID)
		}
	}
	sdtest.Expect(w.t, "what was sent", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// The fixture's logs migrate in a moment, so a large one beside them sets the pace of the kills.
func TestAReleasedStoreOpensWholeAfterKillsInItsMigration(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"embedded", "external"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			const resources = 3000
			w := newWorld(t, false)
			unpack(t, w.dataDir())
			nats := sdtest.StartNATS(t, func(opts *server.Options) { opts.StoreDir = w.dataDir() })
			old := sdtest.NewFormat1(t, nats.URL, "large")
			for n := range resources {
				old.Put(sdtest.Resource(n), strings.Repeat("x", 10_000))
			}
			if kind == "embedded" {
				nats.Stop()
			} else {
				w.Env = append(w.Env, "SDGATE_NATS_URL="+nats.URL)
			}

			w.Configure("collections: {large: &received {receive: {anonymous: true}}, topic.maps: *received}")
			progress := regexp.MustCompile(`migrating the log to storage format 2: \d+%","collection":"large"`)
			for steps := range 3 {
				w.Launch()
				sdtest.Eventually(t, "progress", func() bool {
					return len(progress.FindAllString(w.Output(), -1)) > steps || w.Status().Collection("large").Resources > 0
				})
				w.Kill()
				if steps == 0 && !progress.MatchString(w.Output()) {
					t.Errorf("no progress was shown:\n%s", w.Output())
				}
			}
			w.Start()
			w.Await("the large log", func(s rig.Status) bool { return s.Healthy && s.Collection("large").Resources == resources })
			w.Stop()
			w.expectEverything()
		})
	}
}

func TestAMigratedStoreComesBackWholeFromABackup(t *testing.T) {
	t.Parallel()
	w := newWorld(t, false)
	unpack(t, w.dataDir())
	w.configure(map[string]string{"current": "paused: true", "lagging": "paused: true", "late": "paused: true"})
	w.source.Intercept(func(out http.ResponseWriter, _ sdtest.Request) bool {
		out.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	w.Start()
	sdtest.Expect(t, "the exit code of backup", w.Command("backup", "backup", "--admin", w.Admin).Wait(), 0)
	w.Stop()
	w.Env = append(w.Env, "SDGATE_DATA_DIR=restored")
	sdtest.Expect(t, "the exit code of restore", w.Command("restore", "backup").Wait(), 0)
	conn, _ := sdtest.Connect(t, bridge.Options{Dir: filepath.Join(w.Dir, "restored")})
	for _, collection := range []string{people, topics} {
		log, err := conn.Log(t.Context(), collection)
		sdtest.Must(t, err)
		sdtest.Must(t, log.Release(t.Context()))
	}
	conn.Close()
	w.expectEverything()
}

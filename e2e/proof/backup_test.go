package proof

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// restore stops the gateway, fills the store that some settings name, and starts on that.
func (w *world) restore(file string, settings ...string) {
	w.t.Helper()
	if w.Running() {
		w.Stop()
	}
	w.Env = append(w.Env, settings...)
	wantText(w.t, wantExit(w.t, w.Command("restore", file), 0), "restored")
	w.Start()
}

// addSubscriber returns a new one, once it has been sent all.
func (w *world) addSubscriber(name string) *sdtest.Subscriber {
	w.t.Helper()
	s := sdtest.NewSubscriber(w.t)
	w.Edit("subscribers:\n", "subscribers:\n"+subscriber(name, s))
	w.awaitDelivered(name)
	return s
}

func TestABackupUnderPushesRestoresWholeToAnExternalNATSAndBack(t *testing.T) {
	t.Parallel()
	for _, things := range []string{received, withHistory} {
		t.Run(things, func(t *testing.T) {
			t.Parallel()
			w := start(t, things)
			// Each sender goes round its resources, so a state says what must have come before it.
			const senders, each = 4, 25
			var acknowledged [senders]atomic.Int64
			resourceOf := func(sender, step int) string { return sdtest.Resource(sender*each + step%each) }
			ctx, stop := context.WithCancel(t.Context())
			var pushing sync.WaitGroup
			defer pushing.Wait()
			defer stop()
			for sender := range senders {
				pushing.Go(func() {
					for step := 1; ctx.Err() == nil; step++ {
						if status, _, err := send(http.MethodPost, w.Public+"/push/things", "application/atom+xml", feedOf(resourceOf(sender, step), strconv.Itoa(step))); status != http.StatusOK {
							t.Errorf("a push gave %d (%v)", status, err)
							return
						}
						acknowledged[sender].Store(int64(step))
					}
				})
			}
			var before [senders]int
			for sender := range senders {
				sdtest.Eventually(t, "some rounds", func() bool { before[sender] = int(acknowledged[sender].Load()); return before[sender] > 4*each })
			}
			wantText(t, w.sdgate(0, "backup", "first"), "1 collection")
			stop()
			pushing.Wait()

			nats := sdtest.StartNATS(t, func(o *server.Options) { o.JetStreamLimits.MaxBatchSize = 40 })
			w.restore("first", "SDGATE_NATS_URL="+nats.URL)
			w.sdgate(0, "resync", "things", "--confirm")
			external := w.addSubscriber("external")
			for sender := range senders {
				var steps []int
				for step := range each {
					n, _ := strconv.Atoi(external.State()[resourceOf(sender, step)])
					steps = append(steps, n)
				}
				if last := slices.Max(steps); last < before[sender] || slices.Min(steps) != last-each+1 {
					t.Errorf("%d pushes were acknowledged before the backup, which has %v", before[sender], steps)
				}
			}

			w.push("urn:later", "later")
			w.awaitDelivered("external")
			story := w.story(sdtest.Resource(1))
			w.sdgate(0, "backup", "second")
			w.restore("second", "SDGATE_NATS_URL=", "SDGATE_DATA_DIR=again")
			if things == withHistory {
				sdtest.Expect(t, "the history", w.story(sdtest.Resource(1)), story)
				wantText(t, fmt.Sprint(story), "[1, search ", " 26, search ", "external accepted")
			}
			w.sdgate(0, "resync", "things", "--confirm")
			embedded := w.addSubscriber("embedded")
			idsOf := func(s *sdtest.Subscriber) (ids []string) {
				for _, e := range s.Entries() {
					ids = append(ids, e.ID+" "+e.Value)
				}
				return ids
			}
			w.Kill()
			w.Start()
			w.awaitDelivered("external")
			sdtest.Expect(t, "the entries", idsOf(embedded), idsOf(external))
			sdtest.Expect(t, "the damage", w.Status().Collection("things").Log.Damaged.IsZero(), true)
		})
	}
}

func TestACutOrDamagedBackupAndAStoreInUseAreRefused(t *testing.T) {
	t.Parallel()
	w := start(t, received)
	w.push("urn:a", strings.Repeat(sdtest.Padding, 6))
	w.sdgate(0, "backup", "whole")
	whole, err := os.ReadFile(filepath.Join(w.Dir, "whole"))
	sdtest.Must(t, err)
	restore := func(code int, file string, settings ...string) string {
		t.Helper()
		return wantExit(t, rig.Exec(t, w.Dir, settings, "restore", file), code)
	}
	flipped := slices.Clone(whole)
	flipped[len(whole)-6] ^= 1
	for content, cause := range map[string]string{
		"": "cut off", string(whole[:len(whole)/2]): "cut off", string(whole[:len(whole)-1]): "cut off",
		string(flipped): "damaged", string(whole) + "more than this": "damaged", "collections: {things: {}}\n": "not a file that",
	} {
		w.WriteFile("bad", content)
		wantText(t, restore(1, "bad", "SDGATE_DATA_DIR=new"), cause, "nothing was written")
	}
	if _, err := os.Stat(filepath.Join(w.Dir, "new")); err == nil {
		t.Error("a bad file made a store")
	}
	wantText(t, restore(1, "whole", "SDGATE_DATA_DIR=new", "SDGATE_NATS_MAX_PAYLOAD=1048576"), "max_payload")
	wantText(t, restore(1, "whole"), "in use")
	w.Stop()
	wantText(t, restore(1, "whole"), "not empty")
	wantText(t, w.sdgate(2, "backup", "whole"), "no gateway")
	w.restore("whole", "SDGATE_DATA_DIR=new")
}

func TestAnUnfinishedRestoreKeepsGatewaysOutAndCanBeRunAgain(t *testing.T) {
	t.Parallel()
	w := start(t, received)
	w.push("urn:a", strings.Repeat(sdtest.Padding, 3))
	w.push("urn:b", strings.Repeat(sdtest.Padding, 3))
	w.sdgate(0, "backup", "whole")
	w.Stop()
	w.Env = append(w.Env, "SDGATE_NATS_URL="+sdtest.StartNATS(t).URL)
	wantText(t, wantExit(t, rig.Exec(t, w.Dir, append(slices.Clone(w.Env), "SDGATE_NATS_MAX_BYTES=1048576"), "restore", "whole"), 1), "run it again")
	w.Launch()
	w.Await("the reason", func(s rig.Status) bool { return s.Error != "" && s.Error != "starting" })
	wantText(t, w.Status().Error, "restore of the store is unfinished")
	wantExit(t, w.Command("restore", "whole"), 0)
	w.AwaitReady()
	w.sdgate(0, "resync", "things", "--confirm")
	sdtest.Expect(t, "the resources", slices.Sorted(maps.Keys(w.addSubscriber("new").State())), []string{"urn:a", "urn:b"})
}

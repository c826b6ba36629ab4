package proof

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/history"
	"github.com/sdgate/sdgate/internal/receipt"
	"github.com/sdgate/sdgate/internal/sdtest"
)

const withHistory = received + ", history: 1h"

func (w *world) timeline(args ...string) history.Timeline {
	w.t.Helper()
	var result gateway.History
	sdtest.Must(w.t, json.Unmarshal([]byte(w.sdgate(0, append([]string{"history", "--json"}, args...)...)), &result))
	return result.Timelines[0]
}

// story returns a line for each state: its value, and its outcomes.
func (w *world) story(args ...string) (lines []string) {
	w.t.Helper()
	for _, r := range w.timeline(args...).States {
		line, _ := sdtest.Value(r.MediaType, []byte(r.Body))
		for _, e := range r.Deliveries {
			line += fmt.Sprintf(", %s %s", e.Subscriber, e.Outcome)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestHistoryOutlastsAKillAReplayANewURLAndARemoval(t *testing.T) {
	t.Parallel()
	w, moved := start(t, withHistory), sdtest.NewSubscriber(t)
	w.Edit(w.search.URL, w.search.URL+"?key=hush-hush")
	for _, value := range []string{"one", "two"} {
		w.push("urn:a", value)
		w.awaitUpToDate()
	}
	w.Kill()
	w.Edit(w.search.URL, moved.URL)
	w.Start()
	w.sdgate(0, "replay", "search")
	w.awaitState(moved, map[string]string{"urn:a": "two"})
	w.push("urn:a", "")
	w.awaitUpToDate().Edit("  search:", "  # search:")
	sdtest.Eventually(t, "the removal", func() bool { return w.Command("remove", "subscriber", "search", "--admin", w.Admin).Wait() == 0 })

	sdtest.Expect(t, "the story", w.story("urn:a"), []string{"one, search accepted", "two, search accepted, search accepted", ", search accepted"})
	second := w.timeline("urn:a").States[1]
	sdtest.Expect(t, "the URLs", []string{second.Deliveries[0].URL, second.Deliveries[1].URL}, []string{w.search.URL, moved.URL})
	sdtest.Expect(t, "the entry id", second.ID, moved.Entries()[0].ID)
	if arrived, claimed := moved.Batches()[0].Arrived, second.Deliveries[1].Time; claimed.Before(arrived) {
		t.Errorf("it is said to be accepted at %s, and arrived at %s", claimed, arrived)
	}
	out := w.sdgate(0, "history", "urn:a")
	wantText(t, out, "created", "changed", "deleted", `- <urn:a> <http://www.w3.org/1999/02/22-rdf-syntax-ns#value> "one" .`, `#value> "two" .`, "at "+moved.URL)
	if strings.Contains(out, "hush") {
		t.Errorf("a secret is in the history:\n%s", out)
	}

	at := second.Logged.Format(time.RFC3339Nano)
	sdtest.Expect(t, "the states until then", len(w.story("urn:a", "--until", at)), 2)
	sdtest.Expect(t, "the state in force", w.story("urn:a", "--since", second.Logged.Add(1).Format(time.RFC3339Nano), "--until", second.Replaced.Add(-1).Format(time.RFC3339Nano))[0][:3], "two")
	sdtest.Expect(t, "the states until the day's end", len(w.story("urn:a", "--until", second.Replaced.Format(time.DateOnly))), 3)
	wantText(t, w.sdgate(1, "history", "urn:never"), "no collection")
	wantText(t, w.sdgate(1, "history", "urn:a", "--since", "yesterday"), "give a time")
}

func TestHistorySaysWhatWasSkippedParkedOrGivenUp(t *testing.T) {
	t.Parallel()
	w := start(t, withHistory, subscriber("away", sdtest.NewSubscriber(t), "paused: true"))
	w.park("urn:a")
	w.sdgate(0, "give-up", "search", "-r", "urn:a")
	w.awaitDelivered("search")
	w.Await("nothing to be parked", func(s rig.Status) bool { return s.Delivery("search", "things").ParkedCount == 0 })
	w.search.Respond(nil)
	w.push("urn:a", "mended")
	w.awaitDelivered("search")
	w.Edit("subscribers:\n", "subscribers:\n"+subscriber("late", sdtest.NewSubscriber(t), "start: now"))
	w.awaitDelivered("late")
	sdtest.Expect(t, "the story", w.story("urn:a"), []string{
		"unwelcome, search parked, search given up, late skipped, away skipped", "mended, search accepted, late skipped, away waiting",
	})
	wantText(t, w.sdgate(0, "history", "urn:a"), "not this one", "start: now")
}

func TestWithoutHistoryNoTimeOrURLIsClaimed(t *testing.T) {
	t.Parallel()
	w := start(t, received)
	w.push("urn:a", "one")
	w.awaitUpToDate()
	wantText(t, w.sdgate(0, "history", "urn:a"), "keeps no history", "delivered", "is not recorded")
}

func TestARequestCostsOneRecord(t *testing.T) {
	t.Parallel()
	nats, w := sdtest.StartNATS(t), start(t, withHistory)
	w.Env = append(w.Env, "SDGATE_NATS_URL="+nats.URL)
	w.Restart()
	var triples strings.Builder
	for n := range 1000 {
		fmt.Fprintf(&triples, "<%s> <urn:p> \"v\" .\n", sdtest.Resource(n))
	}
	w.mustSend(http.MethodPut, "/push/things", "text/turtle", triples.String())
	w.awaitUpToDate()
	sdtest.Expect(t, "the records", int(sdtest.Stored(t, nats.URL, "sdgate-sent-things")), w.search.Requests())
	for e := range slices.Chunk(w.search.Entries(), 37) {
		sdtest.Expect(t, "the outcomes of "+e[0].Resource, len(w.timeline(e[0].Resource).States[0].Deliveries), 1)
		sdtest.Expect(t, "its URL", w.timeline(e[0].Resource).States[0].Deliveries[0].URL, w.search.URL)
	}
}

func TestWhatWasSentWhileHistoryWasOffIsUnknown(t *testing.T) {
	t.Parallel()
	nats, w := sdtest.StartNATS(t), start(t, withHistory)
	w.Env = append(w.Env, "SDGATE_NATS_URL="+nats.URL)
	conn, _ := sdtest.Connect(t, bridge.Options{URL: nats.URL})
	use := func(from, to, value string) {
		w.Stop()
		w.Edit("history: "+from, "history: "+to)
		w.Start()
		sdtest.Eventually(t, "the record to know", func() bool {
			asked := time.Now()
			record, _ := receipt.Find(t.Context(), conn, "things")
			return record != nil && record.Since().After(asked) == (to == "0s")
		})
		w.push("urn:a", value)
		w.awaitUpToDate()
	}
	use("1h", "1h", "one")
	use("1h", "0s", "two")
	use("0s", "1h", "three")
	story := w.story("urn:a")
	sdtest.Expect(t, "the story's end", story[len(story)-2:], []string{"two, search unknown", "three, search accepted"})
}

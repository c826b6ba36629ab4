package proof

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/internal/verify"
)

type findings = map[string]verify.Kind

func resourcesOf(entries []sdtest.Entry) (names []string) {
	for _, e := range entries {
		names = append(names, fmt.Sprint(e.Resource, " ", e.Value))
	}
	slices.Sort(names)
	return names
}

func TestAnExportIsComparedRepairedAndPruned(t *testing.T) {
	t.Parallel()
	w := start(t, withHistory)
	for _, name := range []string{"urn:a", "urn:b", "urn:c", "urn:gone"} {
		w.push(name, "right")
	}
	w.push("urn:gone", "")
	w.awaitUpToDate().verify(0, nil, w.export(w.search.State())...)

	wrong := w.export(map[string]string{"urn:a": "right", "urn:b": "wrong", "urn:gone": "right", "urn:stray": "stray"})
	want := findings{"urn:b": verify.Different, "urn:c": verify.Missing, "urn:gone": verify.Extra, "urn:stray": verify.Extra}
	sent := len(w.search.Entries())
	w.verify(1, want, wrong...)
	wantText(t, w.sdgate(1, append([]string{"verify"}, wrong...)...), "missing    things  urn:c", "not equal, 3 in the log, 1 missing, 1 different, 2 extra")
	w.Restart()
	w.Await("the result", func(s rig.Status) bool { return !s.UpToDate && s.Delivery("search", "things").Verification != nil })
	wantText(t, w.sdgate(0, "status"), "NOT up to date", "2 extra")
	_, metrics := w.Get("/metrics")
	wantText(t, metrics, `sdgate_verify_result{collection="things",subscriber="search"} 1`, `sdgate_verify_wrong_resources{collection="things",subscriber="search"} 4`)

	w.WriteFile("cut.nt", "<urn:a> <urn:")
	wantText(t, w.sdgate(2, "verify", "search", "--dump", "cut.nt"), "found wrong since")
	s := w.Await("the second result", func(s rig.Status) bool {
		v := s.Delivery("search", "things").Verification
		return v != nil && v.Verdict == "cannot tell"
	})
	wantText(t, s.Delivery("search", "things").Pending, "found its copy wrong")

	mend := func(flag string, want ...string) {
		t.Helper()
		w.sdgate(1, append([]string{"verify", flag}, wrong...)...)
		sdtest.Eventually(t, "the repairs", func() bool { return len(w.search.Entries()) >= sent+len(want) })
		w.awaitDelivered("search")
		sdtest.Expect(t, "what "+flag+" sends", resourcesOf(w.search.Entries()[sent:]), want)
		sent = len(w.search.Entries())
	}
	mend("--repair", "urn:b right", "urn:c right")
	mend("--prune", "urn:gone ", "urn:stray ")
	wantText(t, w.sdgate(0, "history", "urn:stray"), "--prune", "accepted")
	sdtest.Expect(t, "the story", w.story("urn:c"), []string{"right, search accepted, search accepted"})
	w.verify(0, nil, w.export(w.search.State())...)
	w.awaitUpToDate()
}

func TestRepairsOutlastAKillAndUndoNoChange(t *testing.T) {
	t.Parallel()
	w := start(t, received)
	for _, name := range []string{"urn:changes", "urn:goes", "urn:stays"} {
		w.push(name, "old")
	}
	w.awaitUpToDate().search.Respond(unavailable)
	sent := len(w.search.Entries())
	w.sdgate(1, append([]string{"verify", "--repair", "--prune"}, w.export(map[string]string{"urn:comes": "stray"})...)...)
	w.Await("the repairs to fail", func(s rig.Status) bool {
		d := s.Delivery("search", "things")
		return d.Repairs == 4 && d.State == "failing"
	})
	wantText(t, w.sdgate(2, append([]string{"verify"}, w.export(nil)...)...), "have yet to be sent")
	w.push("urn:changes", "new")
	w.push("urn:goes", "")
	w.push("urn:comes", "new")
	w.Kill()
	w.search.Respond(nil)
	w.Start()
	w.awaitDelivered("search")
	sdtest.Expect(t, "what was sent", slices.Compact(resourcesOf(w.search.Entries()[sent:])), []string{"urn:changes new", "urn:comes new", "urn:goes ", "urn:stays old"})
}

func TestRepairsKeepToTheRateAndGoPastOneThatIsRejected(t *testing.T) {
	t.Parallel()
	w := start(t, received)
	for n := range 8 {
		w.push(sdtest.Resource(n), "right")
	}
	w.awaitUpToDate().Stop()
	w.Edit("[things], ", "[things], rate: 4/s, batch: {entries: 1}")
	w.Start()
	w.search.Respond(rejecting(sdtest.Resource(3)))
	before := len(w.search.Batches())
	w.sdgate(1, append([]string{"verify", "--repair"}, w.export(map[string]string{"urn:stray": "stray"})...)...)
	sdtest.Eventually(t, "eight requests", func() bool { return len(w.search.Batches()) >= before+8 })
	w.awaitDelivered("search")
	batches := w.search.Batches()[before:]
	sdtest.Expect(t, "the requests", len(batches), 8)
	for i := range batches[4:] {
		if gap := batches[i+4].Arrived.Sub(batches[i].Arrived); gap < 900*time.Millisecond {
			t.Errorf("five requests came within %s", gap)
		}
	}
}

func TestChangesAfterAnExportOrBehindItAreNoDifference(t *testing.T) {
	t.Parallel()
	w := start(t, received)
	for n := range 9 {
		w.push(sdtest.Resource(n), "old")
	}
	w.awaitUpToDate()
	held := w.search.State()
	held[sdtest.Resource(8)] = "wrong"
	args := w.export(held)[:3] // so it goes by the file's date
	exported := time.Now()
	sdtest.Must(t, os.Chtimes(filepath.Join(w.Dir, "export.nt"), exported, exported))
	sdtest.Eventually(t, "a later moment", func() bool { return time.Since(exported) > time.Second })
	w.push(sdtest.Resource(0), "new")
	w.push(sdtest.Resource(1), "")
	w.push(sdtest.Resource(9), "new")
	r := w.awaitUpToDate().verify(1, findings{sdtest.Resource(8): verify.Different}, args...)
	sdtest.Expect(t, "the changes under way", r.Collections[0].UnderWay, 3)
	w.export(nil)
	wantText(t, w.sdgate(2, "verify", "search", "--dump", "export.nt", "--exported", "1h"), "cannot tell", "most of the collection")

	w.search.Respond(unavailable)
	w.push(sdtest.Resource(2), "")
	w.verify(2, findings{sdtest.Resource(2): verify.Unknown}, w.export(w.search.State())...)
}

func TestNothingIsCalledExtraThatMayBelong(t *testing.T) {
	t.Parallel()
	source := sdtest.NewSource(t, sdtest.SourceOptions{})
	source.Put("urn:a", "right")
	source.Put("urn:stuck", "right")
	source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		if r.Resource == "urn:stuck" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		return r.Resource == "urn:stuck"
	})
	w := start(t, polled(source))
	w.Edit("collections:\n", "collections:\n  others: {"+received+"}\n")
	w.Edit("[things]", "[things, others]")
	w.Await("both collections", func(s rig.Status) bool {
		return s.Collection("things").FailingCount == 1 && s.Delivery("search", "others").State == "current"
	})
	w.mustSend(http.MethodPost, "/push/others", "application/atom+xml", feedOf("urn:other", "right"))
	w.awaitState(w.search, map[string]string{"urn:a": "right", "urn:other": "right"})
	w.awaitDelivered("search")
	w.Await("the delivery of others", func(s rig.Status) bool {
		d := s.Delivery("search", "others")
		return d.State == "current" && d.Delivered > 0
	})
	args := w.export(source.State())
	w.verify(1, findings{"urn:stuck": verify.Unknown, "urn:other": verify.Missing}, args...)

	held := source.State()
	held["urn:other"] = "right"
	r := w.verify(2, findings{"urn:stuck": verify.Unknown}, append(w.export(held), "--prune", "-c", "things")...)
	sdtest.Expect(t, "the repairs", r.Collections[0].Repairs, 0)
}

func TestWhatCannotBeReadIsNeverEqual(t *testing.T) {
	t.Parallel()
	w := start(t, received)
	w.push("urn:a", "right")
	w.awaitUpToDate()
	wantText(t, w.sdgate(2, "verify", "search"), "--dump")
	wantText(t, w.sdgate(2, "verify", "serach", "--dump", "sdgate.yaml"), "no subscriber")
	wantText(t, w.sdgate(2, "verify", "search", "--dump", "absent.nt"), "absent.nt")
	whole := string(sdtest.Fragment("urn:a", "right"))
	for content, cause := range map[string]string{whole[:len(whole)-5]: "cannot be read", "<html><body>Log in</body></html>": "HTML"} {
		w.WriteFile("export.rdf", content)
		wantText(t, w.sdgate(2, "verify", "search", "--dump", "export.rdf", "--repair", "--prune"), "cannot tell", cause)
	}
	w.WriteFile("export.rdf", whole)
	wantText(t, w.sdgate(0, "verify", "search", "--dump", "export.rdf"), "things: equal")
	sdtest.Expect(t, "the requests", w.search.Requests(), 1)
}

func TestATableIsComparedAsItWasRead(t *testing.T) {
	t.Parallel()
	w := start(t, received+`, table: {resource: "urn:meter:{id}", vocabulary: "urn:ns#", columns: {reading: {datatype: decimal}}}`)
	w.mustSend(http.MethodPut, "/push/things", "text/csv", "id,reading\n1,1.50\n2,2\n")
	w.awaitUpToDate().WriteFile("held.csv", "\uFEFFid;reading\r\n2;3\r\n1;1.5\r\n")
	w.verify(1, findings{"urn:meter:2": verify.Different}, "search", "--dump", "held.csv", "--exported", "0s")
}

func TestTopicsAreComparedAcrossVersionsOfXTM(t *testing.T) {
	t.Parallel()
	topic2 := func(name, value, more string) string {
		return fmt.Sprintf(`<topic id="x%s"><subjectIdentifier href="urn:%[1]s"/>%[3]s<name><value>%[2]s</value></name></topic>`, name, value, more)
	}
	var version1 strings.Builder
	for n, name := range []string{"same", "renamed", "retyped", "lost"} {
		fmt.Fprintf(&version1, `<topic id="t%d"><instanceOf><topicRef xlink:href="#t0"/></instanceOf><subjectIdentity><subjectIndicatorRef xlink:href="urn:%s"/></subjectIdentity>`+
			`<baseName><baseNameString>%[2]s</baseNameString></baseName></topic>`, n, name)
	}
	w := start(t, received)
	w.mustSend(http.MethodPut, "/push/things", "application/x-tm+xml",
		`<topicMap xmlns="http://www.topicmaps.org/xtm/1.0/" xmlns:xlink="http://www.w3.org/1999/xlink">`+version1.String()+`</topicMap>`)
	const typed = `<instanceOf><topicRef href="#xsame"/></instanceOf>`
	w.awaitUpToDate().WriteFile("held.xtm", `<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.0">`+
		topic2("same", "same", typed)+topic2("renamed", "other", typed)+topic2("retyped", "retyped", "")+topic2("stray", "stray", "")+
		`<topic id="l"><subjectIdentifier href="urn:linked"/><occurrence><type><topicRef href="#xsame"/></type><resourceRef href="urn:page"/></occurrence></topic>`+`</topicMap>`)
	want := findings{"urn:renamed": verify.Different, "urn:retyped": verify.Unknown, "urn:lost": verify.Missing, "urn:stray": verify.Extra, "urn:linked": verify.Extra}
	w.verify(1, want, "search", "--dump", "held.xtm", "--exported", "0s", "--prune")
	sdtest.Eventually(t, "the deletion of a topic", func() bool {
		return slices.ContainsFunc(w.search.Entries(), func(e sdtest.Entry) bool {
			return e.Deleted && e.Resource == "urn:stray" && strings.Contains(e.MediaType, "tm+xml")
		})
	})
	sdtest.Expect(t, "what is left", len(w.search.State()), 4)
}

func TestARealTopicMapEqualsTheSnapshotOfItself(t *testing.T) {
	t.Parallel()
	file := corpus.File(t, "topicmaps/ADL-FTT.xtm")
	w := start(t, fmt.Sprintf("dump: {file: %q}, serve: {anonymous: true}", file))
	w.awaitUpToDate().verify(0, nil, "search", "--dump", file, "--exported", "0s")
	_, snapshot, err := send(http.MethodGet, w.Public+"/sdshare/things/snapshot", "", "")
	sdtest.Must(t, err)
	w.WriteFile("held.xtm", snapshot)
	w.verify(0, nil, "search", "--dump", "held.xtm", "--exported", "0s")
}

func TestARepairThatAlwaysFailsIsDroppedAndNoneFollowsANewURL(t *testing.T) {
	t.Parallel()
	w, moved := start(t, received), sdtest.NewSubscriber(t)
	w.push("urn:poison", "right")
	w.push("urn:fine", "right")
	w.awaitUpToDate().search.Respond(func(b sdtest.Batch) sdtest.Response {
		if rejecting("urn:poison")(b).Status != 0 {
			return sdtest.Response{Status: http.StatusBadGateway}
		}
		return sdtest.Response{}
	})
	args := append([]string{"verify"}, w.export(map[string]string{"urn:stray": "stray"})...)
	w.sdgate(1, append(args, "--repair")...)
	w.AwaitOutput("is dropped")
	w.awaitDelivered("search")
	sdtest.Expect(t, "what was repaired", resourcesOf(w.search.Entries()[2:]), []string{"urn:fine right"})

	w.search.Respond(unavailable)
	w.sdgate(1, append(args, "--prune")...)
	w.Await("a failure that names it", func(s rig.Status) bool { return strings.Contains(s.Delivery("search", "things").Error, "urn:stray") })
	w.Edit(w.search.URL, moved.URL)
	w.awaitUpToDate()
	sdtest.Expect(t, "the requests to the new URL", moved.Requests(), 0)
}

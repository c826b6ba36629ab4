package exports

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAPutAnswersWithTheDifferenceThatItHasLogged(t *testing.T) {
	t.Parallel()
	g := rig.Run(t, configOf(t, received, asTable), "SDGATE_MAX_EXPORT_BYTES=10000")
	expectPut(t, g, "", rows(0, 10, "a"), 200, `"resources":10,"added":10,"changed":0,"deleted":0,"leftOut":0}`)
	next := rows(1, 9, "a") + "9,b,\n10,a,\n11,a,\n"
	expectPut(t, g, "", packed(next), 200, `"added":2,"changed":1,"deleted":1`)
	expectPut(t, g, "/", next, 200, `"added":0,"changed":0,"deleted":0`)

	expectPut(t, g, "", strings.TrimSuffix(next, "\n"), 200, `"changed":0`)

	before := held(t, g)
	expectPut(t, g, "", strings.TrimSuffix(next, "a,\n")+"cut,", 409, "no line break")
	expectPut(t, g, "", "id,value,day\n,a,\n", 409, "first mend row 2")
	expectPut(t, g, "", rows(0, 3, "b"), 409, "confirm=true")
	expectPut(t, g, "?confirm=true", "", 400, "empty")
	expectPut(t, g, "", "<html>Error</html>", 400, "HTML")
	expectPut(t, g, "", "PK\x03\x04", 400, "workbook")
	expectPut(t, g, "?confirm=please", next, 400, "true or false")
	expectPut(t, g, "?resource=urn:m:1", next, 400, "whole collection")
	expectPut(t, g, "", rows(0, 2000, "b"), 413, "SDGATE_MAX_EXPORT_BYTES")
	expectPut(t, g, "", packed(rows(0, 2000, "b")), 413, "SDGATE_MAX_EXPORT_BYTES")
	sdtest.Expect(t, "the state after the refusals", held(t, g), before)

	expectPut(t, g, "?confirm=true", rows(1, 3, "a")+"3,b,soon\n", 200, `"deleted":8,"leftOut":1,"notes":["urn:m:3: it is left out: row 4`)
	g.Restart()
	awaitProblem(g, "urn:m:3")
	expectPut(t, g, "", rows(1, 4, "a"), 200, `"changed":0`)
	sdtest.Expect(t, "the health", g.Status().Healthy, true)
}

func TestAPutOfRDFReplacesWhatWasPushedWhateverItsDate(t *testing.T) {
	t.Parallel()
	g := rig.Run(t, configOf(t, received))
	status, answer, err := send(http.MethodPost, g.Public+"/push/things", strings.NewReader(`<feed xmlns="http://www.w3.org/2005/Atom"><entry>
		<id>urn:c:1</id><updated>2999-01-01T00:00:00Z</updated><resource xmlns="http://www.sdshare.org/2012/core/">urn:a</resource>
		<content type="text/plain">&lt;urn:a> &lt;urn:p> "pushed" .</content></entry></feed>`))
	if status != http.StatusOK {
		t.Fatal(status, answer, err)
	}
	expectPut(t, g, "", "<urn:a> <urn:p> 'put' .", 200, `"changed":1`)
	expectPut(t, g, "", "", 409, "empty")
	expectPut(t, g, "", rows(0, 3, "a"), 400, "no table key")
	expectPut(t, g, "", "<urn:b> <urn:p> 'cut", 400, "changes nothing")
	sdtest.Expect(t, "the state", held(t, g), []string{"<urn:a> <urn:p> \"put\" .\n"})
	expectPut(t, g, "?confirm=true", "", 200, `"deleted":1`)
}

func TestPutsToTwoReplicasAtOnceLeaveOneOfThemWhole(t *testing.T) {
	t.Parallel()
	config, nats := configOf(t, received, asTable), "SDGATE_NATS_URL="+sdtest.StartNATS(t).URL
	replicas := []*rig.Gateway{rig.Run(t, config, nats), rig.Run(t, config, nats)}
	var puts sync.WaitGroup
	for n, g := range replicas {
		puts.Go(func() { expectPut(t, g, "", rows(0, 5000, fmt.Sprint("v", n)), 200, `"resources":5000`) })
	}
	puts.Wait()
	if count := strings.Count(strings.Join(held(t, replicas[0]), ""), `"v0"`); count != 0 && count != 5000 {
		t.Errorf("%d of 5000 are from the first", count)
	}
}

func TestAKillMidwayEndsAfterTheNextExportAsWithNone(t *testing.T) {
	t.Parallel()
	const count = 30_000
	first, second := rows(0, count, "a"), rows(count/20, count+count/20, "b")
	for name, c := range map[string]struct {
		isDump bool
		next   string
	}{"a dump, and the same again": {true, second}, "a dump, and the one before": {true, first}, "a PUT": {false, second}} {
		t.Run(name, func(t *testing.T) {
			s, origin := newSite(t, "m.csv", first), received
			if c.isDump {
				origin = s.dump()
			}
			g := rig.Run(t, configOf(t, origin, asTable))
			give := func(export string) {
				s.offer(export)
				if address := g.Public + "/push/things"; !c.isDump {
					go func() { _, _, _ = send(http.MethodPut, address, strings.NewReader(export)) }() // the status tells
				}
			}
			give(first)
			awaitLogged(g, count)
			give(second)
			for logged := count; logged < count+count/10; logged = g.Status().Collection("things").Logged {
				runtime.Gosched()
			}
			g.Kill()

			s.offer(c.next)
			g.Start()
			give(c.next)
			last := g.Await("the next export", func(s rig.Status) bool {
				last := s.Collection("things").LastResync
				return last != nil && last.Changed < count && s.Collection("things").Logged == last.Changed+last.Deleted
			}).Collection("things").LastResync
			if last.Changed == 0 {
				t.Errorf("the kill came too late to test anything: %+v", last)
			}
			var want []string
			for line := range strings.Lines(strings.TrimPrefix(c.next, rows(0, 0, ""))) {
				cells := strings.Split(line, ",")
				want = append(want, fmt.Sprintf("<urn:m:%s> <urn:v:value> %q .\n", cells[0], cells[1]))
			}
			sdtest.Expect(t, "the state is the export's", slices.Equal(held(t, g), slices.Sorted(slices.Values(want))), true)
		})
	}
}

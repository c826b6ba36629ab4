package proof

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/e2e/triplestore"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/internal/verify"
)

var resources = flag.Int("resources", 1500, "how many resources the differences are planted among")

// withStore is a world whose one subscriber is a triple store.
type withStore struct {
	*world
	store *triplestore.Store
}

// eachStore runs a test on each make. Virtuoso cuts its results short, as it does when it is packaged.
func eachStore(t *testing.T, test func(withStore)) {
	t.Parallel()
	for _, kind := range []triplestore.Kind{triplestore.CappedVirtuoso(min(*resources, 10_000)), triplestore.Oxigraph} {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			corpus.Tool(t, kind.Program)
			store, stop, err := kind.Start(t.Context(), t.TempDir())
			sdtest.Must(t, err)
			t.Cleanup(stop)
			config := fmt.Sprintf("collections:\n  things: {%s}\nsubscribers:\n  store: {%s, queryUrl: %q, timeout: 5m, collections: [things], graph: 'urn:g'}\n", received, store.Keys(), store.QueryURL)
			test(withStore{&world{Gateway: rig.Run(t, config), t: t}, store})
		})
	}
}

// verify takes as long as it must, and waits for the delivery by itself.
func (w withStore) verify(want findings, query string) {
	w.t.Helper()
	began := time.Now()
	_, answer, err := send(http.MethodPost, w.Admin+"/api/v1/subscribers/store/verify?"+query, "", "")
	sdtest.Must(w.t, err)
	var r report
	for line := range strings.Lines(answer) {
		var got struct {
			Finding *verify.Finding
			Results json.RawMessage
		}
		sdtest.Must(w.t, json.Unmarshal([]byte(line), &got))
		if got.Finding != nil {
			r.Findings = append(r.Findings, *got.Finding)
		} else if got.Results != nil {
			sdtest.Must(w.t, json.Unmarshal(got.Results, &r.Collections))
		}
	}
	r.expect(w.t, want)
	if len(r.Collections) != 1 || (r.Collections[0].Verdict == "equal") != (len(want) == 0) {
		w.t.Fatalf("the answer ends with %s", answer[max(len(answer)-1000, 0):])
	}
	w.t.Logf("%+v after %s", r.Collections[0].Verification, time.Since(began))
}

func (w withStore) update(format string, args ...string) {
	w.t.Helper()
	sdtest.Must(w.t, w.store.Update(w.t.Context(), strings.NewReplacer(args...).Replace(format)))
}

func TestThirtyPlantedDifferencesAreFoundAndMended(t *testing.T) {
	eachStore(t, func(w withStore) {
		var turtle strings.Builder
		for n := range *resources {
			fmt.Fprintf(&turtle, "<%s> <urn:name> \"Name %d\"@en-GB ; <urn:number> 0%[2]d .\n", sdtest.Resource(n), n)
			if n%50 == 0 {
				fmt.Fprintf(&turtle, "<%s> <urn:address> [ <urn:street> \"Street %d\" ] .\n", sdtest.Resource(n), n)
			}
		}
		w.mustSend(http.MethodPut, "/push/things", "text/turtle", turtle.String())
		w.verify(nil, "")

		want := findings{}
		plant := func(resource string, kind verify.Kind, update string) {
			want[resource] = kind
			w.update(update, "<R>", "<"+resource+">", "G{", "GRAPH <urn:g> {")
		}
		changes := []string{
			`INSERT DATA { G{ <R> <urn:name> "Another" } }`,
			`DELETE WHERE { G{ <R> <urn:number> ?o } }`,
			`DELETE { G{ ?b <urn:street> ?o } } INSERT { G{ ?b <urn:street> "Elsewhere" } } WHERE { G{ <R> <urn:address> ?b . ?b <urn:street> ?o } }`,
			`DELETE { G{ <R> <urn:number> ?o } } INSERT { G{ <R> <urn:number> -1 } } WHERE { G{ <R> <urn:number> ?o } }`,
			`INSERT { G{ <R> <urn:address> [ <urn:street> ?o ] } } WHERE { G{ <R> <urn:address> ?b . ?b <urn:street> ?o } }`,
		}
		for i := range 10 {
			n := 50 * (i * *resources / 500)
			plant(sdtest.Resource(n), verify.Different, changes[i%len(changes)])
			plant(sdtest.Resource(n+1), verify.Missing, `DELETE WHERE { G{ <R> ?p ?o } }`)
			plant(fmt.Sprint("http://example.org/stray/", i), verify.Extra, `INSERT { G{ <R> <urn:address> [ <urn:street> "Nowhere" ] } } WHERE {}`)
		}
		w.verify(want, "repair=true")
		for resource, kind := range want {
			if kind != verify.Extra {
				delete(want, resource)
			}
		}
		w.verify(want, "prune=true")
		w.verify(nil, "")
		rows, err := w.store.Select(w.t.Context(), "SELECT (COUNT(*) AS ?n) { GRAPH <urn:g> { ?s ?p ?o } }")
		sdtest.Must(w.t, err)
		sdtest.Expect(w.t, "the store's own count", rows[0]["n"].Value, fmt.Sprint(2**resources+2*((*resources+49)/50)))
	})
}

func TestRealOntologiesRaiseNoAlarm(t *testing.T) {
	eachStore(t, func(w withStore) {
		for _, name := range []string{"rdf/dcat3.rdf", "rdf/schemaorg-29.0.rdf"} {
			w.mustSend(http.MethodPut, "/push/things?confirm=true", "application/rdf+xml", string(corpus.Read(w.t, name)))
			w.verify(nil, "")
		}
	})
}

// rewritten is literals that one store or the other gives back in another form. It has no NaN, with which
// among them Virtuoso 7.2.5 breaks its own index.
const rewritten = `01 integer|+5 integer|-0 integer|1.50 decimal|1.0 decimal|.5 decimal|0.12345678901234567890123456 decimal|1.234567890123456789e0 double|` +
	`1E3 double|1e-20 double|123456789012345678 double|INF double|-0.0 double|1.2345678 float|0.1 float|true boolean|0 boolean|007 int|` +
	`7 nonNegativeInteger|2024-05-17T12:00:00.500+00:00 dateTime|2024-05-17T12:00:00.123456789+02:00 dateTime|2024-05-17T24:00:00Z dateTime|` +
	`2024-05-17T12:00:00Z dateTimeStamp|-0044-03-15T12:00:00Z dateTime|2024-05-17 dateTime|2024-05-17+00:00 date|12:00:00.50+02:00 time|` +
	`2024 gYear|PT90M dayTimeDuration|x string`

func TestRewrittenLiteralsBlankNodesAndForeignStatementsRaiseNoAlarm(t *testing.T) {
	eachStore(t, func(w withStore) {
		for n, literal := range strings.Split(rewritten, "|") {
			text, datatype, _ := strings.Cut(literal, " ")
			w.pushTriples(sdtest.Resource(n), fmt.Sprintf("<%s> <urn:p%d> %q^^<http://www.w3.org/2001/XMLSchema#%s> .\n", sdtest.Resource(n), n, text, datatype))
		}
		w.pushTriples("urn:odd", `<urn:odd> <urn:p> "tab\there\u0001"@en-GB .
<urn:odd> <urn:xml> "<a  y='2' x='1'>b</a>"^^<http://www.w3.org/1999/02/22-rdf-syntax-ns#XMLLiteral> .
<urn:odd> <urn:at> "POINT(1.50 2.123456789)"^^<http://www.opengis.net/ont/geosparql#wktLiteral> .
`)
		w.pushTriples("urn:whole", `<urn:whole> <urn:part> <urn:whole#part> .
<urn:whole#part> <urn:p> "of the part" .
<urn:type> <urn:label> "shared" .
<urn:odd> <urn:note> "of another resource" .
<urn:whole> <urn:p> _:a .
<urn:whole> <urn:q> _:a .
_:a <urn:next> _:b .
_:b <urn:next> _:a .
_:note <urn:about> _:a .
`)
		w.verify(nil, "")

		w.update(`DELETE DATA { GRAPH <urn:g> { <urn:whole#part> <urn:p> "of the part" } }`)
		w.update(`INSERT DATA { GRAPH <urn:g> { <urn:type> <urn:label> "stray" } }`)
		w.update(`DELETE WHERE { GRAPH <urn:g> { <R> ?p ?o } } ; INSERT DATA { GRAPH <urn:g> { <R> <urn:p7> 1.23456789e0 } }`, "<R>", "<"+sdtest.Resource(7)+">")
		w.verify(findings{"urn:whole": verify.Different, "urn:type": verify.Extra, sdtest.Resource(7): verify.Different}, "repair=true&prune=true")
		w.verify(nil, "")
	})
}

func TestChangesUnderWayRaiseNoAlarm(t *testing.T) {
	eachStore(t, func(w withStore) {
		var turtle strings.Builder
		for n := range 2000 {
			fmt.Fprintf(&turtle, "<%s> <urn:p> 0 .\n", sdtest.Resource(n))
		}
		w.mustSend(http.MethodPut, "/push/things", "text/turtle", turtle.String())
		ctx, stop := context.WithCancel(w.t.Context())
		var changing sync.WaitGroup
		defer changing.Wait()
		defer stop()
		changing.Go(func() {
			for step, ticks := 0, time.Tick(40*time.Millisecond); ctx.Err() == nil; step++ {
				resource, body := sdtest.Resource(step*7%2100), ""
				if step%3 > 0 {
					body = fmt.Sprintf("<%s> <urn:p> _:b .\n_:b <urn:p> \"%d\" .\n", resource, step)
				}
				if status, answer, err := send(http.MethodPost, w.Public+"/push/things?resource="+resource, "text/plain", body); status != http.StatusOK {
					w.t.Errorf("a push gave %d (%v): %s", status, err, answer)
				}
				<-ticks
			}
		})
		for range 4 {
			w.verify(nil, "")
		}
	})
}

func TestAPruneInASharedGraphSparesWhatTheOtherCollectionSays(t *testing.T) {
	eachStore(t, func(w withStore) {
		w.Stop()
		w.Edit("collections:\n", "collections:\n  another: {"+received+"}\n")
		w.Edit("[things]", "[another, things]")
		w.Start()
		w.mustSend(http.MethodPut, "/push/another", "text/turtle", "<urn:a> <urn:p> 1 .")
		w.pushTriples("urn:b", "<urn:b> <urn:p> <urn:type> .\n<urn:type> <urn:label> \"right\" .\n")
		w.awaitUpToDate().verify(0, nil, "store", "-c", "things")
		w.update(`INSERT DATA { GRAPH <urn:g> { <urn:type> <urn:label> "stray" } }`)
		w.world.verify(1, findings{"urn:type": verify.Extra}, "store", "--prune")
		w.world.verify(0, nil, "store")
	})
}

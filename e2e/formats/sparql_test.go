package formats

import (
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/pusher"
)

const everything = "?s ?p ?o"

// The cases share one store, which is slow to start, and have a graph each.
func TestATripleStoreIsKeptInStep(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s store) {
		for _, c := range []struct {
			name string
			test func(*testing.T, store)
		}{
			{"however changes are batched", anyBatches},
			{"after a request that broke off", brokenOff},
			{"and rid of such a request's notes", abandonedNotes},
			{"even if it had begun to remove them", halfTidied},
			{"after the first release", firstRelease},
			{"with typed values wherever they stand", typedValues},
			{"with groups that no resource reaches", anonymousGroups},
			{"with no orphan blank node", noOrphans},
			{"with blank nodes of any depth and shape", tangledBlankNodes},
			{"with parts that are resources, and parts that are not", parts},
			{"with literals and IRIs unchanged", unchangedText},
			{"through snapshots of real ontologies", snapshotAndResync},
		} {
			t.Run(c.name, func(t *testing.T) { c.test(t, s) })
		}
	})
}

// expectCalm requires that the store took every request, so that no batch had to be halved.
// Virtuoso may break off one of two requests that run at once, whatever their graphs.
func expectCalm(t *testing.T, g *rig.Gateway) {
	t.Helper()
	if d := g.Status().Delivery("store", "things"); d.Failures > 0 && !strings.Contains(d.LastError, "Transaction deadlocked") {
		t.Errorf("%d requests failed, the last with: %s", d.Failures, d.LastError)
	}
}

func offerSnapshot(source *sdtest.Source, document []byte) {
	source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		switch r.Kind {
		case sdtest.SnapshotsFeed:
			_, _ = fmt.Fprintf(w, `<feed xmlns="http://www.w3.org/2005/Atom"><entry><updated>%s</updated><link type=%q href=%q/></entry></feed>`,
				source.Now().Format(time.RFC3339), sdtest.RDFXML, sdtest.SnapshotData)
		case sdtest.SnapshotData:
			_, _ = w.Write(document)
		default:
			return false
		}
		return true
	})
}

// awaitSnapshot waits until the store has been sent a snapshot that added to the log.
func awaitSnapshot(g *rig.Gateway, loggedBefore int) (logged int) {
	return g.Await("the snapshot to be delivered", func(s rig.Status) bool {
		c, d := s.Collection("things"), s.Delivery("store", "things")
		return c.LastResync != nil && c.Logged > loggedBefore && c.LastResync.Resources == c.Resources && d.State == pusher.Current && d.Delivered >= c.Logged
	}).Collection("things").Logged
}

func snapshotAndResync(t *testing.T, s store) {
	const graph = "urn:sdgate:collection:things"
	source := sdtest.NewSource(t, sdtest.SourceOptions{})
	offerSnapshot(source, corpus.Read(t, "rdf/schemaorg-28.1.rdf"))
	g := rig.Run(t, polled(source)+"  store: {collections: [things], timeout: 5m, "+s.Keys()+"}\n")
	logged := awaitSnapshot(g, 0)
	sdtest.Expect(t, "the triples of 28.1", s.count(t, graph, everything), 16776)

	for _, next := range []struct {
		file    string
		triples int
	}{{"rdf/schemaorg-29.0.rdf", 17199}, {"rdf/dcat3.rdf", 1695}} {
		offerSnapshot(source, corpus.Read(t, next.file))
		sdtest.Expect(t, "the exit code of resync", g.Command("resync", "things", "--confirm", "--admin", g.Admin).Wait(), 0)
		logged = awaitSnapshot(g, logged)
		sdtest.Expect(t, "the triples of "+next.file, s.count(t, graph, everything), next.triples)
		s.expectEqualToLog(t, graph, g)
	}
	expectCalm(t, g)
}

func anonymousGroups(t *testing.T, s store) {
	const graph = "urn:graph:anonymous"
	ontology := func(members string) []byte {
		return []byte(`<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="urn:e:">
			<e:Class rdf:about="urn:a"/> <e:Class rdf:about="urn:b"/> <e:Note e:text="kept"/>
			<e:Disjoint><e:members rdf:parseType="Collection">` + members + `</e:members></e:Disjoint></rdf:RDF>`)
	}
	source := sdtest.NewSource(t, sdtest.SourceOptions{})
	offerSnapshot(source, ontology(strings.Repeat(`<rdf:Description rdf:about="urn:a"/>`, 12)))
	g := rig.Run(t, polled(source)+s.subscriber("store", graph))
	logged := awaitSnapshot(g, 0)
	sdtest.Expect(t, "the triples", s.count(t, graph, everything), 4+2+24)

	offerSnapshot(source, ontology(`<rdf:Description rdf:about="urn:b"/>`))
	sdtest.Expect(t, "the exit code of resync", g.Command("resync", "things", "--admin", g.Admin).Wait(), 0)
	awaitSnapshot(g, logged+1)
	sdtest.Expect(t, "the triples then", s.count(t, graph, everything), 4+2+2)
	expectCalm(t, g)
}

func noOrphans(t *testing.T, s store) {
	const graph = "urn:test:dcat"
	out, err := exec.Command(corpus.Tool(t, "rapper"), "-q", "-o", "ntriples", corpus.File(t, "rdf/dcat3.rdf")).Output()
	sdtest.Must(t, err)
	statements := slices.Compact(slices.Sorted(strings.Lines(string(out))))
	var resources []string
	for _, match := range regexp.MustCompile(`(?m)^<(.*?)>`).FindAllStringSubmatch(strings.Join(statements, ""), -1) {
		resources = append(resources, match[1])
	}
	resources = slices.Compact(resources)

	g := rig.Run(t, received+s.subscriber("store", graph))
	for round := range 3 {
		body := strings.Join(statements, "")
		for _, resource := range resources {
			body += fmt.Sprintf("<%s> <urn:test:round> \"%d\" .\n", resource, round)
		}
		push(t, g, body, resources...)
		awaitSettled(g, "store", (round+1)*len(resources))
		sdtest.Expect(t, fmt.Sprint("the triples in round ", round), s.count(t, graph, everything), len(statements)+len(resources))
	}
	if s.count(t, graph, "?s ?p ?o FILTER isBlank(?s)") == 0 {
		t.Error("the store has no blank node, so nothing was tested")
	}
	sdtest.Expect(t, "the orphans", s.count(t, graph, "?s ?p ?o FILTER isBlank(?s) FILTER NOT EXISTS { ?parent ?q ?s }"), 0)

	push(t, g, "", resources...)
	awaitSettled(g, "store", 4*len(resources))
	s.expectEmpty(t, graph)
	expectCalm(t, g)
}

// chain returns so many blank nodes in a row. Each also points at a neighbour, which must not
// be removed with them.
func chain(resource string, depth int) string {
	body := fmt.Sprintf("<%s> <urn:next> _:b1 .\n<%[1]s> <urn:see> <urn:neighbour> .\n", resource)
	for n := 1; n <= depth; n++ {
		body += fmt.Sprintf("_:b%d <urn:see> <urn:neighbour> .\n_:b%[1]d <urn:next> _:b%d .\n", n, n+1)
	}
	return body
}

// clique returns so many blank nodes that all point at each other.
func clique(resource string, size int) string {
	body := fmt.Sprintf("<%s> <urn:next> _:b0 .\n", resource)
	for n := range size * size {
		body += fmt.Sprintf("_:b%d <urn:next> _:b%d .\n", n/size, n%size)
	}
	return body
}

func tangledBlankNodes(t *testing.T, s store) {
	const graph = "urn:test:tangle"
	g := rig.Run(t, received+s.subscriber("store", graph)+s.subscriber("other", "urn:test:other", "start: beginning"))
	neighbour := chain("urn:neighbour", 2)
	push(t, g, neighbour, "urn:neighbour")
	tangles := map[string]string{
		"urn:deep":    chain("urn:deep", 40),
		"urn:clique":  clique("urn:clique", 32),
		"urn:cycle":   "<urn:cycle> <urn:p> _:a .\n_:a <urn:p> _:b .\n_:b <urn:p> _:a .\n_:b <urn:p> <urn:cycle> .\n",
		"urn:diamond": "<urn:diamond> <urn:p> _:a .\n<urn:diamond> <urn:q> _:c .\n_:a <urn:p> _:c .\n_:c <urn:p> \"end\" .\n",
		"urn:adrift":  "<urn:adrift> <urn:p> \"x\" .\n_:a <urn:p> \"y\" .\n",
	}
	triples := strings.Count(neighbour, "\n")
	for resource, body := range tangles {
		push(t, g, body, resource)
		triples += strings.Count(body, "\n")
	}
	push(t, g, "<urn:one> <urn:p> _:shared .\n<urn:two> <urn:p> _:shared .\n_:shared <urn:p> \"both\" .\n", "urn:one", "urn:two")
	sdtest.Expect(t, "the number parked", len(awaitSettled(g, "store", 8)), 0)
	sdtest.Expect(t, "the triples", s.count(t, graph, everything), triples+4)

	awaitSettled(g, "other", 8)
	g.Edit("start: beginning", "paused: true")
	g.Await("other to pause", func(s rig.Status) bool { return s.Delivery("other", "things").State == pusher.Paused })
	push(t, g, "", append(slices.Collect(maps.Keys(tangles)), "urn:one")...)
	awaitSettled(g, "store", 14)
	s.expect(t, graph, neighbour+`<urn:two> <urn:p> [ <urn:p> "both" ] .`)
	sdtest.Expect(t, "the triples of another graph", s.count(t, "urn:test:other", everything), triples+4)
	expectCalm(t, g)
}

func parts(t *testing.T, s store) {
	const graph = "urn:test:parts"
	g := rig.Run(t, received+s.subscriber("store", graph))
	separate := "<urn:a#separate> <urn:p> \"its own\" .\n"
	push(t, g, separate, "urn:a#separate")
	for round, iban := range []string{"old", "new"} {
		body := fmt.Sprintf("<urn:a> <urn:p> <urn:a#bank> .\n<urn:a#bank> <urn:p> %q .\n<urn:a#separate> <urn:p> %[1]q .\n", iban)
		push(t, g, body, "urn:a")
		awaitSettled(g, "store", 2+round)
		s.expect(t, graph, separate+body)
	}
	push(t, g, "", "urn:a")
	awaitSettled(g, "store", 4)
	s.expect(t, graph, separate)
}

// escaped writes text for N-Triples, with every character escaped.
func escaped(text string) (out string) {
	for _, r := range text {
		out += fmt.Sprintf(`\U%08X`, r)
	}
	return out
}

func unchangedText(t *testing.T, s store) {
	const graph, attack = "urn:test:text", ` } } ; CLEAR GRAPH <urn:test:text> ; INSERT DATA { GRAPH <urn:test:text> { <urn:evil> <urn:p> `
	want := map[string]string{}
	for n, literal := range []string{
		``, `"quoted" 'single' """ '''`, `{braces} }}`, `back\slash`, `ends with \`, `\\`, `\"`, `\n`,
		`\u0022`, `\u005C`, `\\u0022`, `\U00000022`, `\u005Cu0022`, `C:\users\Ute`,
		"line\nbreak\r\nand\rreturn\ttab\n", "\x01\x08\x0b\x0c\x1b\x7f", "nul\x00inside", "\u0085\u2028\ufeff\uffff", "blåbær 日本語 🙂",
		`# -- /* ; ?x $y ?? %s %22 + &amp; ^{x}^`, `"` + attack + `"`, `\u0022` + attack + `\u0022`, `\` + `"` + attack + `"`, `'); --`,
	} {
		want[sdtest.Resource(n)] = literal
	}
	for _, resource := range []string{"urn:x:it's", "urn:x:');--", "urn:x:/*", "http://example.org/#a;b", "urn:x:%3E?a=$b&c", "urn:x:blåbær日本語"} {
		want[resource] = "an odd IRI"
	}
	g := rig.Run(t, received+s.subscriber("store", graph))
	var body string
	for round, prefix := range []string{"old ", ""} {
		body = ""
		for resource, literal := range want {
			body += fmt.Sprintf("<%s> <urn:p> \"%s\" .\n<%[1]s> <urn:q> _:b%[3]d .\n_:b%[3]d <urn:p> \"%[2]s\" .\n", escaped(resource), escaped(prefix+literal), len(body))
		}
		push(t, g, body, slices.Collect(maps.Keys(want))...)
		awaitSettled(g, "store", (round+1)*len(want))
	}

	hostile := []string{"urn:x>" + attack + "<urn:y", `urn:x\u003E`, "urn:x y", `urn:x"`, "nodeID://b10001", "urn:sdgate:anchors#holds"}
	for n, text := range hostile {
		push(t, g, "", text)
		for place, statement := range []string{`<%s> "x"`, `<urn:p> <%s>`, `<urn:p> "x"^^<%s>`} {
			resource := fmt.Sprintf("urn:hostile:%d:%d", n, place)
			body := fmt.Sprintf("<%s> "+statement+" .\n", resource, escaped(text))
			if n >= len(hostile)-2 {
				push(t, g, body, resource)
			} else if status, answer := post(t, g.Public+"/push/things?resource="+resource, nTriples, body); status != http.StatusBadRequest {
				t.Errorf("%s is no IRI, and gave %d: %s", text, status, answer)
			}
		}
	}
	parked := awaitSettled(g, "store", 2*len(want)+len(hostile)+6)
	sdtest.Expect(t, "the number parked", len(parked), len(hostile)+6)
	for resource, reason := range parked {
		expectText(t, "the reason for "+resource, reason, "format sparql cannot carry it")
	}
	s.expect(t, graph, body)
	expectCalm(t, g)
}

// pad gives Virtuoso 160,000 other statements. In a smaller store that is mostly one resource, its
// planner may choose by chance to read the whole store for each blank node, which takes ten times as long.
func pad(t *testing.T, s store) {
	if s.SQLAddress == "" {
		return
	}
	values := func(variable string, count int) (clause string) {
		for n := range count {
			clause += fmt.Sprintf(" <urn:pad:%s%d>", variable, n)
		}
		return fmt.Sprintf("VALUES ?%s {%s } ", variable, clause)
	}
	sdtest.Must(t, s.Update(t.Context(), "INSERT { GRAPH <urn:test:pad> { ?s ?p ?o } } WHERE { "+values("s", 800)+values("p", 100)+values("o", 2)+"}"))
	sdtest.Expect(t, "the padding", s.count(t, "urn:test:pad", everything), 160_000)
}

func TestATripleStoreTakesMoreThanAnOperationCanSay(t *testing.T) {
	t.Parallel()
	eachStore(t, largeResources)
}

func largeResources(t *testing.T, s store) {
	const graph = "urn:test:large"
	pad(t, s)
	var body strings.Builder
	for n := range 11000 {
		fmt.Fprintf(&body, "<urn:large> <urn:p> <urn:o:%d> .\n", n)
	}
	for n := range 1500 {
		fmt.Fprintf(&body, "<urn:other:%d> <urn:p> \"v\" .\n<urn:large> <urn:child> _:c%[1]d .\n_:c%[1]d <urn:p> \"%[1]d\" .\n", n)
	}
	body.WriteString(chain("urn:large", 3000))
	g := rig.Run(t, received+s.subscriber("store", graph))
	push(t, g, body.String(), "urn:large")
	awaitSettled(g, "store", 1)
	sdtest.Expect(t, "the triples", s.count(t, graph, everything), 11000+4500+6002)
	sdtest.Expect(t, "the links of the chain", s.count(t, graph, "?a <urn:next> ?b . ?b <urn:next> ?c"), 3000)
	push(t, g, "", "urn:large")
	awaitSettled(g, "store", 2)
	s.expectEmpty(t, graph)
	expectCalm(t, g)
}

func TestAnUpdateNamesItsCharsetAndKeepsWithinTheBatchBytes(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	g := rig.Run(t, received+subscriber("store", r.URL, "format: sparql", "batch: {bytes: 20000}"))
	var body string
	var resources []string
	for n := range 100 {
		resources = append(resources, sdtest.Resource(n))
		body += "<" + sdtest.Resource(n) + "> <urn:p> <urn:o> .\n"
	}
	push(t, g, body, resources...)
	awaitSettled(g, "store", len(resources))
	for _, request := range r.await(t, 2) {
		sdtest.Expect(t, "the type", request.Header.Get("Content-Type"), "application/sparql-update; charset=utf-8")
		if len(request.Body) > 20000 {
			t.Errorf("a request has %d bytes", len(request.Body))
		}
	}
}

func TestCollectionsThatShareAGraphAndAResourceAreWarnedOf(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	g := rig.Run(t, strings.Replace(received, "subscribers:", "  others: {receive: {anonymous: true}}\nsubscribers:", 1)+
		subscriber("store", r.URL, "format: sparql", "graph: urn:g")+fmt.Sprintf("  second: {url: %q, collections: [others], format: sparql, graph: urn:g}\n", r.URL))
	post(t, g.Public+"/push/others?resource=urn:a", nTriples, "<urn:a> <urn:p> <urn:b> .\n")
	push(t, g, "<urn:a> <urn:p> <urn:c> .\n", "urn:a")
	g.Await("the warning", func(s rig.Status) bool {
		return strings.Contains(s.Delivery("store", "things").Warning, `others writes "urn:a"`)
	})
}

package formats

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/internal/sparql"
)

// These tests give a store updates directly, so that they choose the batches.

// said is what one resource's fragment says about a subject, in Turtle.
type said struct{ by, subject, text string }

// change is a resource's new state.
type change struct {
	resource string
	says     []said
}

var (
	someResources = []string{"urn:a", "urn:b", "urn:c", "urn:a#separate"}
	someSubjects  = append([]string{"urn:a#part", "urn:b#part", "urn:elsewhere", "urn:elsewhere#part"}, someResources...)
)

func randomChange(random *rand.Rand) change {
	c := change{resource: someResources[random.IntN(len(someResources))]}
	for range random.IntN(5) {
		subject := []string{c.resource, someSubjects[random.IntN(len(someSubjects))]}[random.IntN(2)]
		object := []string{`"x"`, `"y"@en`, `<urn:b>`, `[ <urn:q> [ <urn:q> "deep" ] ]`, `(<urn:a> "z")`}[random.IntN(5)]
		c.says = append(c.says, said{c.resource, subject, fmt.Sprintf("<%s> <urn:p> %s .\n", subject, object)})
	}
	return c
}

// applied is what changes should leave: each removes what its resource said before, and all that
// anyone said of it and its parts.
func applied(changes []change) (turtle string) {
	var all []said
	for _, c := range changes {
		all = append(slices.DeleteFunc(all, func(s said) bool {
			return s.by == c.resource || s.subject == c.resource || s.subject == c.resource+"#part"
		}), c.says...)
	}
	for _, s := range all {
		turtle += s.text
	}
	return turtle
}

// updateFor returns the request for the newest change of each resource.
func updateFor(t *testing.T, graph string, changes ...change) string {
	var entries []sparql.Entry
	for i, c := range changes {
		if !slices.ContainsFunc(changes[i+1:], func(later change) bool { return later.resource == c.resource }) {
			encoded, err := sparql.Encode([]string{c.resource}, parse(t, applied([]change{c})))
			sdtest.Must(t, err)
			entries = append(entries, sparql.Entry{Resources: []string{c.resource}, Statements: encoded})
		}
	}
	update, err := sparql.Update(graph, entries, func(iri string) (bool, error) { return slices.Contains(someResources, iri), nil })
	sdtest.Must(t, err)
	return string(update)
}

func anyBatches(t *testing.T, s store) {
	random := rand.New(rand.NewPCG(1, 1))
	var history []change
	for round := 0; round < 40 && !t.Failed(); round++ {
		from := len(history)
		for range 1 + random.IntN(3) {
			history = append(history, randomChange(random))
		}
		sdtest.Must(t, s.Update(t.Context(), updateFor(t, "urn:test:follows", history[from:]...)))
		s.expect(t, "urn:test:follows", applied(history))
		if late := fmt.Sprint("urn:test:late:", round); round%4 == 0 {
			sdtest.Must(t, s.Update(t.Context(), updateFor(t, late, history...)))
			s.expect(t, late, applied(history))
		}
	}
	var deletions []change
	for _, resource := range someResources {
		deletions = append(deletions, change{resource: resource})
	}
	sdtest.Must(t, s.Update(t.Context(), updateFor(t, "urn:test:follows", deletions...)))
	s.expectEmpty(t, "urn:test:follows")
}

// brokenOff stops a request after each of its operations in turn, and then sends it again.
func brokenOff(t *testing.T, s store) {
	const graph = "urn:test:broken"
	for done := 1; !t.Failed(); done++ {
		c := change{resource: "urn:a"}
		for _, subject := range []string{"urn:a", "urn:a#part", "urn:elsewhere"} {
			c.says = append(c.says, said{"urn:a", subject, fmt.Sprintf(`<%s> <urn:p> "%d", [ <urn:q> [ <urn:q> "%[2]d" ] ] .`, subject, done)})
		}
		operations := strings.Split(updateFor(t, graph, c), " ;\n")
		if done == len(operations) {
			return
		}
		sdtest.Must(t, s.Update(t.Context(), strings.Join(operations[:done], " ;\n")))
		sdtest.Must(t, s.Update(t.Context(), updateFor(t, graph, c)))
		s.expect(t, graph, applied([]change{c}))
	}
}

func abandonedNotes(t *testing.T, s store) {
	const graph = "urn:test:abandoned"
	notes := func(started int) string {
		return fmt.Sprintf(`<urn:request:%d> <urn:sdgate:anchors#started> %[1]d ; <urn:sdgate:anchors#replaces> <urn:b> .`, started)
	}
	const longAgo, underWay = 1_000_000_000, 4_000_000_000
	sdtest.Must(t, s.Update(t.Context(), fmt.Sprintf("INSERT DATA { GRAPH <%s> { %s %s } }", sparql.AnchorsOf(graph), notes(longAgo), notes(underWay))))
	sdtest.Must(t, s.Update(t.Context(), updateFor(t, graph, change{resource: "urn:a"})))
	s.expect(t, sparql.AnchorsOf(graph), notes(underWay))
}

// halfTidied stops a request at each step of removing its notes, which take several operations.
func halfTidied(t *testing.T, s store) {
	const graph = "urn:test:untidy"
	var deletions []change
	for n := range 1100 {
		deletions = append(deletions, change{resource: sdtest.Resource(n)})
	}
	longAgo := regexp.MustCompile(`k:started \d+`).ReplaceAllString(updateFor(t, graph, deletions...), "k:started 1000000000")
	operations := strings.Split(longAgo, " ;\n")
	for left := 1; left <= 5; left++ {
		sdtest.Must(t, s.Update(t.Context(), strings.Join(operations[:len(operations)-left], " ;\n")))
		sdtest.Must(t, s.Update(t.Context(), updateFor(t, graph, change{resource: "urn:a"})))
		s.expectEmpty(t, graph)
	}
}

// firstRelease starts from blank nodes with no ties, as deep as that release stored them.
func firstRelease(t *testing.T, s store) {
	const graph = "urn:test:first"
	kept := `<urn:b> <urn:p> [ <urn:q> <urn:a> ] . <urn:a#separate> <urn:p> "kept" .`
	old := chain("urn:a", 8) + `<urn:a> <urn:p> <urn:a#part>, <urn:a#separate> . <urn:a#part> <urn:p> "old" .`
	sdtest.Must(t, s.Update(t.Context(), fmt.Sprintf("INSERT { GRAPH <%s> { %s %s } } WHERE { }", graph, old, kept)))
	c := change{"urn:a", []said{{text: `<urn:a> <urn:p> [ <urn:q> "new" ] . <urn:a#part> <urn:p> "new" .`}}}
	sdtest.Must(t, s.Update(t.Context(), updateFor(t, graph, c)))
	s.expect(t, graph, kept+c.says[0].text)
}

// typedValues allows for a store's own way of writing each, which must be the same for a resource,
// a blank node and another subject.
func typedValues(t *testing.T, s store) {
	const graph, xsd = "urn:test:typed", "^^<http://www.w3.org/2001/XMLSchema#"
	var values []string
	for n, value := range []string{
		`"01"` + xsd + `integer>`, `"1.50"` + xsd + `decimal>`,
		`"0.1234567890123"` + xsd + `double>`, `"0.1"` + xsd + `float>`, `"true"` + xsd + `boolean>`, `"2024-05-17"` + xsd + `date>`, `"2024"` + xsd + `gYear>`,
		`"2024-05-17T12:00:00.125+02:00"` + xsd + `dateTime>`, `"http://example.org/"` + xsd + `anyURI>`,
		`"blåbær"^^<urn:own>`, `"blåbær"@nb-NO`, `""`, `""@en`,
		`"` + strings.Repeat("lång ", 3000) + `"`, `<urn:blåbær>`,
	} {
		values = append(values, fmt.Sprintf("<urn:p:%d> %s", n, value))
	}
	text := fmt.Sprintf("<urn:a> %s . <urn:elsewhere> %[1]s . [] %[1]s .", strings.Join(values, " ; "))
	sdtest.Must(t, s.Update(t.Context(), updateFor(t, graph, change{"urn:a", []said{{text: text}}})))

	statements, err := s.Statements(t.Context(), graph)
	sdtest.Must(t, err)
	stored := map[string][]rdf.Term{}
	for _, statement := range statements {
		stored[statement.Predicate] = append(stored[statement.Predicate], statement.Object)
	}
	sdtest.Expect(t, "the properties", len(stored), len(values))
	for property, objects := range stored {
		if len(objects) != 3 || objects[0] != objects[1] || objects[0] != objects[2] {
			t.Errorf("%s has %v", property, objects)
		}
	}

	// Another resource's claim to the same values comes, in a later batch or the same, and goes.
	claim := change{"urn:b", []said{{text: "<urn:a> " + strings.Join(values, " ; ") + " ."}}}
	for _, batch := range [][]change{{claim}, {{"urn:a", []said{{text: text}}}, claim}} {
		sdtest.Must(t, s.Update(t.Context(), updateFor(t, graph, batch...)))
		sdtest.Must(t, s.Update(t.Context(), updateFor(t, graph, change{resource: "urn:b"})))
		sdtest.Expect(t, "the statements", s.count(t, graph, everything), 3*len(values))
	}

	// Of two that spell one value differently, either keeps it.
	spelled := func(resource, decimal string) change {
		return change{resource, []said{{text: "<urn:elsewhere> <urn:p> " + decimal + " ."}}}
	}
	sdtest.Must(t, s.Update(t.Context(), updateFor(t, graph, spelled("urn:a", "1.50"), spelled("urn:b", "1.5"))))
	sdtest.Must(t, s.Update(t.Context(), updateFor(t, graph, change{resource: "urn:a"})))
	sdtest.Expect(t, "the decimal is kept", s.count(t, graph, "<urn:elsewhere> <urn:p> ?o") > 0, true)
	sdtest.Must(t, s.Update(t.Context(), updateFor(t, graph, change{resource: "urn:b"})))
	s.expectEmpty(t, graph)
}

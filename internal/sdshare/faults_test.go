package sdshare

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/strictxml"
)

func TestOneBadRecordSpoilsOneResourceOfASnapshot(t *testing.T) {
	inXML := func(bad string) string {
		return rdfXML(`<rdf:Description rdf:about="urn:bad" xmlns:e="urn:e:">` + bad + `</rdf:Description>` + description)
	}
	for _, c := range []struct{ mediaType, body, cause string }{
		{RDFXMLType, inXML(`<e:v xml:lang="bokmål">v</e:v>`), "language tag"},
		{RDFXMLType, inXML(`<e:v rdf:resource="http://e.example/my file"/>`), "not an IRI"},
		{RDFXMLType, inXML("<e:v>a\vb</e:v>"), "control character"},
		{RDFXMLType, inXML("<e:v>a&#11;b</e:v>"), "control character"},
		{RDFXMLType, inXML("<e:v><![CDATA[a\x1fb]]></e:v>"), "control character"},
		{nTriples, "<urn:bad> <urn:p> \"v\"@no_NO .\n" + triple, "language tag"},
		{nTriples, "<urn:bad> <urn:p> <urn:a b|c\\d> .\n" + triple, "not an IRI"},
		{nTriples, "<urn:bad> <urn:p> <relative> .\n" + triple, "not an absolute IRI"},
		{"text/turtle", `<urn:bad> <urn:p> [ <urn:p> "1"^^<urn:a\u0020b> ] .` + triple, "not an IRI"},
		{"application/trig", `<urn:g> { <urn:bad> <urn:p> "v"@bokmål }` + triple, "language tag"},
		{XTMType, topicMap(`<topic id="b"><subjectIdentifier href="urn:bad"/><name><value>` + "\v</value></name></topic>" + namedTopic), "control character"},
	} {
		s := newSnapshot(t)
		parts := split(t, s, c.mediaType, c.body)
		wantError(t, parts["urn:bad"].Problem, c.cause)
		if presence, _ := s.Find([]fragment.Identifier{{IRI: "urn:bad"}}); presence != Present || parts[resourceIRI].Fragment == nil {
			t.Errorf("%q: the bad one would be deleted, or the good one is missing", c.body)
		}
		if f, err := document(c.mediaType, c.body).Fragment(); err == nil {
			t.Errorf("as a fragment, it is taken for good: %s", f.Body)
		}
	}
}

func TestAResourceWhoseNameIsSpoiledIsNotMissing(t *testing.T) {
	s := newSnapshot(t)
	split(t, s, nTriples, "<urn:my file> <urn:p> \"v\" .\n"+triple)
	for name, want := range map[string]Presence{"urn:my%20file": Present, "urn:myfile": Present, "urn:other": Absent} {
		if got, err := s.Find([]fragment.Identifier{{IRI: name}}); got != want || err != nil {
			t.Errorf("%s is %v (%v), want %v", name, got, err, want)
		}
	}
}

func TestAControlCharacterSpoilsNoMoreThanItsEntry(t *testing.T) {
	entry := func(title, resource string) string {
		return `<entry><title>` + title + `</title><resource xmlns="` + coreNamespace + `">` + resource + `</resource></entry>`
	}
	feed := `<feed xmlns="` + atomNamespace + `">` + entry("a\v&#x1B;&#10;&amp;", "urn:a") + entry("b", "urn:\x01b") + `</feed>`
	page, err := ReadPage(iotest.OneByteReader(strings.NewReader(feed)), "http://source.example/", strictxml.Options{})
	if err != nil || len(page.Entries) != 2 || page.Entries[0].Spoiled || !page.Entries[1].Spoiled {
		t.Errorf("read %+v (%v)", page, err)
	}
	if _, err := ReadPage(strings.NewReader(strings.Replace(feed, "\v", "\x00\x00", 1)), "", strictxml.Options{}); err == nil {
		t.Error("a hole in the file was passed over")
	}
}

func anonymousIn(t *testing.T, mediaType string, chunks ...string) map[string]int {
	sizes := map[string]int{}
	for resource, part := range split(t, newSnapshot(t), mediaType, chunks...) {
		if rdf.IsAnonymous(resource) {
			statements, _ := Statements(part.Fragment)
			sizes[resource] = len(statements)
		}
	}
	return sizes
}

func TestEachGroupThatNoResourceReachesIsAResourceWhateverItsLabelsAndOrder(t *testing.T) {
	first := anonymousIn(t, "text/turtle", `<urn:a> <urn:p> [ <urn:p> 1 ] . [] <urn:members> (<urn:a> <urn:b>) .
		_:x <urn:q> _:y . _:y <urn:q> _:x . _:z <urn:r> _:y . [] <urn:twin> 1 . [] <urn:twin> 1 .`)
	if sizes := slices.Sorted(maps.Values(first)); !slices.Equal(sizes, []int{1, 1, 3, 5}) {
		t.Errorf("the groups have %v statements", sizes)
	}
	second := anonymousIn(t, "text/turtle", `[] <urn:twin> 1 . _:c <urn:r> _:a . _:a <urn:q> _:b .`,
		`[] <urn:members> (<urn:a> <urn:b>) . _:b <urn:q> _:a . [] <urn:twin> 1 .`)
	if !maps.Equal(first, second) {
		t.Errorf("they are called %v, and then %v", first, second)
	}

	spoiled := newSnapshot(t)
	split(t, spoiled, "text/turtle", `[] <urn:twin> "1"@bokmål .`)
	for resource := range first {
		if presence, _ := spoiled.Find([]fragment.Identifier{{IRI: resource}}); presence != Present {
			t.Errorf("%s would be deleted, though it may be the group that is spoiled", resource)
		}
	}
}

func TestGraphNamesAreDropped(t *testing.T) {
	want := readFragment(t, document(nTriples, triple)).Digest
	statement := strings.TrimSuffix(strings.TrimSpace(triple), ".")
	for body, mediaType := range map[string]string{
		statement + " <urn:g> .\n" + statement + " _:g .\n" + triple:                                                         "application/n-quads",
		"@prefix g: <urn:> . g:g { " + statement + " } { " + triple + " } GRAPH [] { " + statement + " ; } _:g { }" + triple: "application/trig",
	} {
		for _, f := range []*fragment.Fragment{readFragment(t, document(mediaType, body)), split(t, newSnapshot(t), mediaType, body)[resourceIRI].Fragment} {
			if f.Digest != want || f.MediaType != NTriplesType || strings.Contains(string(f.Body), "urn:g") {
				t.Errorf("%s gives %s: %s", mediaType, f.MediaType, f.Body)
			}
		}
	}
	for body, mediaType := range map[string]string{
		statement + ` "g" .`: "application/n-quads", "<urn:g> { " + triple: "application/trig", "{ { } }": "application/trig", "{ " + triple + " }": "text/turtle",
	} {
		if _, err := document(mediaType, body).Fragment(); err == nil {
			t.Errorf("%q is taken for %s", body, mediaType)
		}
	}
}

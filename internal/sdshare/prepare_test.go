package sdshare

import (
	"strings"
	"testing"

	"github.com/sdgate/sdgate/fragment"
)

func handMade(mediaType, body string) fragment.Fragment {
	return fragment.Fragment{Identifiers: []fragment.Identifier{{IRI: "urn:a"}}, MediaType: mediaType, Body: []byte(body)}
}

func TestPrepareKeepsWhatABodyMeansInsideAFeed(t *testing.T) {
	const xml = "application/xml"
	for name, c := range map[string]struct{ mediaType, body, want string }{
		"XML that can be inlined": {xml, "<p:a xmlns:p='urn:p' b='c'></p:a>\n", "<p:a xmlns:p='urn:p' b='c'></p:a>\n"},
		"no namespace":            {xml, "<p:a xmlns:p='urn:p'><b/></p:a>", `<p:a xmlns:p="urn:p" xmlns=""><b/></p:a>`},
		"a declaration":           {xml, "<?xml version='1.0' encoding='ISO-8859-1'?><a xmlns='urn:p'>\xe5</a>", `<a xmlns="urn:p">å</a>`},
		"a byte order mark":       {xml, "\uFEFF<a xmlns='urn:p'>x</a>", `<a xmlns="urn:p">x</a>`},
		"an entity":               {xml, "<!DOCTYPE a [<!ENTITY e 'x'>]><a xmlns='urn:p'>&e;</a>", `<a xmlns="urn:p">x</a>`},
		"text that is not RDF":    {"text/plain", "a note", "a note"},
		"bytes of no type":        {"", "\x00\xff", "\x00\xff"},
	} {
		f, err := Prepare(handMade(c.mediaType, c.body))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if string(f.Body) != c.want || f.MediaType != c.mediaType {
			t.Errorf("%s: got %q as %s, want %q", name, f.Body, f.MediaType, c.want)
		}
	}
}

func TestPrepareRefusesWhatWouldArriveAsSomethingElse(t *testing.T) {
	padded := handMade("text/csv", "a")
	padded.Identifiers[0].IRI += "\n"
	for want, f := range map[string]fragment.Fragment{
		"cut off":        handMade("application/xml", "<a><![CDATA["),
		"closes nothing": handMade("application/xml", "<a/></content></entry><entry><content>"),
		"second root":    handMade("application/xml", "<a/><b/>"),
		"UTF-8":          handMade("Text/CSV", "a\x00"),
		"Atom can carry": handMade("html", "<p>"),
		"set Deleted":    handMade("text/turtle", "# nothing"),
		"line break":     padded,
	} {
		if _, err := Prepare(f); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: the error is %v, want one with %q", f.Body, err, want)
		}
	}
}

func TestPrepareEmptiesADeletionThatStillHasItsState(t *testing.T) {
	f := handMade(RDFXMLType, rdfXML(description))
	f.Deleted = true
	prepared, err := Prepare(f)
	if err != nil {
		t.Fatal(err)
	}
	if statements, err := Statements(prepared); err != nil || len(statements) > 0 || !prepared.Deleted {
		t.Errorf("it says %v, %v", statements, err)
	}
}

func TestTextIsPushedAsTextInAnyLetterCase(t *testing.T) {
	if got := receive(t, new(handMade("Text/Plain", "test"))).Entry.Content; got != "test" {
		t.Errorf("the content is %q", got)
	}
}

package rdf

import (
	"testing"

	"github.com/sdgate/sdgate/internal/strictxml"
)

// checkWriters reads back what both writers make of the statements, and returns the
// RDF/XML writer's refusal, if any.
func checkWriters(t *testing.T, statements []Statement) error {
	t.Helper()
	text := asNTriples(statements)
	if strictxml.IndexIllegal(text) >= 0 {
		t.Errorf("XML cannot carry %q", text)
	}
	wantSameGraph(t, mustParse(t, lenient(inNTriples), "", text), statements)
	wantSameGraph(t, mustParse(t, lenient(inTurtle), "", text), statements)
	descriptions, err := AppendXML(nil, statements, &Labels{Prefix: "b"})
	if err == nil {
		wantSameGraph(t, mustParse(t, lenient(inXML), "", OpenXML+string(descriptions)+CloseXML), statements)
	}
	return err
}

func TestAwkwardTermsAreWrittenAndReadBack(t *testing.T) {
	var statements []Statement
	for _, text := range []string{"", " ", "\"' \\ {} <a> &amp; ]]>", "\r\n\t\r", "日本😀\u0085\uFFFD", `> . <urn:x> <urn:y> \u0041`} {
		for _, object := range []Term{literal(text, "", ""), literal(text, "", "nb-NO"), literal(text, "urn:"+text, ""), named("urn:" + text), labelled(text)} {
			statements = append(statements, Statement{named("urn:" + text), "urn:" + text + "/1-ø.b", object}, Statement{labelled(text), Namespace + "_1", object})
		}
	}
	if err := checkWriters(t, statements); err != nil {
		t.Error(err)
	}
}

func TestRDFXMLRefusesWhatItCannotSay(t *testing.T) {
	for _, s := range []Statement{
		{named("urn:a"), "urn:p/", named("urn:b")},
		{named("urn:a"), "urn:p/1", named("urn:b")},
		{named("urn:a"), "urn:p/😀", named("urn:b")},
		{named("urn:a"), "http://www.w3.org/2000/xmlns/a", named("urn:b")},
		{named("urn:a"), Namespace + "li", named("urn:b")},
		{named("urn:a"), Namespace + "about", named("urn:b")},
		{named("urn:a"), "urn:p", literal("\x00\uFFFF", "", "")},
		{named("urn:\x01"), "urn:p", named("urn:b")},
	} {
		if checkWriters(t, []Statement{s}) == nil {
			t.Errorf("%v was written as RDF/XML", s)
		}
	}
}

// lenient reads as a logged fragment is read, which may be from a release that let such IRIs in.
func lenient(read syntax) syntax {
	return func(p *Parser, document string) error {
		p.Lenient = true
		return read(p, document)
	}
}

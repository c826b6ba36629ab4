package rdf

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/strictxml"
)

const testBase = "http://base.example/dir/doc?q"

// syntax reads a document in one syntax.
type syntax func(p *Parser, document string) error

func inNTriples(p *Parser, document string) error { return p.NTriples(strings.NewReader(document)) }
func inTurtle(p *Parser, document string) error   { return p.Turtle(strings.NewReader(document)) }

func inXML(p *Parser, document string) error {
	s, root, err := strictxml.Open(strings.NewReader(document), strictxml.Options{})
	if err != nil {
		return err
	}
	return cmp.Or(p.XML(s, root), s.Finish())
}

func (read syntax) parse(base, document string) (statements []Statement, err error) {
	err = read(&Parser{Base: base, Emit: func(s Statement) error {
		statements = append(statements, s)
		return nil
	}}, document)
	return statements, err
}

func mustParse(t testing.TB, read syntax, base, document string) []Statement {
	t.Helper()
	statements, err := read.parse(base, document)
	if err != nil {
		t.Fatalf("%.300q: %v", document, err)
	}
	return statements
}

func asNTriples(statements []Statement) string {
	return string(AppendNTriples(nil, statements, &Labels{Prefix: "b"}))
}

func wantSameGraph(t testing.TB, got, want []Statement) {
	t.Helper()
	if Digest(got) != Digest(want) {
		t.Errorf("got %d statements\n%.2000s\nwant %d\n%.2000s", len(got), asNTriples(got), len(want), asNTriples(want))
	}
}

func rdfXML(content string) string {
	return `<rdf:RDF xmlns:rdf="` + Namespace + `" xmlns:p="urn:p:">` + content + CloseXML
}

func TestTurtleObjects(t *testing.T) {
	typed := func(value, name string) Term { return Term{Kind: Literal, Value: value, Datatype: XSD + name} }
	plain := func(value string) Term { return Term{Kind: Literal, Value: value} }
	for text, want := range map[string]Term{
		"1": typed("1", "integer"), "-.5": typed("-.5", "decimal"), "+1.e-3": typed("+1.e-3", "double"), "true": typed("true", "boolean"),
		`'a"\''`: plain(`a"'`), "\"\"\"a\"\"\n#b\"\"\"": plain("a\"\"\n#b"), `""`: plain(""), `''''''`: plain(""), `"\uD83D\uDE00\U0001F600"`: plain("😀😀"),
		`"a"@en-GB`: {Kind: Literal, Value: "a", Language: "en-GB"}, `"a"^^x:string`: plain("a"), `"1"^^x:int`: typed("1", "int"),
		":": named("urn:p:"), ":a.b": named("urn:p:a.b"), `:1\~%2F:ø\.`: named("urn:p:1~%2F:ø."), "true.x:a": named("urn:t:a"),
		"<>": named(testBase), "<../a#b>": named("http://base.example/a#b"), "( )": EmptyList,
	} {
		got := mustParse(t, inTurtle, testBase, "@prefix : <urn:p:>. prefix x: <"+XSD+"> PREFIX true.x: <urn:t:> :s a "+text+".")
		if len(got) != 1 || got[0] != (Statement{named("urn:p:s"), Type, want}) {
			t.Errorf("%s gave %v, want %v", text, got, want)
		}
	}
}

func TestTurtleAbbreviations(t *testing.T) {
	const prefixes = "@prefix : <urn:p:> . @prefix rdf: <" + Namespace + "> . "
	for short, long := range map[string]string{
		":s :p 1, 2 ;; # c\r :q 3 ; .":         ":s :p 1 . :s :p 2 . :s :q 3 .",
		"[ :p [] ; ] . [] :p 1. [:p 2] :q 3 .": "_:a :p _:b . _:c :p 1 . _:d :p 2 . _:d :q 3 .",
		"(1 ()) :p _:u1 .":                     "_:a rdf:first 1 . _:a rdf:rest _:b . _:b rdf:first rdf:nil . _:b rdf:rest rdf:nil . _:a :p _:c .",
		"BASE <a/> @base <b/> . <c> :p 1 .":    "<http://base.example/dir/a/b/c> :p 1 .",
	} {
		wantSameGraph(t, mustParse(t, inTurtle, testBase, prefixes+short), mustParse(t, inTurtle, testBase, prefixes+long))
	}
}

func TestFaultsAreNamed(t *testing.T) {
	swelling := "@base <urn:" + strings.Repeat("x", 100_000) + "/> ."
	for i := range 1000 {
		swelling += fmt.Sprintf("@prefix p%d: <a> .", i)
	}
	for _, c := range []struct {
		read            syntax
		document, cause string
	}{
		{inNTriples, "\n\n<urn:a> <urn:b> <urn:c>", "line 3: the document is cut off"},
		{inNTriples, `<urn:a> <urn:b> "\uD800" .`, "stands for no character"},
		{inNTriples, "<urn:a> <urn:b> \"\xe5\" .", "invalid UTF-8"},
		{inTurtle, "<a> <b> p:c .", `prefix "p:" is not declared`},
		{inTurtle, `<a> <b> """c`, "cut off"},
		{inTurtle, "<a> <b> .", "expected an object"},
		{inTurtle, "[] .", "expected an IRI"},
		{inTurtle, `"a" <b> <c> .`, "expected an IRI"},
		{inTurtle, "<a> <b> " + strings.Repeat("([<b>", 200), "limit of 256"},
		{inTurtle, swelling, "prefixes are over the limit"},
		{inXML, rdfXML(`<p:T p:a="b" xml:lang="en . &lt;urn:x>"/>`), "not a language tag"},
		{inXML, rdfXML(`<p:T xmlns:q="relative/" q:a="b"/>`), "not an absolute IRI"},
	} {
		if _, err := c.read.parse(testBase, c.document); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.80q gave the error %v, want one that says %q", c.document, err, c.cause)
		}
	}
}

func TestALocaleIsReadAsItsLanguageTag(t *testing.T) {
	got := mustParse(t, inXML, testBase, rdfXML(`<rdf:Description p:a="b" xml:lang="en_US"/>`))
	if got[0].Object.Language != "en-US" {
		t.Errorf("got %v", got)
	}
}

var samples = []struct {
	read     syntax
	document string
}{
	{inNTriples, "<urn:a> <urn:p:b> _:c.d .\n_:c.d <urn:p:b> \"\\u0001\\n\"@en . # e\n_:e <urn:p:b> \"1\"^^<urn:t> ."},
	{inTurtle, `@prefix : <urn:p:> . BASE <a/> <b> a :T ; :p (1 2.0 3e0 [ :q '''x''' ]), _:c, true, "d"@en, :e\.f .`},
	{inXML, rdfXML(`<p:T rdf:ID="a" p:b="c" xml:lang="en"><rdf:li rdf:ID="r" rdf:nodeID="n"/><p:l rdf:parseType="Collection"><p:T rdf:about=""/></p:l>` +
		`<p:x rdf:parseType="Literal"><p:b a="1"/></p:x><p:r rdf:parseType="Resource"><p:d rdf:datatype="t">1</p:d></p:r></p:T>`)},
}

func TestAnErrorFromEmitEndsTheReading(t *testing.T) {
	full := errors.New("the disk is full")
	for _, sample := range samples {
		for failAt := range len(mustParse(t, sample.read, testBase, sample.document)) {
			calls := 0
			err := sample.read(&Parser{Base: testBase, Emit: func(Statement) error {
				calls++
				if calls > failAt {
					return full
				}
				return nil
			}}, sample.document)
			if !errors.Is(err, full) || calls != failAt+1 {
				t.Errorf("%.20s: failing at statement %d gave %v after %d calls", sample.document, failAt, err, calls)
			}
		}
	}
}

func TestChunksShareOnlyTheirLabelledBlankNodes(t *testing.T) {
	var got []Statement
	p := Parser{Emit: func(s Statement) error { got = append(got, s); return nil }}
	err := errors.Join(inTurtle(&p, "_:a <urn:p:p> [] ."), inXML(&p, rdfXML(`<rdf:Description rdf:nodeID="a"><p:p rdf:parseType="Resource"/></rdf:Description>`)))
	if err != nil || got[0].Subject != got[1].Subject || got[0].Object == got[1].Object {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRelianceOnTheAddress(t *testing.T) {
	for subject, want := range map[string]Reliance{
		"<urn:a>": OnNothing, "@base <http://other.example/> . <a>": OnNothing, "<a>": OnPath, "<?a>": OnPath, "@base <a> . <#b>": OnPath,
		"<>": OnQuery, "<#a>": OnQuery, "@base <#a> . <b>": OnQuery,
	} {
		p := Parser{Base: testBase, Emit: func(Statement) error { return nil }}
		if err := inTurtle(&p, subject+" a <urn:T> ."); err != nil || p.Reliance != want {
			t.Errorf("%s relies on %d (%v), want %d", subject, p.Reliance, err, want)
		}
	}
}

func FuzzNTriples(f *testing.F) { fuzz(f, inNTriples) }
func FuzzTurtle(f *testing.F)   { fuzz(f, inTurtle) }
func FuzzXML(f *testing.F)      { fuzz(f, inXML) }

// fuzz checks that whatever is read can be written, and then says the same.
func fuzz(f *testing.F, read syntax) {
	for _, sample := range samples {
		f.Add(sample.document)
	}
	f.Fuzz(func(t *testing.T, document string) {
		if statements, err := read.parse(testBase, document); err == nil {
			_ = checkWriters(t, statements) // RDF/XML cannot say everything
		}
	})
}

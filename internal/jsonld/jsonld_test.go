package jsonld

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdtest"
)

const vocabulary = `{"@vocab":"urn:v:"}`

func parse(t *testing.T, turtle string) (statements []rdf.Statement) {
	t.Helper()
	p := rdf.Parser{Emit: func(s rdf.Statement) error { statements = append(statements, s); return nil }}
	sdtest.Must(t, p.Turtle(strings.NewReader("@prefix : <urn:v:> . @prefix xsd: <"+rdf.XSD+"> . "+turtle)))
	return statements
}

// write leaves out the context and the resource's id.
func write(t *testing.T, context string, statements []rdf.Statement) string {
	t.Helper()
	c, err := ParseContext(context)
	sdtest.Must(t, err)
	out, err := c.Append(nil, "urn:r", statements, "b")
	if err != nil {
		return err.Error()
	}
	return strings.TrimSuffix(strings.TrimPrefix(string(out), `{"@context":`+context+`,"@id":"urn:r",`), "}")
}

func TestANumberIsNativeOnlyIfNothingIsLost(t *testing.T) {
	for literal, want := range map[string]string{
		`42`: `42`, `-9007199254740991`: `-9007199254740991`, `0`: `0`, `true`: `true`, `false`: `false`, `1.5E0`: `1.5`, `-1.25E-3`: `-0.00125`,
		`"42"`: `"42"`, `"true"`: `"true"`,
	} {
		sdtest.Expect(t, literal, write(t, vocabulary, parse(t, "<urn:r> :p "+literal+" .")), `"p":`+want)
	}
	for datatype, texts := range map[string][]string{
		"integer": {"9007199254740993", "9007199254740992", "99999999999999999999", "042", "+1", "-0", "1.0", ""},
		"decimal": {"1.50", "1.5", "2"},
		"double":  {"1.5", "1.50E0", "1.0E3", "1.5E21", "1.0E-7", "NaN", "INF", "1.2345678901234567E0", "9.000000000000001E-1x"},
		"boolean": {"1", "True"},
		"int":     {"1"},
	} {
		for _, text := range texts {
			got := write(t, vocabulary, parse(t, fmt.Sprintf("<urn:r> :p %q^^xsd:%s .", text, datatype)))
			sdtest.Expect(t, text, got, fmt.Sprintf(`"p":{"@type":"%s%s","@value":%q}`, rdf.XSD, datatype, text))
		}
	}
}

func TestAResourceIsOneObject(t *testing.T) {
	for _, c := range []struct{ context, turtle, want string }{
		{vocabulary, `<urn:r> a :Meter; :at [:street "Kaia"; :geo [:x 1]] .`, `"@type":"Meter","at":{"geo":{"x":1},"street":"Kaia"}`},
		{vocabulary, `<urn:r> :p "b", "a", "c"@EN, <urn:o> .`, `"p":[{"@id":"urn:o"},"a","b",{"@language":"en","@value":"c"}]`},
		{vocabulary, `<urn:r> :p (3 1 [:q 2]); :none () .`, `"none":{"@list":[]},"p":{"@list":[3,1,{"q":2}]}`},
		{vocabulary, `<urn:r> :p _:x; :q _:x . _:x :n 1 .`, `"p":{"@id":"_:b1","n":1},"q":{"@id":"_:b1"}`},
		{vocabulary, `<urn:r> :p <urn:o> . <urn:o> :back <urn:r> .`, `"p":{"@id":"urn:o","back":{"@id":"urn:r"}}`},
		{vocabulary, `<urn:r> :p 1 . [:about <urn:r>] .`, `"@included":[{"about":{"@id":"urn:r"}}],"p":1`},
		{vocabulary, `<urn:r> :p 1 . _:x :self _:x .`, `"@included":[{"@id":"_:b1","self":{"@id":"_:b1"}}],"p":1`},
		{vocabulary, `<urn:r> :p "\"}\\\n\u0000" .`, `"p":"\"}\\\n\u0000"`},
		{`{"n":{"@id":"urn:v:p","@type":"` + rdf.XSD + `integer"}}`, `<urn:r> :p 1, 9007199254740993 .`, `"n":[1,"9007199254740993"]`},
		{`{"to":{"@container":"@set","@id":"urn:v:p","@type":"@id"}}`, `<urn:r> :p <urn:o> .`, `"to":["urn:o"]`},
		{vocabulary, `<urn:r> a <urn:v:a:b>; <urn:v:a:b> 1 .`, `"@type":"urn:v:a:b","urn:v:a:b":1`},
		{vocabulary, `<urn:r> <urn:v:@id> 1 .`, `"urn:v:@id":1`},
		{`{"tel":"urn:v:"}`, `<urn:r> <tel:555> 1 .`, `with this context, "tel:555" would be read as another IRI`},
		{`{"tel":"urn:v:"}`, `<urn:r> :p <tel:555> .`, `with this context, "tel:555" would be read as another IRI`},
	} {
		sdtest.Expect(t, c.turtle, write(t, c.context, parse(t, c.turtle)), c.want)
	}
}

func TestDeepNodesAreNotNestedBeyondWhatReadersTake(t *testing.T) {
	out := write(t, vocabulary, parse(t, "<urn:r> "+strings.Repeat(":q 1; :p 2, [", 200)+strings.Repeat("]", 200)+" ."))
	depth, deepest := 0, 0
	for _, r := range out {
		depth += strings.Count("{[", string(r)) - strings.Count("]}", string(r))
		deepest = max(deepest, depth)
	}
	if deepest > 58 || strings.Count(out, `"q":1`) != 200 {
		t.Errorf("it is nested %d deep: %s", deepest, out)
	}
}

func TestTheSameGraphGivesTheSameBytes(t *testing.T) {
	statements := parse(t, `<urn:r> a :B, :A; :p [:n 1], [:n 2; :m [:n 1]], _:s, "x"@en, "x"; :q _:s, (1 2) . _:s :self _:s . [:n 3] . [:n 4] .`)
	want, random := write(t, vocabulary, statements), rand.New(rand.NewPCG(1, 2))
	for range 50 {
		random.Shuffle(len(statements), func(i, j int) { statements[i], statements[j] = statements[j], statements[i] })
		relabelled := parse(t, string(rdf.AppendNTriples(nil, append(statements, statements[0]), &rdf.Labels{Prefix: "z"})))
		sdtest.Expect(t, "the bytes", write(t, vocabulary, relabelled), want)
	}
}

func TestAContextIsNeverFetchedAndIsRefusedIfItCouldLoseStatements(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a context was fetched") }))
	defer server.Close()
	for context, want := range map[string]string{
		`URL`: "never fetched", `["URL", {}]`: "never fetched", `{"@context": "URL"}`: "never fetched", `{"@import": "URL"}`: "never fetched",
		`{"a": {"@id": "urn:a", "@context": "URL"}}`:     `"a" uses @context`,
		`{"a": {"@id": "urn:a", "@container": "@type"}}`: "the container @type",
		`{"a": {"@id": "urn:a", "@container": [{}]}}`:    "the container",
		`{"a": {"@id": "urn:a", "@type": "@json"}}`:      "@json",
		`{"http://example.org/a": {"@type": "@id"}}`:     "a whole IRI",
		`{"v": "@value"}`: "another name for @value",
		`{"@vocab": 1}`:   "not a valid JSON-LD context",
		`{"@vocb": "a:"}`: "uses @vocb",
		`{"a": `:          "not valid JSON",
	} {
		if _, err := ParseContext(strings.ReplaceAll(context, "URL", server.URL)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", context, err, want)
		}
	}
	c, err := ParseContext("\uFEFF{\r\n \"@context\": " + vocabulary + "\r\n}\r\n")
	sdtest.Must(t, err)
	sdtest.Expect(t, "a saved document's context", string(c.text), vocabulary)
}

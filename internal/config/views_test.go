package config_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

const base = "collections:\n  all: {receive: {anonymous: true}}\n"

func TestAMistakeInAViewOrItsSubscriberIsAnError(t *testing.T) {
	view := func(keys string) string { return "  v: {view: {of: all, " + keys + "}}\n" }
	subscriber := func(keys string) string {
		return "subscribers:\n  v: {url: 'http://example.org/', collections: [all], " + keys + "}\n"
	}
	for text, want := range map[string]string{
		view("type: [urn:a]"):                        `unknown key "type"`,
		view("omit: "):                               "omit has no value",
		view("types: ''"):                            "must be IRIs written in full",
		view("omit: [owner]"):                        "must be IRIs written in full",
		view("omit: ['ex:owner']"):                   "must be IRIs written in full",
		view("omit: ['<http://example.org/a>']"):     "must be IRIs written in full",
		view("omit: 'http://a.example/a,http://b/'"): "one to an item",
		view("omit: 'urn:a urn:b'"):                  "one to an item",
		view("omit: [urn:a], omit: [urn:b]"):         "omit is given twice",
		"  v: {view: {of: all}, omit: [urn:a]}\n":    `unknown key "omit"`,
		"  v: {view: {of: al}}\n":                    `there is no collection "al"`,
		"  v: {view: {of: '*'}}\n":                   "of must name one collection",
		"  v: {view: {omit: [urn:a]}}\n":             "of is required",
		"  v: {view: {of: v}}\n":                     "cannot be made from itself: v is a view of v",

		subscriber("rate: 5"):                                        "such as 5/s",
		subscriber("context: {a: 'urn:a'}"):                          "context is only for format: json",
		subscriber("format: json, graph: 'urn:g'"):                   "graph is only for",
		subscriber("format: json, context: 'https://example.org/c'"): "never fetched",
	} {
		f := newFolder(t)
		f.write("a.yaml", base+text)
		cfg := f.Load()
		if got := f.problems(cfg); !strings.Contains(got, want) || len(cfg.Collections)+len(cfg.Subscribers) != 1 {
			t.Errorf("%s gives %q, want %q, and that it is not in force", text, got, want)
		}
	}
}

func TestACycleKeepsTheLastGoodViews(t *testing.T) {
	f := newFolder(t)
	f.write("a.yaml", base+"  a: {view: {of: all}}\n  b: {view: {of: a}}\n")
	edition := f.Load().Collections["b"].Edition()
	f.write("a.yaml", base+"  a: {view: {of: b}}\n  b: {view: {of: a}}\n  c: {view: {of: d}}\n  d: {view: {of: c}}\n  e: {view: {of: d}}\n")
	cfg := f.Load()
	if got := f.problems(cfg); !strings.Contains(got, "a.yaml:3: collections.a: a view cannot be made from itself: a is a view of b is a view of a") {
		t.Errorf("the problems are %s", got)
	}
	sdtest.Expect(t, "what is in force", slices.Sorted(maps.Keys(cfg.Collections)), []string{"a", "all", "b"})
	sdtest.Expect(t, "the edition", cfg.Collections["b"].Edition(), edition)
}

func TestAnEditionChangesWithWhatIsShownAndNothingElse(t *testing.T) {
	f := newFolder(t)
	edition := func(first, second string) string {
		f.write("a.yaml", base+"  a: {view: {of: all, "+first+"}}\n  b: {view: {of: a, "+second+"}}\n")
		return f.Load().Collections["b"].Edition()
	}
	plain := edition("", "omit: [urn:a, urn:b]")
	sdtest.Expect(t, "in another order", edition("types: []", "Omit: [urn:b, urn:a]"), plain)
	if edition("omit: urn:c", "omit: [urn:a, urn:b]") == plain || edition("", "properties: [urn:a, urn:b]") == plain {
		t.Error("another view has the same edition")
	}
}

func TestAContextIsYAMLOrAFileOfJSON(t *testing.T) {
	f := newFolder(t)
	f.write("context.jsonld", "{\r\n  \"@context\": {\"@version\": 1.1}\r\n}\r\n")
	f.write("a.yaml", base+`subscribers:
  a: {url: "http://example.org/", collections: all, format: json, context: "${file:context.jsonld}"}
  b:
    {url: "http://example.org/", collections: all, format: json,
     context: {"@version": 1.1, "1": {"@id": "urn:a:", "@prefix": true, "@language": null, "@container": ["@set"]}}}
`)
	cfg := f.Load()
	sdtest.Must(t, cfg.Err())
	sdtest.Expect(t, "the context", cfg.Subscribers["b"].Context, `{"1":{"@container":["@set"],"@id":"urn:a:","@language":null,"@prefix":true},"@version":1.1}`)
}

func TestAnIRIInAListNeedsNoQuotes(t *testing.T) {
	f := newFolder(t)
	f.write("a.yaml", base+"  v: {view: {of: all, omit: [urn:a, urn:b:c:1, urn:true, http://example.org:8080/ns#a:b]}}\n  w: {view: {of: all, omit: [urn: a]}}\n")
	cfg := f.Load()
	sdtest.Expect(t, "the list", cfg.Collections["v"].View.Omit, []string{"urn:a", "urn:b:c:1", "urn:true", "http://example.org:8080/ns#a:b"})
	sdtest.Expect(t, "the problems", f.problems(cfg), "a.yaml:4: collections.w.view.omit: must be a single value")
}

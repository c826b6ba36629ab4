package jsonld

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/piprate/json-gold/ld"
)

// Context gives short names to IRIs. It is safe for concurrent use.
type Context struct {
	text   json.RawMessage // nil if it is empty
	parsed *ld.Context

	hasTermValues bool // a property's values are IRIs that are shortened as terms are
}

// NoContext leaves every IRI as it is.
var NoContext = &Context{parsed: prepared(ld.NewContext(nil, options()))}

var errRemote = errors.New("a context is never fetched; write its terms here, or save it and write ${file:PATH}")

type refusingLoader struct{}

func (refusingLoader) LoadDocument(string) (*ld.RemoteDocument, error) { return nil, errRemote }

func options() *ld.JsonLdOptions {
	o := ld.NewJsonLdOptions("")
	o.DocumentLoader = refusingLoader{}
	return o
}

// prepared has the library build what it would otherwise build at first use, without a lock.
func prepared(c *ld.Context) *ld.Context {
	c.GetInverse()
	return c
}

// ParseContext reads a context, or a document that holds one, in JSON. "" gives NoContext.
func ParseContext(text string) (c *Context, err error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	if text == "" {
		return NoContext, nil
	} else if text[0] != '{' && text[0] != '[' {
		return nil, errRemote
	}
	var tree value
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	if document, ok := tree.(object); ok && document["@context"] != nil {
		tree = document["@context"]
	}
	for _, part := range ld.Arrayify(tree) {
		if err := checkTerms(part); err != nil {
			return nil, err
		}
	}

	defer recoverInto(&err)
	parsed, err := NoContext.parsed.Parse(tree)
	if err != nil {
		return nil, fmt.Errorf("not a valid JSON-LD context: %w", err)
	}
	c = &Context{text: appendValue(nil, tree), parsed: prepared(parsed)}
	for _, term := range parsed.TermDefinitions {
		c.hasTermValues = c.hasTermValues || term != nil && term.Type == "@vocab"
	}
	return c, nil
}

// What a context may use. With the rest of JSON-LD, compacting can drop or change statements.
var (
	contextKeywords = []string{"@vocab", "@base", "@language", "@version", "@protected"}
	termKeywords    = []string{"@id", "@type", "@container", "@language", "@prefix", "@protected"}
	containers      = []value{"@set", "@list", "@language"}
)

func checkTerms(part value) error {
	terms, ok := part.(object)
	if !ok {
		return errRemote
	}
	for _, term := range slices.Sorted(maps.Keys(terms)) {
		if feature := unsupported(term, terms[term]); feature == "@import" {
			return errRemote
		} else if feature != "" {
			return fmt.Errorf("%.100q uses %.100s, which is not supported", term, feature)
		}
	}
	return nil
}

// unsupported names what is beyond those in the definition of a term, or returns "".
func unsupported(term string, definition value) string {
	details, isExpanded := definition.(object)
	if !isExpanded {
		details = object{"@id": definition}
	}
	id, _ := details["@id"].(string)
	switch {
	case slices.Contains(contextKeywords, term):
		return ""
	case strings.HasPrefix(term, "@") && term != "@type":
		return term
	case strings.Contains(term, "://") || strings.HasPrefix(strings.ToLower(term), "urn:"):
		return "a whole IRI as its name"
	case strings.HasPrefix(id, "@") && id != "@id" && id != "@type":
		return "another name for " + id
	case details["@type"] == "@json":
		return "@json"
	}
	for _, keyword := range slices.Sorted(maps.Keys(details)) {
		if !slices.Contains(termKeywords, keyword) {
			return keyword
		}
	}
	for _, container := range ld.Arrayify(details["@container"]) {
		if container != nil && !slices.Contains(containers, container) {
			return fmt.Sprint("the container ", container)
		}
	}
	return ""
}

// keeps reports whether the short form of an IRI, as an id or as a term, is read as that IRI.
func (c *Context) keeps(iri string, asTerm bool) bool {
	short, err := c.parsed.CompactIri(iri, nil, asTerm, false)
	return err == nil && (short == iri || c.expand(short, asTerm) == iri)
}

func (c *Context) expand(short string, asTerm bool) string {
	long, _ := c.parsed.ExpandIri(short, !asTerm, asTerm, nil, nil) // empty after an error
	return long
}

// recoverInto makes an error of a panic. The library asserts the types of what it is given.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the context cannot be used: %v", cause)
	}
}

// Package jsonld writes a resource as one object of compacted JSON-LD, for programs that know
// nothing of RDF. A program that does reads the same statements back.
package jsonld

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/piprate/json-gold/ld"

	"github.com/sdgate/sdgate/internal/rdf"
)

// MediaType is that of JSON-LD.
const MediaType = "application/ld+json"

// The library takes and returns JSON in these shapes.
type (
	value  = any
	object = map[string]value
	array  = []value
)

// inFull keeps the library from shortening the IRI that follows. No text in UTF-8 starts with it.
const inFull = "\xff"

// Append appends a resource with its statements. The same graph always gives the same bytes. The
// labels of blank nodes, where any are needed, start with prefix.
func (c *Context) Append(dst []byte, resource string, statements []rdf.Statement, prefix string) (_ []byte, err error) {
	defer recoverInto(&err)
	t := newTree(c, rdf.Canonical(statements), prefix)
	nodes := t.nodes(resource)
	if t.err != nil {
		return nil, t.err
	}
	compacted, err := ld.NewJsonLdApi().Compact(c.parsed, "", nodes, true)
	if err != nil {
		return nil, err
	}
	all := ld.Arrayify(compacted)
	root := all[0].(object)
	if len(all) > 1 {
		root["@included"] = all[1:]
	}
	if c.text != nil {
		root["@context"] = c.text
	}
	return appendValue(dst, root), nil
}

// appendValue writes keys in order, and a number or a boolean without the datatype that it implies.
func appendValue(dst []byte, v value) []byte {
	switch v := v.(type) {
	case string:
		return AppendString(dst, strings.TrimPrefix(v, inFull))
	case json.RawMessage:
		return append(dst, v...)
	case native:
		return append(dst, v...)
	case array:
		dst = append(dst, '[')
		for i, item := range v {
			dst = appendValue(comma(dst, i), item)
		}
		return append(dst, ']')
	case object:
		if n, ok := v["@value"].(native); ok {
			return append(dst, n...)
		}
		dst = append(dst, '{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			dst = appendValue(append(appendValue(comma(dst, i), key), ':'), v[key])
		}
		return append(dst, '}')
	}
	text, _ := json.Marshal(v) // a scalar of a context, which came from JSON
	return append(dst, text...)
}

func comma(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}

// AppendString appends text as a JSON string.
func AppendString(dst []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return append(dst, quoted...)
}

package main

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// A fragment follows from its resource's number and its version, which starts at 1. So nothing
// stores one, and a subscriber can tell whether it is whole without parsing XML.
const (
	resourcePrefix = "http://example.org/customer/"
	versionPrefix  = ">version "

	rdfType  = "application/rdf+xml"
	openRDF  = `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="http://example.org/schema/">`
	closeRDF = `</rdf:RDF>`

	openFeed  = `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:core="http://www.sdshare.org/2012/core/"><id>urn:bench</id><title>Bench</title>`
	closeFeed = `</feed>`
)

// properties are a resource's statements. Each value is the text before, a number, and the text after.
var properties = []struct{ name, before, after string }{
	{"version", versionPrefix[1:], ""},
	{"name", "Customer ", " Limited"},
	{"email", "customer-", "@example.org"},
	{"phone", "+47 555 ", ""},
	{"street", "Harbour Street ", ""},
	{"city", "Town ", ""},
	{"account", "NO93 8601 ", ""},
	{"note", "Note ", strings.Repeat(". Lorem ipsum dolor sit amet", 19)},
}

func appendNumber(out []byte, before string, n int, after string) []byte {
	return append(strconv.AppendInt(append(out, before...), int64(n), 10), after...)
}

// appendValue appends the value of a property, with the ends of the tags around it.
func appendValue(out []byte, property, resource, version int) []byte {
	n := version
	if property > 0 {
		n += resource
	}
	return append(appendNumber(append(out, '>'), properties[property].before, n, properties[property].after), '<')
}

func appendDescription(out []byte, resource, version int) []byte {
	out = appendNumber(out, `<rdf:Description rdf:about="`+resourcePrefix, resource, `">`)
	for i, p := range properties {
		out = appendValue(append(append(out, "<x:"...), p.name...), i, resource, version)
		out = append(append(append(out, "/x:"...), p.name...), '>')
	}
	return append(out, "</rdf:Description>"...)
}

// fragment returns about 1 KB of RDF/XML.
func fragment(resource, version int) []byte {
	return append(appendDescription(append(make([]byte, 0, 1152), openRDF...), resource, version), closeRDF...)
}

// pushOf returns a pushed feed of one change.
func pushOf(resource, version int) []byte {
	return append(appendPushed([]byte(openFeed), resource, version), closeFeed...)
}

func appendPushed(feed []byte, resource, version int) []byte {
	return fmt.Appendf(feed, `<entry><id>urn:bench:%d:%d</id><core:resource>%s%[1]d</core:resource><content type="%[4]s">%s</content></entry>`,
		resource, version, resourcePrefix, rdfType, fragment(resource, version))
}

// readEntry says what a pushed entry holds, and fails unless its content has that resource as
// its subject and all of that version's values. A snapshot's fragments are written anew by
// the gateway, so the markup may differ.
func readEntry(entry []byte) (resource, version int, _ error) {
	head, content, _ := bytes.Cut(entry, []byte("<content"))
	resource, version = numberAfter(head, "<core:resource>"+resourcePrefix), numberAfter(content, versionPrefix)
	whole := resource >= 0 && version > 0 && numberAfter(content, `about="`+resourcePrefix) == resource
	var scratch [640]byte
	for i := range properties {
		whole = whole && bytes.Contains(content, appendValue(scratch[:0], i, resource, version))
	}
	if !whole {
		return 0, 0, fmt.Errorf("an entry is not what the source holds: %s", entry)
	}
	return resource, version, nil
}

// numberAfter returns the number that follows a mark, or -1.
func numberAfter(text []byte, mark string) int {
	_, rest, _ := bytes.Cut(text, []byte(mark))
	n, err := strconv.Atoi(string(rest[:max(bytes.IndexAny(rest, `<"`), 0)]))
	if err != nil {
		return -1
	}
	return n
}

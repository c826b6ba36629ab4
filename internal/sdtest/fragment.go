package sdtest

import (
	"encoding/xml"
	"mime"
	"slices"
	"strings"
)

// RDFXML is the media type of the fragments that Source.Put makes.
const RDFXML = "application/rdf+xml"

// XTM is the media type of the fragments that Source.PutTopic makes.
const XTM = "application/x-tm+xml"

const (
	rdfNamespace = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
	openRDF      = `<rdf:RDF xmlns:rdf="` + rdfNamespace + `">`
	closeRDF     = `</rdf:RDF>`
)

// Fragment returns the RDF/XML that gives a resource a value, as Source.Put serves it.
func Fragment(resource, value string) []byte {
	return []byte(openRDF + description(resource, value) + closeRDF)
}

func description(resource, value string) string {
	return `<rdf:Description rdf:about="` + escape(resource) + `"><rdf:value>` + escape(value) + `</rdf:value></rdf:Description>`
}

func topicMap(identifiers []string, name string) []byte {
	topic := ""
	if name != "" {
		for _, id := range identifiers {
			topic += `<subjectIdentifier href="` + escape(id) + `"/>`
		}
		topic = "<topic>" + topic + "<name><value>" + escape(name) + "</value></name></topic>"
	}
	return []byte(`<topicMap xmlns="http://www.topicmaps.org/xtm/" version="2.1">` + topic + "</topicMap>")
}

// Value judges a fragment by its content alone. The value is the one that Source.Put was
// given or, for any other fragment, the body itself.
func Value(mediaType string, body []byte) (value string, deleted bool) {
	var root element
	if !isXML(mediaType) || xml.Unmarshal(body, &root) != nil {
		return string(body), len(body) == 0
	}
	switch nodes := root.Children; root.XMLName.Local {
	case "RDF":
		if len(nodes) == 1 && len(nodes[0].Children) == 1 && nodes[0].Children[0].XMLName == (xml.Name{Space: rdfNamespace, Local: "value"}) {
			return nodes[0].Children[0].Text, false
		}
		deleted = len(nodes) == 0
	case "topicMap":
		deleted = !root.has("name", "baseName", "occurrence", "association")
	}
	if deleted {
		return "", true
	}
	return string(body), false
}

type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// has reports whether an element with one of these names lies anywhere below e.
func (e element) has(names ...string) bool {
	return slices.ContainsFunc(e.Children, func(child element) bool {
		return slices.Contains(names, child.XMLName.Local) || child.has(names...)
	})
}

func isXML(mediaType string) bool {
	name, _, _ := mime.ParseMediaType(mediaType) // a malformed type is not XML
	return strings.HasSuffix(name, "+xml") || strings.HasSuffix(name, "/xml")
}

// stored is a resource at the source.
type stored struct {
	mediaType string
	body      []byte // nil for a value given to Put, which is made into RDF/XML on request
	value     string
	deleted   bool
}

func storedRaw(mediaType string, body []byte) stored {
	value, deleted := Value(mediaType, body)
	return stored{mediaType, append([]byte{}, body...), value, deleted}
}

func (r stored) bytes(resource string) []byte {
	if r.body == nil {
		return Fragment(resource, r.value)
	}
	return r.body
}

// Package sdshare is the wire format: the feeds of both dialects, and the fragments
// that they carry.
package sdshare

import (
	"errors"
	"mime"
	"regexp"
	"strings"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/strictxml"
)

const (
	atomNamespace = "http://www.w3.org/2005/Atom"
	oldNamespace  = "http://www.egovpt.org/sdshare"
	coreNamespace = "http://www.sdshare.org/2012/core/"
	ownNamespace  = "urn:sdgate:extension"
)

// FeedType is the Content-Type of every feed. Without the charset, Ontopia garbles text.
const FeedType = "application/atom+xml; charset=utf-8"

// Media types of fragments.
const (
	RDFXMLType   = "application/rdf+xml"
	XTMType      = "application/x-tm+xml"
	NTriplesType = "text/plain" // what SDShare calls N-Triples
)

// isSDShare reports whether a namespace is either dialect's, with or without a final slash.
func isSDShare(space string) bool {
	space = strings.TrimSuffix(space, "/")
	return space == oldNamespace || space+"/" == coreNamespace
}

var identifierKinds = map[string]fragment.Kind{
	"TopicSI":     fragment.SubjectIdentifier,
	"TopicSL":     fragment.SubjectLocator,
	"TopicII":     fragment.ItemIdentifier,
	"resource":    fragment.Resource,
	"ResourceUri": fragment.Resource,
}

// Rel is a link relation. Those of SDShare go by their last word, in either dialect.
type Rel string

// The link relations that sdgate follows.
const (
	Alternate         Rel = "alternate"
	Next              Rel = "next"
	CollectionFeed    Rel = "collectionfeed"
	FragmentsFeed     Rel = "fragmentsfeed"
	SnapshotsFeed     Rel = "snapshotsfeed"
	FragmentLink      Rel = "fragment"
	SnapshotLink      Rel = "snapshot"
	ChunkedSnapshot   Rel = "chunked-snapshot"
	SnapshotComponent Rel = "snapshot-component"
)

func relOf(rel string) Rel {
	rel = strings.ToLower(strings.TrimSpace(rel))
	if i := strings.LastIndexByte(rel, '/'); i >= 0 && (isSDShare(rel[:i]) || rel[:i] == "http://www.iana.org/assignments/relation") {
		rel = rel[i+1:]
	}
	return Rel(rel)
}

// Syntax is what sdgate makes of a media type.
type Syntax uint8

// The syntaxes, in the order in which they are preferred.
const (
	XTM Syntax = iota
	RDFXML
	NTriples
	Turtle
	NQuads
	TriG
	OtherXML
	OtherText
	Binary
)

// SyntaxOf returns the syntax of a media type. In SDShare, text/plain is N-Triples.
func SyntaxOf(mediaType string) Syntax {
	switch name := essence(mediaType); {
	case name == XTMType || name == "application/xtm+xml":
		return XTM
	case name == RDFXMLType:
		return RDFXML
	case name == "text/plain" || name == "application/n-triples":
		return NTriples
	case name == "text/turtle" || name == "application/x-turtle":
		return Turtle
	case name == "application/n-quads" || name == "text/x-nquads" || name == "text/nquads":
		return NQuads
	case name == "application/trig" || name == "application/x-trig":
		return TriG
	case strings.HasSuffix(name, "+xml") || strings.HasSuffix(name, "/xml"):
		return OtherXML
	case strings.HasPrefix(name, "text/"):
		return OtherText
	}
	return Binary
}

// IsXML reports whether documents of this syntax are XML.
func (s Syntax) IsXML() bool { return s == XTM || s == RDFXML || s == OtherXML }

// IsRDF reports whether package rdf reads this syntax.
func (s Syntax) IsRDF() bool { return s >= RDFXML && s <= TriG }

// hasGraphs reports whether a syntax names graphs. Those names are dropped, and the rest is logged as N-Triples.
func (s Syntax) hasGraphs() bool { return s == NQuads || s == TriG }

// essence returns a media type without its parameters, in lower case.
func essence(mediaType string) string {
	name, _, _ := strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// isText reports whether Atom carries a media type as text, unless it is XML.
func isText(mediaType string) bool { return strings.HasPrefix(essence(mediaType), "text/") }

// Param returns a parameter of a media type, such as its charset, or "".
func Param(mediaType, name string) string {
	_, params, _ := mime.ParseMediaType(mediaType) // a malformed type has no parameters
	return params[name]
}

// IsHTML reports whether a media type is that of a web page.
func IsHTML(mediaType string) bool {
	return essence(mediaType) == "text/html" || essence(mediaType) == "application/xhtml+xml"
}

// Accept returns an Accept header that asks for a link's type, and takes what there is.
func Accept(mediaType string) string {
	if name, params, err := mime.ParseMediaType(mediaType); err == nil {
		return mime.FormatMediaType(name, params) + ", */*;q=0.1"
	}
	return "*/*"
}

// A login or error page often comes with status 200, and must not pass for data.
var (
	errHTML   = errors.New("it is an HTML page")
	htmlStart = regexp.MustCompile(`(?is)^\x{FEFF}?(\s|<\?xml[^>]*>|<!--([^-]|-[^-])*-->)*<(!doctype\s+)?html[\s>]`)
)

func looksLikeHTML(body []byte) bool { return htmlStart.Match(body[:min(len(body), 1024)]) }

func isHTML(root strictxml.Token) bool {
	return strings.EqualFold(root.Name.Local, "html") && (root.Name.Space == "" || root.Name.Space == "http://www.w3.org/1999/xhtml")
}

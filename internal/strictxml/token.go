// Package strictxml reads XML that must be complete and well-formed, and writes it
// again without changing its meaning.
//
// It adds to encoding/xml what that package leaves out: one root, matching tags,
// declared prefixes, attribute normalisation, internal entities, and limits.
package strictxml

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Namespace is the namespace of xml:base and xml:lang.
const Namespace = "http://www.w3.org/XML/1998/namespace"

// Kind says what a Token is.
type Kind uint8

// The kinds of token. CDATA sections and references are Text.
const (
	Start Kind = iota + 1
	End
	Text
	Comment
	Instruction
)

// Name is the name of an element or attribute, with the prefix it was written with.
type Name struct {
	Space, Prefix, Local string
}

// Is reports whether n is the given name, whatever its prefix.
func (n Name) Is(space, local string) bool {
	return n.Local == local && n.Space == space
}

// String returns the name as it was written.
func (n Name) String() string {
	if n.Prefix == "" {
		return n.Local
	}
	return n.Prefix + ":" + n.Local
}

// Attr is an attribute other than a namespace declaration.
type Attr struct {
	Name
	Value string
}

// Binding is a namespace declaration. The default namespace has no prefix.
type Binding struct {
	Prefix, Space string
}

// Token is one piece of a document.
type Token struct {
	Kind     Kind
	Name     Name      // of Start and End; the target of an Instruction is its Local
	Bindings []Binding // declared on a Start
	Attrs    []Attr
	Text     string
}

// Attr returns the value of an attribute, and whether the tag has it.
func (t *Token) Attr(space, local string) (string, bool) {
	for _, a := range t.Attrs {
		if a.Is(space, local) {
			return a.Value, true
		}
	}
	return "", false
}

// Get returns the value of an attribute that is in no namespace, or "".
func (t *Token) Get(local string) string {
	value, _ := t.Attr("", local)
	return value
}

// SetXML sets xml:base or xml:lang. Other copies of the token keep their value.
func (t *Token) SetXML(local, value string) {
	attrs := append(make([]Attr, 0, len(t.Attrs)+1), t.Attrs...)
	attrs = slices.DeleteFunc(attrs, func(a Attr) bool { return a.Is(Namespace, local) })
	t.Attrs = append(attrs, Attr{Name{Namespace, "xml", local}, value})
}

const whiteSpace = " \t\r\n"

// IsBlank reports whether s is nothing but XML white space.
func IsBlank(s string) bool {
	return strings.TrimLeft(s, whiteSpace) == ""
}

// Unwrap mends an identifier that was padded or wrapped over lines: it removes each
// line break with the blanks around it, and blanks at both ends.
func Unwrap(s string) string {
	if !strings.ContainsAny(s, "\r\n") {
		return strings.Trim(s, whiteSpace)
	}
	var joined strings.Builder
	for line := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == '\r' || r == '\n' }) {
		joined.WriteString(strings.Trim(line, whiteSpace))
	}
	return joined.String()
}

// IndexIllegal returns the index of the first character that XML 1.0 cannot carry,
// even as a reference, or -1. s must be valid UTF-8.
func IndexIllegal(s string) int {
	for i := indexMarked(s, &maybeIllegal); i < len(s); i += 1 + indexMarked(s[i+1:], &maybeIllegal) {
		if r, _ := utf8.DecodeRuneInString(s[i:]); IsIllegal(r) {
			return i
		}
	}
	return -1
}

// U+FFFE and U+FFFF start with 0xEF.
var maybeIllegal = markControls(0xEF)

// markControls marks the control characters that XML forbids, and one byte more.
func markControls(more byte) (marks [256]uint8) {
	for c := range rune(' ') {
		if IsIllegal(c) {
			marks[c] = 1
		}
	}
	marks[more] = 1
	return marks
}

// IsIllegal reports whether XML 1.0 cannot carry r.
func IsIllegal(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}

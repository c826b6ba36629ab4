package rdf

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sdgate/sdgate/internal/strictxml"
)

// The tags around an RDF/XML document. It declares no default namespace, and says so,
// which lets it stand inside another document.
const (
	OpenXML  = `<rdf:RDF xmlns:rdf="` + Namespace + `" xmlns="">`
	CloseXML = `</rdf:RDF>`
)

// Labels gives blank nodes new labels, which are valid in every syntax.
type Labels struct {
	// Prefix starts each label, and must itself be a name.
	Prefix string

	given map[string]string
}

func (l *Labels) of(t Term) string {
	label, ok := l.given[t.Value]
	if !ok {
		if l.given == nil {
			l.given = map[string]string{}
		}
		label = l.Prefix + strconv.Itoa(len(l.given)+1)
		l.given[t.Value] = label
	}
	return label
}

// AppendNTriples appends statements as N-Triples, in characters that XML can carry.
func AppendNTriples(dst []byte, statements []Statement, labels *Labels) []byte {
	for _, s := range statements {
		dst = append(appendTerm(dst, s.Subject, labels), ' ')
		dst = append(AppendIRI(dst, s.Predicate), ' ')
		dst = append(appendTerm(dst, s.Object, labels), " .\n"...)
	}
	return dst
}

func appendTerm(dst []byte, t Term, labels *Labels) []byte {
	switch t.Kind {
	case IRI:
		return AppendIRI(dst, t.Value)
	case Blank:
		return append(append(dst, "_:"...), labels.of(t)...)
	}
	dst = append(dst, '"')
	for _, r := range t.Value {
		if i := strings.IndexRune("\"\\\n\r\t", r); i >= 0 {
			dst = append(dst, '\\', `"\nrt`[i])
		} else {
			dst = appendRune(dst, r, strictxml.IsIllegal(r))
		}
	}
	dst = append(dst, '"')
	switch {
	case t.Language != "":
		return append(append(dst, '@'), t.Language...)
	case t.Datatype != "":
		return AppendIRI(append(dst, "^^"...), t.Datatype)
	}
	return dst
}

// IsPlainIRI reports whether an IRI can stand between angle brackets with no escape.
func IsPlainIRI(iri string) bool {
	for i := range len(iri) {
		if !plainInIRI[iri[i]] {
			return !strings.ContainsFunc(iri[i:], func(r rune) bool { return illegalInIRI(r) || r == 0xFFFE || r == 0xFFFF })
		}
	}
	return true
}

// plainInIRI marks the ASCII characters that need no escape.
var plainInIRI = func() (plain [256]bool) {
	for c := range rune(utf8.RuneSelf) {
		plain[c] = !illegalInIRI(c)
	}
	return plain
}()

// AppendIRI appends an IRI in angle brackets, as N-Triples and Turtle write it.
func AppendIRI(dst []byte, iri string) []byte {
	dst = append(dst, '<')
	for _, r := range iri {
		dst = appendRune(dst, r, illegalInIRI(r) || strictxml.IsIllegal(r))
	}
	return append(dst, '>')
}

// EscapeControls rewrites a valid N-Triples or Turtle document so that XML can carry it.
// The characters at issue occur only in strings and comments, where an escape means the same.
func EscapeControls(document []byte) []byte {
	if strictxml.IndexIllegal(string(document)) < 0 {
		return document
	}
	var out []byte
	for _, r := range string(document) {
		out = appendRune(out, r, strictxml.IsIllegal(r))
	}
	return out
}

func appendRune(dst []byte, r rune, escape bool) []byte {
	if escape {
		return fmt.Appendf(dst, `\u%04X`, r)
	}
	return utf8.AppendRune(dst, r)
}

// AppendXML appends statements as rdf:Description elements, to stand between OpenXML and
// CloseXML. It fails on what RDF/XML cannot say.
func AppendXML(dst []byte, statements []Statement, labels *Labels) ([]byte, error) {
	for len(statements) > 0 {
		n := 1
		for n < len(statements) && statements[n].Subject == statements[0].Subject {
			n++
		}
		var err error
		dst, err = appendDescription(dst, statements[:n], labels)
		if err != nil {
			return nil, err
		}
		statements = statements[n:]
	}
	return dst, nil
}

func appendDescription(dst []byte, statements []Statement, labels *Labels) ([]byte, error) {
	dst = appendNode(append(dst, "\n<rdf:Description"...), "rdf:about", statements[0].Subject, labels)
	prefixes := map[string]string{Namespace: "rdf"}
	names := make([]strictxml.Name, 0, 16)
	for _, s := range statements {
		space, local := splitPredicate(s.Predicate)
		if name := (strictxml.Name{Space: space, Local: local}); !name.IsWritable() || isReserved(name, "li", "Description") {
			return nil, fmt.Errorf("RDF/XML has no name for the property %q", s.Predicate)
		}
		for _, text := range []string{s.Subject.Value, space, s.Object.Value, s.Object.Datatype} {
			if strictxml.IndexIllegal(text) >= 0 {
				return nil, fmt.Errorf("a value of %q holds a control character, which RDF/XML cannot carry", s.Predicate)
			}
		}
		if prefixes[space] == "" {
			prefixes[space] = "n" + strconv.Itoa(len(prefixes))
			dst = strictxml.AppendAttr(dst, "xmlns:"+prefixes[space], space)
		}
		names = append(names, strictxml.Name{Prefix: prefixes[space], Local: local})
	}
	dst = append(dst, '>')

	for i, s := range statements {
		dst = names[i].Append(append(dst, "\n  <"...))
		switch o := s.Object; {
		case o.Kind != Literal:
			dst = append(appendNode(dst, "rdf:resource", o, labels), "/>"...)
			continue
		case o.Language != "":
			dst = strictxml.AppendAttr(dst, "xml:lang", o.Language)
		case o.Datatype != "":
			dst = strictxml.AppendAttr(dst, "rdf:datatype", o.Datatype)
		}
		dst = strictxml.AppendText(append(dst, '>'), s.Object.Value)
		dst = append(names[i].Append(append(dst, "</"...)), '>')
	}
	return append(dst, "\n</rdf:Description>"...), nil
}

func appendNode(dst []byte, attr string, t Term, labels *Labels) []byte {
	if t.Kind == Blank {
		return strictxml.AppendAttr(dst, "rdf:nodeID", labels.of(t))
	}
	return strictxml.AppendAttr(dst, attr, t.Value)
}

// splitPredicate splits off the longest end that is an XML name.
func splitPredicate(predicate string) (space, local string) {
	start := len(predicate)
	for i := start; i > 0; {
		r, size := utf8.DecodeLastRuneInString(predicate[:i])
		if !isNamePart(r) && r != '.' {
			break
		}
		i -= size
		if isNameStart(r) && i > 0 {
			start = i
		}
	}
	return predicate[:start], predicate[start:]
}

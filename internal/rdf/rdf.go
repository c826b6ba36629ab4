// Package rdf reads RDF/XML, N-Triples, N-Quads, Turtle and TriG as streams of statements, writes
// the first two, and tells whether two sets of statements say the same.
package rdf

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/sdgate/sdgate/internal/iri"
)

// Namespace is the RDF namespace.
const Namespace = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"

// XSD is the namespace of the usual datatypes.
const XSD = "http://www.w3.org/2001/XMLSchema#"

// The properties that give a resource its class, and a cell of a list its item and the next cell.
const (
	Type  = Namespace + "type"
	First = Namespace + "first"
	Rest  = Namespace + "rest"
)

const stringIRI = XSD + "string"

// EmptyList also ends every other list.
var EmptyList = named(Namespace + "nil")

// Kind says what a Term is.
type Kind uint8

// The kinds of term.
const (
	IRI Kind = iota + 1
	Blank
	Literal
)

// Term is a node of a graph. A literal has at most one of Datatype and Language,
// and neither if it is a plain string.
type Term struct {
	Kind     Kind
	Value    string
	Datatype string
	Language string
}

// Statement is an RDF triple.
type Statement struct {
	Subject   Term
	Predicate string
	Object    Term
}

// Size returns the number of bytes in the statement's terms.
func (s Statement) Size() int {
	return len(s.Subject.Value) + len(s.Predicate) + len(s.Object.Value) + len(s.Object.Datatype) + len(s.Object.Language)
}

// BySubject groups statements, and keeps their order within each group.
func BySubject(statements []Statement) map[Term][]Statement {
	groups := map[Term][]Statement{}
	for len(statements) > 0 {
		subject, n := statements[0].Subject, 1
		for n < len(statements) && statements[n].Subject == subject {
			n++
		}
		if earlier := groups[subject]; earlier != nil {
			groups[subject] = append(earlier, statements[:n]...)
		} else {
			groups[subject] = statements[:n:n]
		}
		statements = statements[n:]
	}
	return groups
}

func named(iri string) Term { return Term{Kind: IRI, Value: iri} }

func literal(value, datatype, language string) Term {
	if datatype != "" {
		language = ""
	}
	if datatype == stringIRI {
		datatype = ""
	}
	return Term{Literal, value, datatype, language}
}

// Reliance is how much of its own address a document needs for its relative IRIs.
type Reliance uint8

// A reference such as "" or "#me" keeps the address's query; all others drop it.
const (
	OnNothing Reliance = iota
	OnPath
	OnQuery
)

// Parser reads documents. When it reads several, a blank node label means the same node
// in all of them, as it does in the chunks of a snapshot.
type Parser struct {
	// Base is the address of the document to be read.
	Base string
	// Emit receives each statement. Its error ends the reading.
	Emit func(Statement) error
	// Lenient lets through what spoils a statement and leaves the rest readable: an invalid IRI or
	// language tag. It is then for the caller to Check each.
	Lenient bool
	// Reliance is set by reading.
	Reliance Reliance

	unlabelled int
}

func (p *Parser) resolve(base, ref string) string {
	switch {
	case iri.IsAbsolute(ref):
		return ref
	case base != p.Base && !strings.HasPrefix(base, p.Base+"#"):
	case ref == "" || ref[0] == '#':
		p.Reliance = OnQuery
	default:
		p.Reliance = max(p.Reliance, OnPath)
	}
	return iri.Resolve(base, ref)
}

// The first letter of a blank node keeps the document's labels apart from ours.
func labelled(label string) Term { return Term{Kind: Blank, Value: "l" + label} }

func (p *Parser) fresh() Term {
	p.unlabelled++
	return Term{Kind: Blank, Value: "u" + strconv.Itoa(p.unlabelled)}
}

// list emits the cells of an RDF list as its items come, so that none is held back.
type list struct {
	*Parser
	head, last Term
}

func (p *Parser) newList() list { return list{Parser: p, head: EmptyList} }

func (l *list) add(item Term) error {
	cell := l.fresh()
	if l.last.Kind == 0 {
		l.head = cell
	} else if err := l.emit(Statement{l.last, Rest, cell}); err != nil {
		return err
	}
	l.last = cell
	return l.emit(Statement{cell, First, item})
}

func (l *list) close() (Term, error) {
	if l.last.Kind == 0 {
		return l.head, nil
	}
	return l.head, l.emit(Statement{l.last, Rest, EmptyList})
}

// XML names and Turtle names are made of the same characters.
var nameStarts = &unicode.RangeTable{
	R16: []unicode.Range16{
		{'A', 'Z', 1}, {'_', '_', 1}, {'a', 'z', 1}, {0xC0, 0xD6, 1}, {0xD8, 0xF6, 1}, {0xF8, 0x2FF, 1},
		{0x370, 0x37D, 1}, {0x37F, 0x1FFF, 1}, {0x200C, 0x200D, 1}, {0x2070, 0x218F, 1},
		{0x2C00, 0x2FEF, 1}, {0x3001, 0xD7FF, 1}, {0xF900, 0xFDCF, 1}, {0xFDF0, 0xFFFD, 1},
	},
	R32: []unicode.Range32{{0x10000, 0xEFFFF, 1}},
}

func isNameStart(r rune) bool { return r >= 0 && unicode.Is(nameStarts, r) }

// isNamePart leaves out the full stop, which Turtle allows only inside a name.
func isNamePart(r rune) bool {
	return isNameStart(r) || isDigit(r) || r == '-' || r == 0xB7 || r >= 0x300 && r <= 0x36F || r == 0x203F || r == 0x2040
}

func isDigit(r rune) bool  { return r >= '0' && r <= '9' }
func isHex(r rune) bool    { return isDigit(r) || r|0x20 >= 'a' && r|0x20 <= 'f' }
func isLetter(r rune) bool { return r|0x20 >= 'a' && r|0x20 <= 'z' }

func isXMLName(s string) bool {
	for i, r := range s {
		if !isNameStart(r) && (i == 0 || !isNamePart(r) && r != '.') {
			return false
		}
	}
	return s != ""
}

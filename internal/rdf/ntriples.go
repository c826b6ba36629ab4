package rdf

import (
	"fmt"
	"io"

	"github.com/sdgate/sdgate/internal/iri"
)

// NTriples reads an N-Triples document in UTF-8.
func (p *Parser) NTriples(r io.Reader) error { return p.lines(r, false) }

// NQuads reads an N-Quads document in UTF-8, as the union of its graphs.
func (p *Parser) NQuads(r io.Reader) error { return p.lines(r, true) }

func (p *Parser) lines(r io.Reader, quads bool) error {
	l := newLexer(r, p.Lenient)
	for l.skipSpace(); l.next != eof; l.skipSpace() {
		var s Statement
		s.Subject = l.resource()
		l.skipBlanks()
		s.Predicate = l.absoluteIRI()
		l.skipBlanks()
		s.Object = l.object()
		l.skipBlanks()
		if quads && l.next != '.' {
			l.resource()
			l.skipBlanks()
		}
		l.expect('.')
		l.skipBlanks()
		if !l.atLineEnd() {
			l.expected("the end of the line")
		}
		if l.err == nil {
			l.stopAt(p.emit(s))
		}
	}
	return l.err
}

func (l *lexer) absoluteIRI() string {
	ref := l.iriRef()
	if !iri.IsAbsolute(ref) && !l.lenient {
		l.fail(fmt.Sprintf("%.60q is not an absolute IRI, as N-Triples requires", ref))
	}
	return ref
}

func (l *lexer) resource() Term {
	if l.next == '_' {
		return l.blankNode()
	}
	return named(l.absoluteIRI())
}

func (l *lexer) object() Term {
	if l.next != '"' {
		return l.resource()
	}
	return l.annotated(l.quoted(false), l.absoluteIRI)
}

// annotated reads the language or datatype that may follow a string.
func (l *lexer) annotated(value string, datatype func() string) Term {
	l.skipBlanks()
	switch {
	case l.accept('@'):
		return literal(value, "", l.language())
	case l.accept('^'):
		l.expect('^')
		l.skipBlanks()
		return literal(value, datatype(), "")
	}
	return literal(value, "", "")
}

package rdf

import (
	"fmt"
	"io"
	"strings"
)

// maxNesting bounds the depth of [ ] and ( ).
const maxNesting = 256

// Turtle reads a Turtle document in UTF-8.
func (p *Parser) Turtle(r io.Reader) error { return p.turtle(r, false) }

// TriG reads a TriG document in UTF-8, as the union of its graphs.
func (p *Parser) TriG(r io.Reader) error { return p.turtle(r, true) }

func (p *Parser) turtle(r io.Reader, graphs bool) error {
	t := turtle{Parser: p, lexer: newLexer(r, p.Lenient), base: p.Base, prefixes: map[string]string{}, graphs: graphs}
	for t.skipSpace(); t.next != eof; t.skipSpace() {
		t.statement()
	}
	return t.err
}

type turtle struct {
	*Parser
	*lexer
	base     string
	prefixes map[string]string
	declared int // bytes in all prefixes, which a long base multiplies
	nesting  int

	graphs, inGraph bool // one may open here; one is open
}

// sees skips white space and takes r if it comes next.
func (t *turtle) sees(r rune) bool {
	t.skipSpace()
	return t.accept(r)
}

func (t *turtle) want(r rune) {
	t.skipSpace()
	t.expect(r)
}

func (t *turtle) statement() {
	var subject Term
	described, mayBeGraph := false, t.next != '('
	switch t.next {
	case '@':
		t.take()
		t.keepWhile(isLetter)
		t.directive(t.kept())
		t.want('.')
		return
	case '{':
	case '[':
		subject, described = t.bracket()
	case '(', '_':
		subject = t.value()
	default:
		name, word := t.iriOrWord()
		if t.graphs && strings.EqualFold(word, "graph") {
			t.value()
			t.graph()
			return
		} else if word != "" {
			t.directive(strings.ToLower(word))
			return // the SPARQL form has no full stop
		}
		subject = named(name)
	}

	t.skipSpace()
	if t.next == '{' && t.graphs && mayBeGraph && !described {
		t.graph()
		return
	}
	if !described || t.next != '.' && t.next != '}' {
		t.properties(subject)
	}
	t.skipSpace()
	if !t.inGraph || t.next != '}' {
		t.expect('.')
	}
}

// graph reads the statements between a graph's braces.
func (t *turtle) graph() {
	t.want('{')
	t.graphs, t.inGraph = false, true
	for t.err == nil && !t.sees('}') {
		t.statement()
	}
	t.graphs, t.inGraph = true, false
}

func (t *turtle) directive(name string) {
	if t.inGraph {
		t.fail(fmt.Sprintf("expected a subject, found %.40q", name))
	}
	t.skipSpace()
	switch name {
	case "base":
		t.base = t.resolve(t.base, t.iriRef())
	case "prefix":
		t.keepName()
		prefix := t.kept()
		t.expect(':')
		t.skipSpace()
		t.declared -= len(t.prefixes[prefix])
		t.prefixes[prefix] = t.resolve(t.base, t.iriRef())
		t.declared += len(t.prefixes[prefix])
		if t.declared > maxTerm {
			t.fail(fmt.Sprintf("the prefixes are over the limit of %d MiB", maxTerm>>20))
		}
	default:
		t.fail(fmt.Sprintf("expected a subject or a directive, found %.40q", name))
	}
}

func (t *turtle) properties(subject Term) {
	for t.err == nil {
		t.skipSpace()
		predicate, word := t.iriOrWord()
		if word == "a" {
			predicate = Type
		} else if word != "" {
			t.fail(fmt.Sprintf("expected a predicate, found %.40q", word))
		}
		for more := true; more; more = t.sees(',') {
			if object := t.value(); t.err == nil {
				t.stopAt(t.emit(Statement{subject, predicate, object}))
			}
		}
		more := false
		for t.sees(';') {
			more = true
		}
		if !more || t.next == '.' || t.next == ']' || t.next == '}' {
			return
		}
	}
}

func (t *turtle) value() Term {
	t.skipSpace()
	switch {
	case t.next == '[':
		node, _ := t.bracket()
		return node
	case t.next == '(':
		return t.collection()
	case t.next == '_':
		return t.blankNode()
	case t.next == '"' || t.next == '\'':
		value := t.quoted(true)
		t.skipSpace()
		return t.annotated(value, t.datatype)
	case isDigit(t.next) || t.next == '+' || t.next == '-' || t.next == '.':
		return t.number()
	}
	name, word := t.iriOrWord()
	if word == "true" || word == "false" {
		return literal(word, XSD+"boolean", "")
	}
	if word != "" {
		t.fail(fmt.Sprintf("expected an object, found %.40q", word))
	}
	return named(name)
}

func (t *turtle) datatype() string {
	t.skipSpace()
	name, word := t.iriOrWord()
	if word != "" {
		t.fail(fmt.Sprintf("expected a datatype, found %.40q", word))
	}
	return name
}

func (t *turtle) enter() {
	t.take()
	t.nesting++
	if t.nesting > maxNesting {
		t.fail(fmt.Sprintf("brackets nest deeper than the limit of %d", maxNesting))
	}
}

func (t *turtle) bracket() (node Term, described bool) {
	t.enter()
	node = t.fresh()
	described = !t.sees(']')
	if described {
		t.properties(node)
		t.want(']')
	}
	t.nesting--
	return node, described
}

func (t *turtle) collection() Term {
	t.enter()
	items := t.newList()
	for t.err == nil && !t.sees(')') {
		if item := t.value(); t.err == nil {
			t.stop(items.add(item))
		}
	}
	t.nesting--
	if t.err != nil {
		return Term{}
	}
	head, err := items.close()
	t.stop(err)
	return head
}

func (t *turtle) number() Term {
	isSign := func(r rune) bool { return r == '+' || r == '-' }
	isExponent := func(e, after rune) bool { return e|0x20 == 'e' && (isDigit(after) || isSign(after)) }

	datatype := "integer"
	if isSign(t.next) {
		t.keep(t.take())
	}
	ok := t.keepWhile(isDigit)
	if t.next == '.' && (isDigit(t.ahead(0)) || ok && isExponent(t.ahead(0), t.ahead(1))) {
		t.keep(t.take())
		t.keepWhile(isDigit)
		datatype, ok = "decimal", true
	}
	if ok && isExponent(t.next, t.ahead(0)) {
		t.keep(t.take())
		if isSign(t.next) {
			t.keep(t.take())
		}
		datatype, ok = "double", t.keepWhile(isDigit)
	}
	if !ok {
		t.expected("an object")
	}
	return literal(t.kept(), XSD+datatype, "")
}

// iriOrWord reads an IRI in either form, or else a bare word such as "a" or "true".
func (t *turtle) iriOrWord() (name, word string) {
	if t.next == '<' {
		return t.resolve(t.base, t.iriRef()), ""
	}
	if t.next != ':' && (!isNameStart(t.next) || t.next == '_') {
		t.expected("an IRI")
	}
	t.keepName()
	prefix := t.kept()
	if !t.accept(':') {
		return "", prefix
	}
	space, declared := t.prefixes[prefix]
	if !declared {
		t.fail(fmt.Sprintf("the prefix %.40q is not declared", prefix+":"))
	}
	return space + t.localName(), ""
}

func (t *turtle) localName() string {
	for t.err == nil {
		switch first := len(t.term) == 0; {
		case t.next == '%':
			t.keep(t.take())
			if !isHex(t.next) || !isHex(t.ahead(0)) {
				t.expected("two hexadecimal digits")
			}
		case t.accept('\\'):
			if !strings.ContainsRune("_~.-!$&'()*+,;=/?#@%", t.next) {
				t.expected("an escaped punctuation mark")
			}
			t.keep(t.take())
		case t.next == ':' || isNameStart(t.next) || isDigit(t.next) || !first && isNamePart(t.next):
			t.keep(t.take())
		case first || !t.keepDots(`:%\`):
			return t.kept()
		}
	}
	return t.kept()
}

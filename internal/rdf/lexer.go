package rdf

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	eof     = -1
	maxTerm = 33 << 20 // NATS stores no message of this size
)

// lexer reads the terms that N-Triples and Turtle share. After its first error it
// reads as if at the end of the input, so that callers check once per statement.
type lexer struct {
	r    *bufio.Reader
	next rune // the character not yet taken
	line int
	term []byte
	err  error

	lenient bool // as in Parser
}

func newLexer(r io.Reader, lenient bool) *lexer {
	l := &lexer{r: bufio.NewReader(r), line: 1, lenient: lenient}
	l.take()
	return l
}

// take returns the next character and reads the one after it.
func (l *lexer) take() rune {
	taken := l.next
	if l.err != nil || taken == eof {
		return eof
	}
	if taken == '\n' {
		l.line++
	}
	r, size, err := l.r.ReadRune()
	switch {
	case errors.Is(err, io.EOF):
		l.next = eof
	case err != nil:
		l.stop(err)
	case r == utf8.RuneError && size == 1:
		l.fail("invalid UTF-8; another encoding must be named in Content-Type")
	default:
		l.next = r
	}
	return taken
}

// ahead returns the nth byte after the next character, counting from 0.
func (l *lexer) ahead(n int) rune {
	if b, err := l.r.Peek(n + 1); err == nil {
		return rune(b[n])
	}
	return eof
}

func (l *lexer) stop(err error) {
	if l.err == nil && err != nil {
		l.err, l.next = err, eof
	}
}

func (l *lexer) fail(reason string) { l.stop(fmt.Errorf("line %d: %s", l.line, reason)) }

// stopAt adds the line to an error.
func (l *lexer) stopAt(err error) {
	if err != nil {
		l.stop(fmt.Errorf("line %d: %w", l.line, err))
	}
}

func (l *lexer) expected(what string) {
	if l.next == eof {
		l.fail("the document is cut off; expected " + what)
	} else {
		l.fail(fmt.Sprintf("expected %s, found %q", what, l.next))
	}
}

func (l *lexer) accept(r rune) bool {
	return l.next == r && l.take() == r
}

func (l *lexer) expect(r rune) {
	if !l.accept(r) {
		l.expected(strconv.QuoteRune(r))
	}
}

func (l *lexer) keep(r rune) {
	l.term = utf8.AppendRune(l.term, r)
	if len(l.term) > maxTerm {
		l.fail(fmt.Sprintf("one term is over the limit of %d MiB", maxTerm>>20))
	}
}

// keepWhile keeps a run of characters, and reports whether there was any.
func (l *lexer) keepWhile(match func(rune) bool) bool {
	before := len(l.term)
	for match(l.next) {
		l.keep(l.take())
	}
	return len(l.term) > before
}

// kept returns the characters kept since it was last called.
func (l *lexer) kept() string {
	s := string(l.term)
	l.term = l.term[:0]
	return s
}

func (l *lexer) atLineEnd() bool { return l.next == '\n' || l.next == '\r' || l.next == eof }

// skipBlanks passes over blanks and a comment, up to the end of the line.
func (l *lexer) skipBlanks() {
	for l.next == ' ' || l.next == '\t' {
		l.take()
	}
	if l.next == '#' {
		for !l.atLineEnd() {
			l.take()
		}
	}
}

// skipSpace passes over blanks, comments and line ends.
func (l *lexer) skipSpace() {
	for l.skipBlanks(); l.accept('\n') || l.accept('\r'); {
		l.skipBlanks()
	}
}

func illegalInIRI(r rune) bool {
	return r <= ' ' || r == '<' || r == '>' || r == '"' || r == '{' || r == '}' || r == '|' || r == '^' || r == '`' || r == '\\'
}

func (l *lexer) iriRef() string {
	for l.expect('<'); l.err == nil && !l.accept('>'); {
		switch {
		case l.next == '\\' && (!l.lenient || l.ahead(0)|0x20 == 'u'):
			l.take()
			l.keep(l.codePoint())
		case illegalInIRI(l.next) && (!l.lenient || l.atLineEnd() || l.next == '<'):
			l.expected("an IRI that ends with '>'")
		default:
			l.keep(l.take())
		}
	}
	return l.kept()
}

// codePoint reads \u or \U and its digits, after the backslash. Java writes a character
// beyond U+FFFF as two such escapes; they are read as one.
func (l *lexer) codePoint() rune {
	r := l.hexEscape()
	if r >= 0xD800 && r <= 0xDBFF && l.accept('\\') {
		if low := l.hexEscape(); low >= 0xDC00 && low <= 0xDFFF {
			return utf16.DecodeRune(r, low)
		}
	}
	if !utf8.ValidRune(r) {
		l.fail("an escape stands for no character")
	}
	return r
}

func (l *lexer) hexEscape() (r rune) {
	digits := 4
	if l.accept('U') {
		digits = 8
	} else if !l.accept('u') {
		l.expected("an escape")
	}
	for range digits {
		r = r<<4 | l.hexDigit()
	}
	return r
}

func (l *lexer) hexDigit() rune {
	switch r := l.next; {
	case isDigit(r):
		return l.take() - '0'
	case isHex(r):
		return l.take() | 0x20 - 'a' + 10
	}
	l.expected("a hexadecimal digit")
	return 0
}

// quoted reads a string that opens at the next character. Turtle also has long strings.
func (l *lexer) quoted(allowLong bool) string {
	quote := l.next
	atTriple := func() bool { return l.next == quote && l.ahead(0) == quote && l.ahead(1) == quote }
	long := allowLong && atTriple()
	takeQuotes := func() {
		l.take()
		if long {
			l.take()
			l.take()
		}
	}
	for takeQuotes(); l.next != quote || long && !atTriple(); {
		switch {
		case l.next == eof || !long && l.atLineEnd():
			l.expected("the end of the string")
			return l.kept()
		case !l.accept('\\'):
			l.keep(l.take())
		case strings.ContainsRune(`tbnrf"'\`, l.next):
			l.keep(rune("\t\b\n\r\f\"'\\"[strings.IndexRune(`tbnrf"'\`, l.take())]))
		default:
			l.keep(l.codePoint())
		}
	}
	takeQuotes()
	return l.kept()
}

// language reads a language tag, after the '@'.
func (l *lexer) language() string {
	if l.lenient && l.keepWhile(isNamePart) {
		return l.kept()
	}
	ok := l.keepWhile(isLetter)
	for ok && l.next == '-' {
		l.keep(l.take())
		ok = l.keepWhile(func(r rune) bool { return isLetter(r) || isDigit(r) })
	}
	if !ok {
		l.expected("a language tag")
	}
	return l.kept()
}

func (l *lexer) blankNode() Term {
	l.expect('_')
	l.expect(':')
	if !isNameStart(l.next) && !isDigit(l.next) {
		l.expected("a blank node label")
	}
	l.keepName()
	return labelled(l.kept())
}

// keepName keeps a name, which may hold full stops but not end with one.
func (l *lexer) keepName() {
	for l.keepWhile(isNamePart); l.keepDots(""); {
		l.keepWhile(isNamePart)
	}
}

// keepDots keeps a run of full stops if a name goes on after it, with a character of
// any name or one of more.
func (l *lexer) keepDots(more string) bool {
	if l.next != '.' {
		return false
	}
	n := 0
	for l.ahead(n) == '.' {
		n++
	}
	after := l.ahead(n)
	if after < utf8.RuneSelf && !isNamePart(after) && !strings.ContainsRune(more, after) {
		return false
	}
	return l.keepWhile(func(r rune) bool { return r == '.' })
}

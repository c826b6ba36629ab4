package strictxml

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// DefaultMaxDepth is the nesting that a Scanner allows unless told otherwise.
const DefaultMaxDepth = 256

var (
	lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	attrSpaces = strings.NewReplacer("\r\n", " ", "\r", " ", "\n", " ", "\t", " ")
)

// Options says how a document is read.
type Options struct {
	Charset  string // from Content-Type; overrides the XML declaration, but not a byte order mark
	MaxDepth int
}

// Scanner reads the tokens of one document's root element.
type Scanner struct {
	// UnwrapHrefs makes attributes named href lose their line breaks as by Unwrap,
	// where XML would turn them into spaces.
	UnwrapHrefs bool

	in       *input
	dec      *xml.Decoder
	maxDepth int
	open     []Token          // start tags that await their end
	scope    map[string][]use // by prefix, innermost last
	rootSeen bool
	copy     *Copy
	err      error

	decoding   bool       // the decoder must read the next token, since it has begun on it
	neverPlain bool       // in tests, which compare the two ways of reading
	selfClosed bool       // a plain start tag has yet to give its end
	attrs      []xml.Attr // of the last plain start tag
}

// use is a namespace binding in force, and the depth of the element that declared it.
type use struct {
	space string
	depth int
}

// Open reads a document up to its root and returns the root's start tag.
func Open(r io.Reader, opts Options) (*Scanner, Token, error) {
	return newScanner(r, opts, false)
}

func newScanner(r io.Reader, opts Options, neverPlain bool) (*Scanner, Token, error) {
	in, err := newInput(r, opts.Charset)
	if err != nil {
		return nil, Token{}, err
	}
	s := &Scanner{
		in:       in,
		dec:      xml.NewDecoder(in),
		maxDepth: cmp.Or(opts.MaxDepth, DefaultMaxDepth),
		scope:    map[string][]use{},
		open:     make([]Token, 0, 4),

		neverPlain: neverPlain,
	}
	s.dec.CharsetReader = func(string, io.Reader) (io.Reader, error) { return in, nil } // see input.declare
	root, err := s.Next()
	return s, root, err
}

// Next returns the next token. It returns io.EOF only after a complete document,
// and after any error it returns that error again.
func (s *Scanner) Next() (Token, error) {
	for s.err == nil {
		t, err := s.read()
		if err != nil {
			s.err = err
		} else if t.Kind != 0 && t.Kind != layout {
			if s.copy != nil {
				s.copy.add(&t)
			}
			return t, nil
		}
	}
	return Token{}, s.err
}

// Err returns the error that stopped the scanner, if the document itself is at fault.
func (s *Scanner) Err() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// Depth returns the number of open elements.
func (s *Scanner) Depth() int { return len(s.open) }

// Offset returns the number of bytes read so far, counted in UTF-8.
func (s *Scanner) Offset() int64 { return s.in.read }

// Errorf returns an error that names the line the scanner has reached.
func (s *Scanner) Errorf(format string, args ...any) error {
	line, _ := s.dec.InputPos()
	return fmt.Errorf("line %d: %w", line+s.in.skippedLines, fmt.Errorf(format, args...))
}

// read returns the zero Token for what stands outside the root and has no meaning.
func (s *Scanner) read() (Token, error) {
	if !s.decoding && !s.neverPlain {
		if t, err := s.readPlain(); t.Kind != 0 || err != nil {
			return t, err
		}
	}
	s.in.nextToken()
	raw, err := s.dec.RawToken()
	s.decoding = false
	if err != nil {
		return Token{}, s.explain(err)
	}
	switch t := raw.(type) {
	case xml.StartElement:
		s.decoding = bytes.HasSuffix(s.in.raw, []byte("/>"))
		if err := s.normalise(t.Attr); err != nil {
			return Token{}, err
		}
		return s.start(t)
	case xml.EndElement:
		return s.end(t.Name)
	case xml.CharData:
		s.decoding = bytes.HasSuffix(s.in.raw, []byte("<"))
		return s.text(string(t))
	case xml.Comment:
		return s.commentOrInstruction(Token{Kind: Comment, Text: string(t)})
	case xml.ProcInst:
		if !strings.EqualFold(t.Target, "xml") {
			return s.commentOrInstruction(Token{Kind: Instruction, Name: Name{Local: t.Target}, Text: string(t.Inst)})
		}
		if s.rootSeen {
			return Token{}, s.Errorf("an XML declaration stands inside or after the document")
		}
		return Token{}, s.in.declare(t.Inst)
	case xml.Directive:
		return Token{}, s.doctype(string(t))
	}
	return Token{}, nil
}

func (s *Scanner) explain(err error) error {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case isSyntax && strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		return s.Errorf("the document is cut off")
	case isSyntax && syntax.Msg == "invalid UTF-8":
		return s.Errorf("invalid UTF-8; another encoding must be named in Content-Type or the XML declaration")
	case isSyntax:
		return s.Errorf("%s", syntax.Msg)
	case !errors.Is(err, io.EOF):
		return err
	case !s.rootSeen:
		return errors.New("the document is empty")
	case len(s.open) > 0:
		return s.Errorf("the document is cut off inside <%s>", s.open[len(s.open)-1].Name)
	}
	return io.EOF
}

func (s *Scanner) end(raw xml.Name) (Token, error) {
	name := Name{Prefix: raw.Space, Local: raw.Local}
	if len(s.open) == 0 {
		return Token{}, s.Errorf("</%s> closes nothing", name)
	}
	start := &s.open[len(s.open)-1]
	if start.Name.Prefix != name.Prefix || start.Name.Local != name.Local {
		return Token{}, s.Errorf("<%s> is closed by </%s>", start.Name, name)
	}
	for _, b := range start.Bindings {
		if uses := s.scope[b.Prefix]; len(uses) > 1 {
			s.scope[b.Prefix] = uses[:len(uses)-1]
		} else {
			delete(s.scope, b.Prefix)
		}
	}
	s.open = s.open[:len(s.open)-1]
	return Token{Kind: End, Name: start.Name}, nil
}

func (s *Scanner) text(text string) (Token, error) {
	if len(s.open) > 0 {
		return Token{Kind: Text, Text: text}, s.checkReferences(text)
	}
	return Token{}, s.checkOutside(text)
}

func (s *Scanner) checkOutside(text string) error {
	if !IsBlank(text) {
		return s.Errorf("text outside the root element: %.40q", strings.TrimSpace(text))
	}
	return nil
}

// checkReferences refuses a reference to a surrogate, which the decoder silently
// turns into U+FFFD.
func (s *Scanner) checkReferences(decoded string) error {
	if !strings.Contains(decoded, "\uFFFD") || bytes.HasPrefix(s.in.raw, []byte("<![CDATA[")) {
		return nil
	}
	for _, ref := range charRef.FindAll(s.in.raw, -1) {
		if character(string(ref[1:len(ref)-1])) == "\x00" {
			return s.Errorf("%s is not a character", ref)
		}
	}
	return nil
}

// commentOrInstruction checks such a token, whose bytes the decoder takes on trust.
func (s *Scanner) commentOrInstruction(t Token) (Token, error) {
	if len(s.open) == 0 {
		return Token{}, nil
	}
	if !utf8.ValidString(t.Text) || IndexIllegal(t.Text) >= 0 || strings.Contains(t.Name.Local, ":") {
		return Token{}, s.Errorf("a comment or processing instruction holds an illegal character")
	}
	t.Text = lineBreaks.Replace(t.Text)
	return t, nil
}

func (s *Scanner) doctype(text string) (err error) {
	if s.rootSeen || s.in.entities != nil || !strings.EqualFold(text[:min(7, len(text))], "DOCTYPE") {
		return s.Errorf("unexpected <!%.20s>", text)
	}
	s.in.entities, err = parseDoctype(text)
	if err != nil {
		return s.Errorf("%w", err)
	}
	s.dec.Entity = s.in.entities.inText
	return nil
}

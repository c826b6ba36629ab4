package strictxml

import (
	"encoding/xml"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// AppendText appends s as character data. A carriage return becomes a reference,
// because a parser would turn a typed one into a line feed.
func AppendText[T string | []byte](dst []byte, s T) []byte {
	return appendEscaped(dst, s, &textEscapes)
}

// AppendAttr appends ` name="value"`.
func AppendAttr(dst []byte, name, value string) []byte {
	dst = append(append(append(dst, ' '), name...), `="`...)
	return append(appendEscaped(dst, value, &attrEscapes), '"')
}

// Carriable returns an IRI with what XML cannot carry percent-encoded: control characters
// and invalid UTF-8. No valid IRI holds either.
func Carriable(iri string) string {
	if utf8.ValidString(iri) && IndexIllegal(iri) < 0 {
		return iri
	}
	var out []byte
	for iri != "" {
		r, size := utf8.DecodeRuneInString(iri)
		char := iri[:size]
		if IsIllegal(r) || r == utf8.RuneError && size == 1 {
			char = url.PathEscape(char)
		}
		out = append(out, char...)
		iri = iri[size:]
	}
	return string(out)
}

// These are the escapes of Canonical XML, as places in references.
var (
	textEscapes = [256]uint8{'&': 1, '<': 2, '>': 3, '\r': 5}
	attrEscapes = [256]uint8{'&': 1, '<': 2, '"': 4, '\r': 5, '\n': 6, '\t': 7}
	references  = [...]string{"", "&amp;", "&lt;", "&gt;", "&quot;", "&#xD;", "&#xA;", "&#x9;"}
)

func appendEscaped[T string | []byte](dst []byte, s T, escapes *[256]uint8) []byte {
	for {
		i := indexMarked(s, escapes)
		dst = append(dst, s[:i]...)
		if i == len(s) {
			return dst
		}
		dst, s = append(dst, references[escapes[s[i]]]...), s[i+1:]
	}
}

// Append appends the token as XML.
func (t *Token) Append(dst []byte) []byte {
	switch t.Kind {
	case Start:
		dst = t.Name.Append(append(dst, '<'))
		for _, b := range t.Bindings {
			if b.Prefix == "" {
				dst = AppendAttr(dst, "xmlns", b.Space)
			} else {
				dst = AppendAttr(dst, "xmlns:"+b.Prefix, b.Space)
			}
		}
		for _, a := range t.Attrs {
			dst = append(a.Append(append(dst, ' ')), `="`...)
			dst = append(appendEscaped(dst, a.Value, &attrEscapes), '"')
		}
		return append(dst, '>')
	case End:
		return append(t.Name.Append(append(dst, "</"...)), '>')
	case Comment:
		return append(append(append(dst, "<!--"...), t.Text...), "-->"...)
	case Instruction:
		dst = append(append(dst, "<?"...), t.Name.Local...)
		if t.Text != "" {
			dst = append(append(dst, ' '), t.Text...)
		}
		return append(dst, "?>"...)
	default:
		return AppendText(dst, t.Text)
	}
}

// IsWritable reports whether an element can have this namespace and local name, given a
// prefix. Most parsers allow fewer letters in a name than the newest edition of XML does.
func (n Name) IsWritable() bool {
	read, _, plain := cutName(n.Local + ">")
	if !plain {
		token, _ := xml.NewDecoder(strings.NewReader("<" + n.Local + ">")).RawToken() // no token if the name is refused
		start, _ := token.(xml.StartElement)
		read = start.Name
	}
	return startsName(n.Local) && read.Local == n.Local && n.Space != xmlnsNamespace && n.Space != Namespace
}

// Append appends the name as it is written.
func (n Name) Append(dst []byte) []byte {
	if n.Prefix != "" {
		dst = append(append(dst, n.Prefix...), ':')
	}
	return append(dst, n.Local...)
}

// Append appends the node and all that it holds as XML.
func (n *Node) Append(dst []byte) []byte {
	w := writer{buf: dst}
	w.tree(n)
	return w.buf
}

// writer writes tokens, and an element with nothing in it as one tag.
type writer struct {
	buf   []byte
	empty bool // buf ends with a start tag
}

func (w *writer) add(t *Token) {
	switch {
	case t.Kind == Text && t.Text == "":
		return
	case t.Kind == End && w.empty:
		w.buf = append(w.buf[:len(w.buf)-1], "/>"...)
	default:
		w.buf = t.Append(w.buf)
	}
	w.empty = t.Kind == Start
}

func (w *writer) tree(n *Node) {
	w.add(&n.Token)
	if n.Kind == Start {
		for _, child := range n.Children {
			w.tree(child)
		}
		w.add(&Token{Kind: End, Name: n.Name})
	}
}

// Copy is one element written out while a Scanner passes over it. The result stands
// alone and also keeps its meaning inside any other document.
type Copy struct {
	// Root is the element's start tag. It may be changed until Bytes is called.
	Root Token

	writer
	scratch *[]byte // in which it writes
	scanner *Scanner
	depth   int
	outer   map[string]string // bindings that the element inherits, by prefix
	needed  map[string]bool   // the prefixes among them that its names use
}

var scratches = sync.Pool{New: func() any { return new([]byte) }}

// Copy starts copying the element whose start tag was just read.
func (s *Scanner) Copy() *Copy {
	c := &Copy{Root: s.open[len(s.open)-1], scanner: s, depth: s.Depth()}
	if c.depth > 1 {
		c.outer, c.needed = map[string]string{}, map[string]bool{}
		for prefix, uses := range s.scope {
			if last := uses[len(uses)-1]; last.depth < c.depth {
				c.outer[prefix] = last.space
			}
		}
		c.needed[c.Root.Name.Prefix] = true
		for _, a := range c.Root.Attrs {
			if a.Prefix != "" {
				c.needed[a.Prefix] = true
			}
		}
	}
	s.copy, c.scratch = c, scratches.Get().(*[]byte)
	c.buf = (*c.scratch)[:0]
	return c
}

// Bytes consumes the rest of the element and returns the copy. It declares the
// namespaces that the element inherits, since values may use them too, except unused
// ones among those given as the envelope's. Call it once.
func (c *Copy) Bytes(envelope ...string) ([]byte, error) {
	for c.scanner.Depth() >= c.depth {
		if _, err := c.scanner.Next(); err != nil {
			return nil, err
		}
	}
	c.scanner.copy = nil
	root := c.Root
	root.Bindings = slices.Clone(root.Bindings)
	for _, prefix := range slices.Sorted(maps.Keys(c.outer)) {
		if space := c.outer[prefix]; c.needed[prefix] || !slices.Contains(envelope, space) {
			root.Bindings = append(root.Bindings, Binding{prefix, space})
		}
	}
	if !slices.ContainsFunc(root.Bindings, func(b Binding) bool { return b.Prefix == "" }) {
		root.Bindings = append(root.Bindings, Binding{})
	}
	inner := len(c.buf)
	*c.scratch = root.Append(c.buf)
	defer scratches.Put(c.scratch)
	return slices.Concat((*c.scratch)[inner:], (*c.scratch)[:inner]), nil
}

package strictxml

import (
	"bytes"
	"encoding/xml"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const xmlnsNamespace = "http://www.w3.org/2000/xmlns/"

// start checks a start tag, brings its namespaces into scope and resolves its names.
func (s *Scanner) start(raw xml.StartElement) (t Token, err error) {
	switch {
	case s.rootSeen && len(s.open) == 0:
		return t, s.Errorf("a second root element, <%s>", raw.Name.Local)
	case len(s.open) >= s.maxDepth:
		return t, s.Errorf("elements nest deeper than the limit of %d (SDGATE_MAX_XML_DEPTH)", s.maxDepth)
	}
	s.rootSeen = true
	t.Kind = Start
	for _, a := range raw.Attr {
		switch {
		case a.Name.Space == "xmlns":
			err = s.bind(&t, Binding{a.Name.Local, a.Value})
		case a.Name.Space == "" && a.Name.Local == "xmlns":
			err = s.bind(&t, Binding{"", a.Value})
		default:
			t.Attrs = append(t.Attrs, Attr{Name{Prefix: a.Name.Space, Local: a.Name.Local}, a.Value})
		}
		if err != nil {
			return t, err
		}
	}

	t.Name = Name{Prefix: raw.Name.Space, Local: raw.Name.Local}
	if err := s.resolve(&t.Name, true); err != nil {
		return t, err
	}
	for i := range t.Attrs {
		if err := s.resolve(&t.Attrs[i].Name, false); err != nil {
			return t, err
		}
	}
	if name, found := repeated(t.Attrs); found {
		return t, s.Errorf("<%s> has the attribute %s twice", t.Name, name)
	}
	s.open = append(s.open, t)
	return t, nil
}

// normalise turns typed tabs and line breaks in attribute values into spaces. The
// decoder cannot tell them from references, which stay, so the tag is decoded again.
func (s *Scanner) normalise(attrs []xml.Attr) error {
	if i := slices.IndexFunc(attrs, func(a xml.Attr) bool { return strings.Contains(a.Value, "\uFFFD") }); i >= 0 {
		if err := s.checkReferences(attrs[i].Value); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(attrs, func(a xml.Attr) bool { return strings.ContainsAny(a.Value, "\t\n\r") }) {
		return nil
	}
	dec := xml.NewDecoder(strings.NewReader(attrSpaces.Replace(string(s.in.raw))))
	if s.in.entities != nil {
		dec.Entity = s.in.entities.inAttr
	}
	token, err := dec.RawToken()
	again, ok := token.(xml.StartElement)
	if err != nil || !ok || len(again.Attr) != len(attrs) {
		return s.Errorf("cannot read the tag %.40q", bytes.TrimSpace(s.in.raw))
	}
	for i := range attrs {
		if s.UnwrapHrefs && attrs[i].Name.Local == "href" {
			attrs[i].Value = Unwrap(attrs[i].Value)
		} else {
			attrs[i].Value = again.Attr[i].Value
		}
	}
	return nil
}

func (s *Scanner) bind(t *Token, b Binding) error {
	depth, uses := len(s.open)+1, s.scope[b.Prefix]
	switch {
	case len(uses) > 0 && uses[len(uses)-1].depth == depth:
		return s.Errorf("the namespace prefix %q is declared twice in one tag", b.Prefix)
	case b.Prefix != "" && (b.Space == "" || !startsName(b.Prefix)),
		b.Prefix == "xmlns", b.Space == xmlnsNamespace,
		(b.Prefix == "xml") != (b.Space == Namespace):
		return s.Errorf("the prefix %q cannot stand for the namespace %q", b.Prefix, b.Space)
	}
	s.scope[b.Prefix] = append(uses, use{b.Space, depth})
	t.Bindings = append(t.Bindings, b)
	return nil
}

func (s *Scanner) resolve(n *Name, element bool) error {
	uses := s.scope[n.Prefix]
	switch {
	case strings.Contains(n.Local, ":") || n.Prefix != "" && !startsName(n.Local):
		return s.Errorf("%q is not a valid name", n.String())
	case n.Prefix == "xml":
		n.Space = Namespace
	case n.Prefix == "" && (!element || len(uses) == 0):
	case len(uses) == 0:
		return s.Errorf("the prefix of %s is not declared", n.String())
	default:
		n.Space = uses[len(uses)-1].space
		if s.copy != nil && uses[len(uses)-1].depth < s.copy.depth {
			s.copy.needed[n.Prefix] = true
		}
	}
	return nil
}

// startsName reports whether the part of a name after its colon is a name of its own.
func startsName(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return r == '_' || r|0x20 >= 'a' && r|0x20 <= 'z' || unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lo, unicode.Lt, unicode.Nl)
}

func repeated(attrs []Attr) (Name, bool) {
	if len(attrs) < 2 {
		return Name{}, false
	}
	seen := make(map[xml.Name]bool)
	for _, a := range attrs {
		key := xml.Name{Space: a.Space, Local: a.Local}
		if seen[key] {
			return a.Name, true
		}
		seen[key] = true
	}
	return Name{}, false
}

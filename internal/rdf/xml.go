package rdf

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// Names in the RDF namespace that belong to the syntax, and those that RDF has withdrawn.
var reserved = []string{"RDF", "ID", "about", "parseType", "resource", "nodeID", "datatype", "aboutEach", "aboutEachPrefix", "bagID"}

func isReserved(n strictxml.Name, also ...string) bool {
	return n.Space == Namespace && (slices.Contains(reserved, n.Local) || slices.Contains(also, n.Local))
}

// XML reads RDF/XML: the rest of the element whose start tag s has just given as root.
func (p *Parser) XML(s *strictxml.Scanner, root strictxml.Token) error {
	x := xmlReader{Parser: p, Scanner: s}
	in := scope{base: p.Base}
	if !root.Name.Is(Namespace, "RDF") {
		_, err := x.node(root, in)
		return err
	}
	return x.nodes(x.inherit(&root, in), func(Term) error { return nil })
}

type xmlReader struct {
	*Parser
	*strictxml.Scanner
	ids []string // the latest rdf:ID values, resolved
}

// emit adds the line to an error.
func (x *xmlReader) emit(s Statement) error {
	if !x.Lenient {
		if err := s.Check(); err != nil {
			return x.Errorf("%w", err)
		}
	}
	return x.Emit(s)
}

// scope is what an element inherits.
type scope struct {
	base, language string
}

func (x *xmlReader) inherit(t *strictxml.Token, in scope) scope {
	if base, ok := t.Attr(strictxml.Namespace, "base"); ok {
		in.base = x.resolve(in.base, base)
	}
	if language, ok := t.Attr(strictxml.Namespace, "lang"); ok {
		in.language = strings.ReplaceAll(strings.TrimSpace(language), "_", "-") // en_US, as a locale prints
	}
	return in
}

// elements calls each for the children of the open element, which may hold no text.
func (x *xmlReader) elements(each func(strictxml.Token) error) error {
	for {
		t, err := x.Next()
		switch {
		case err != nil || t.Kind == strictxml.End:
			return err
		case t.Kind == strictxml.Text && !strictxml.IsBlank(t.Text):
			return x.Errorf("text where RDF/XML allows only elements: %.40q", strings.TrimSpace(t.Text))
		case t.Kind == strictxml.Start:
			if err := each(t); err != nil {
				return err
			}
		}
	}
}

func (x *xmlReader) nodes(in scope, each func(Term) error) error {
	return x.elements(func(t strictxml.Token) error {
		node, err := x.node(t, in)
		if err != nil {
			return err
		}
		return each(node)
	})
}

// node reads a node element and returns what it describes.
func (x *xmlReader) node(t strictxml.Token, in scope) (Term, error) {
	if !iri.IsAbsolute(t.Name.Space) || isReserved(t.Name, "li") {
		return Term{}, x.Errorf("<%s> cannot describe a resource in RDF/XML", t.Name)
	}
	in = x.inherit(&t, in)
	a, err := x.attributes(&t, in)
	if err != nil {
		return Term{}, err
	}
	if a.seen&^(hasID|hasAbout|hasNodeID) != 0 || a.seen&(a.seen-1) != 0 {
		return Term{}, x.Errorf("<%s> takes one of rdf:about, rdf:ID and rdf:nodeID, and no other RDF attribute", t.Name)
	}

	subject := a.node
	switch a.seen {
	case hasID:
		subject = a.id
	case 0:
		subject = x.fresh()
	}
	if !t.Name.Is(Namespace, "Description") {
		if err := x.emit(Statement{subject, Type, named(t.Name.Space + t.Name.Local)}); err != nil {
			return Term{}, err
		}
	}
	if err := x.describe(subject, a.properties); err != nil {
		return Term{}, err
	}
	return subject, x.properties(subject, in)
}

func (x *xmlReader) describe(subject Term, properties []Statement) error {
	for _, s := range properties {
		s.Subject = subject
		if err := x.emit(s); err != nil {
			return err
		}
	}
	return nil
}

// properties reads the property elements of the open element.
func (x *xmlReader) properties(subject Term, outer scope) error {
	items := 0
	return x.elements(func(t strictxml.Token) error {
		if t.Name.Space == "" || isReserved(t.Name, "Description") {
			return x.Errorf("<%s> cannot be a property in RDF/XML", t.Name)
		}
		s := Statement{Subject: subject, Predicate: t.Name.Space + t.Name.Local}
		if t.Name.Is(Namespace, "li") {
			items++
			s.Predicate = Namespace + "_" + strconv.Itoa(items)
		}
		in := x.inherit(&t, outer)
		a, err := x.attributes(&t, in)
		if err != nil {
			return err
		}
		s.Object, err = x.object(t.Name, a, in)
		if err != nil {
			return err
		}
		if err := x.emit(s); err != nil || a.seen&hasID == 0 {
			return err
		}
		return x.describe(a.id, []Statement{
			{Predicate: Type, Object: named(Namespace + "Statement")},
			{Predicate: Namespace + "subject", Object: s.Subject},
			{Predicate: Namespace + "predicate", Object: named(s.Predicate)},
			{Predicate: Namespace + "object", Object: s.Object},
		})
	})
}

// object reads the rest of a property element and returns its value.
func (x *xmlReader) object(name strictxml.Name, a attributes, in scope) (Term, error) {
	form := a.seen &^ hasID
	switch {
	case form == hasParseType && len(a.properties) == 0:
		return x.parseAs(a.parseType, in)
	case form == hasResource || form == hasNodeID || form == 0 && len(a.properties) > 0:
		if form == 0 {
			a.node = x.fresh()
		}
		if err := x.describe(a.node, a.properties); err != nil {
			return Term{}, err
		}
		return a.node, x.elements(func(strictxml.Token) error { return x.Errorf("<%s> must be empty", name) })
	case form&^hasDatatype != 0 || len(a.properties) > 0:
		return Term{}, x.Errorf("the attributes of <%s> do not go together", name)
	}

	var text joined
	for {
		t, err := x.Next()
		switch {
		case err != nil:
			return Term{}, err
		case t.Kind == strictxml.Text:
			text.add(t.Text)
		case t.Kind == strictxml.End:
			return literal(text.String(), a.datatype, in.language), nil
		case t.Kind == strictxml.Start:
			mixed := func(strictxml.Token) error { return x.Errorf("<%s> must hold either text or one element", name) }
			if form != 0 || !strictxml.IsBlank(text.String()) {
				return Term{}, mixed(t)
			}
			node, err := x.node(t, in)
			if err != nil {
				return Term{}, err
			}
			return node, x.elements(mixed)
		}
	}
}

// joined is pieces of text. Mostly there is one, which is not copied.
type joined struct {
	first string
	rest  strings.Builder
}

func (j *joined) add(text string) {
	if j.first == "" {
		j.first = text
	} else {
		j.rest.WriteString(text)
	}
}

func (j *joined) String() string { return j.first + j.rest.String() }

func (x *xmlReader) parseAs(parseType string, in scope) (Term, error) {
	switch parseType {
	case "Resource":
		node := x.fresh()
		return node, x.properties(node, in)
	case "Collection":
		items := x.newList()
		if err := x.nodes(in, items.add); err != nil {
			return Term{}, err
		}
		return items.close()
	}
	markup, err := canonicalXML(x.Scanner)
	return literal(markup, Namespace+"XMLLiteral", ""), err
}

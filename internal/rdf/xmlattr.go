package rdf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/internal/strictxml"
)

// The attributes that belong to the syntax of RDF/XML.
const (
	hasID = 1 << iota
	hasAbout
	hasNodeID
	hasResource
	hasDatatype
	hasParseType
)

// recentIDs is how far back a repeated rdf:ID is noticed. Remembering them all would
// make memory grow with a snapshot, and a repeat loses no data.
const recentIDs = 64

// attributes is what a start tag says.
type attributes struct {
	seen       uint8
	id         Term
	node       Term // from rdf:about, rdf:resource or rdf:nodeID
	datatype   string
	parseType  string
	properties []Statement // without their subject
}

func (x *xmlReader) attributes(t *strictxml.Token, in scope) (a attributes, err error) {
	for _, attr := range t.Attrs {
		// Early RDF/XML wrote these without a prefix.
		if attr.Space == "" && slices.Contains([]string{"ID", "about", "resource", "parseType", "type"}, attr.Local) {
			attr.Space = Namespace
		}
		first := cmp.Or(attr.Prefix, attr.Local)
		switch {
		case len(first) >= 3 && strings.EqualFold(first[:3], "xml"):
		case isReserved(attr.Name, "li", "Description") || attr.Space == "":
			if err := x.syntax(&a, attr, in); err != nil {
				return a, err
			}
		case attr.Is(Namespace, "type"):
			a.properties = append(a.properties, Statement{Predicate: Type, Object: named(x.resolve(in.base, attr.Value))})
		default:
			a.properties = append(a.properties, Statement{Predicate: attr.Space + attr.Local, Object: literal(attr.Value, "", in.language)})
		}
	}
	return a, nil
}

func (x *xmlReader) syntax(a *attributes, attr strictxml.Attr, in scope) error {
	if attr.Space != Namespace {
		return x.Errorf("the attribute %s needs a namespace in RDF/XML", attr.Name)
	}
	if (attr.Local == "ID" || attr.Local == "nodeID") && !isXMLName(attr.Value) {
		return x.Errorf("%s=%.40q is not an XML name", attr.Name, attr.Value)
	}
	switch attr.Local {
	case "ID":
		a.seen, a.id = a.seen|hasID, named(x.resolve(in.base, "#"+attr.Value))
		if slices.Contains(x.ids, a.id.Value) {
			return x.Errorf("%s=%.40q is used twice", attr.Name, attr.Value)
		}
		x.ids = append(x.ids[max(0, len(x.ids)-recentIDs):], a.id.Value)
	case "about":
		a.seen, a.node = a.seen|hasAbout, named(x.resolve(in.base, attr.Value))
	case "resource":
		a.seen, a.node = a.seen|hasResource, named(x.resolve(in.base, attr.Value))
	case "nodeID":
		a.seen, a.node = a.seen|hasNodeID, labelled(attr.Value)
	case "datatype":
		a.seen, a.datatype = a.seen|hasDatatype, x.resolve(in.base, attr.Value)
	case "parseType":
		a.seen, a.parseType = a.seen|hasParseType, attr.Value
	default:
		return x.Errorf("%s is not allowed as an attribute in RDF/XML", attr.Name)
	}
	return nil
}

// canonicalXML consumes the rest of the open element and returns its content as
// Exclusive Canonical XML with comments, which is the value of an XML literal.
func canonicalXML(s *strictxml.Scanner) (string, error) {
	var (
		out      []byte
		open     [][]strictxml.Binding
		declared = map[string][]string{"": {""}} // namespaces in force in out, by prefix
	)
	for {
		t, err := s.Next()
		switch {
		case err != nil || t.Kind == strictxml.End && len(open) == 0:
			return string(out), err
		case t.Kind == strictxml.End:
			for _, b := range open[len(open)-1] {
				declared[b.Prefix] = declared[b.Prefix][:len(declared[b.Prefix])-1]
			}
			open = open[:len(open)-1]
		case t.Kind == strictxml.Start:
			t.Bindings = nil
			declare := func(n strictxml.Name) {
				if spaces := declared[n.Prefix]; n.Prefix != "xml" && (len(spaces) == 0 || spaces[len(spaces)-1] != n.Space) {
					declared[n.Prefix] = append(spaces, n.Space)
					t.Bindings = append(t.Bindings, strictxml.Binding{Prefix: n.Prefix, Space: n.Space})
				}
			}
			declare(t.Name)
			for _, a := range t.Attrs {
				if a.Prefix != "" {
					declare(a.Name)
				}
			}
			slices.SortFunc(t.Bindings, func(a, b strictxml.Binding) int { return cmp.Compare(a.Prefix, b.Prefix) })
			slices.SortFunc(t.Attrs, func(a, b strictxml.Attr) int {
				return cmp.Or(cmp.Compare(a.Space, b.Space), cmp.Compare(a.Local, b.Local))
			})
			open = append(open, t.Bindings)
		}
		out = t.Append(out)
	}
}

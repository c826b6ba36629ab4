package xtm

import (
	"slices"
	"strings"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/strictxml"
)

const (
	// core1 starts the identifiers of the types that XTM 1.0 lets a document leave out.
	core1  = "http://www.topicmaps.org/xtm/1.0/core.xtm#"
	anyURI = "http://www.w3.org/2001/XMLSchema#anyURI"
)

// What XTM 2.1 calls an identifier in a topic, and a reference by one.
var (
	identifierNames = map[fragment.Kind]string{
		fragment.ItemIdentifier: "itemIdentity", fragment.SubjectIdentifier: "subjectIdentifier", fragment.SubjectLocator: "subjectLocator",
	}
	referenceNames = map[fragment.Kind]string{
		fragment.ItemIdentifier: "topicRef", fragment.SubjectIdentifier: "subjectIdentifierRef", fragment.SubjectLocator: "subjectLocatorRef",
	}
)

// Upgrade returns a checked topic map as XTM 2.1 with no local id and no relative link, so
// that it means the same under any base. What is said of the map itself is left out.
func Upgrade(document []byte, prefix string) ([]byte, error) {
	root, err := parse(document)
	if err != nil {
		return nil, err
	}
	m, err := newMap(root.Token, prefix)
	if err != nil {
		return nil, err
	}
	m.root = root
	m.index()

	out, u := openMap(V21), upgrader{m, root.Bindings}
	for n := range root.Elements() {
		switch n.Name.Local {
		case "topic":
			out = u.within(n).topic(n).Append(out)
		case "association":
			out = u.within(n).association(n).Append(out)
		case "mergeMap":
			out = u.link(n).Append(out)
		}
	}
	return append(out, "</topicMap>"...), nil
}

// upgrader reads the elements of any version, and makes those of XTM 2.1.
type upgrader struct {
	*Map
	bindings []strictxml.Binding // in scope, for the markup in a value
}

func (u upgrader) within(n *strictxml.Node) upgrader {
	return upgrader{u.Map, inherit(n.Bindings, u.bindings)}
}

func (u upgrader) topic(n *strictxml.Node) *strictxml.Node {
	topic := element("topic")
	for _, id := range u.identifiers(n) {
		add(topic, pointer(identifierNames[id.Kind], id.IRI))
	}
	add(topic, holding("instanceOf", u.references(n, "instanceOf"))...)
	for name := range n.Elements("baseName", "name") {
		add(topic, u.within(name).name(name))
	}
	for occurrence := range n.Elements("occurrence") {
		add(topic, add(u.statement("occurrence", occurrence), u.within(occurrence).values(occurrence)...))
	}
	return topic
}

func (u upgrader) name(n *strictxml.Node) *strictxml.Node {
	name := u.statement("name", n)
	for value := range n.Elements("baseNameString", "value") {
		add(name, element("value", value.Children...))
	}
	return add(name, u.variants(n, nil)...)
}

// variants flattens those of XTM 1.0, where each adds to the scope of the one around it.
func (u upgrader) variants(parent *strictxml.Node, outer []*strictxml.Node) (all []*strictxml.Node) {
	for n := range parent.Elements("variant") {
		u, scope := u.within(n), slices.Concat(outer, u.references(n, "parameters", "scope"))
		values := u.values(n)
		for holder := range n.Elements("variantName") {
			values = u.within(holder).values(holder)
		}
		if values != nil {
			all = append(all, element("variant", slices.Concat(u.identity(n), holding("scope", scope), values)...))
		}
		all = append(all, u.variants(n, scope)...)
	}
	return all
}

// association makes a role of each player, of which a member may have several.
func (u upgrader) association(n *strictxml.Node) *strictxml.Node {
	association := u.statement("association", n)
	for member := range n.Elements("member", "role") {
		for i, player := range u.referencesIn(member) {
			role := element("role")
			if i == 0 {
				add(role, u.identity(member)...)
			}
			add(association, add(add(role, u.typeOf("role", member)...), player))
		}
	}
	return association
}

// statement returns an element with what names, occurrences and associations all start with.
func (u upgrader) statement(kind string, n *strictxml.Node) *strictxml.Node {
	return element(kind, slices.Concat(u.identity(n), u.typeOf(kind, n), holding("scope", u.references(n, "scope")))...)
}

func (u upgrader) typeOf(kind string, n *strictxml.Node) []*strictxml.Node {
	refs := u.references(n, "instanceOf", "roleSpec", "type")
	if refs == nil && kind != "name" {
		refs = append(refs, pointer("subjectIdentifierRef", core1+kind))
	}
	return holding("type", refs)
}

// identity returns the reifier and the item identifiers of anything but a topic.
func (u upgrader) identity(n *strictxml.Node) []*strictxml.Node {
	var items []*strictxml.Node
	reifier := u.references(n, "reifier")
	if ref := n.Get("reifier"); ref != "" {
		reifier = append(reifier, pointer("topicRef", u.absolute(ref)))
	}
	if local := n.Get("id"); local != "" {
		// In XTM 1.0 the reifier points at what it reifies.
		own := fragment.Identifier{Kind: fragment.SubjectIdentifier, IRI: u.absolute("#" + local)}
		if t := u.lookup(own); t != nil && slices.Contains(t.ids, own) {
			reifier = append(reifier, pointer("subjectIdentifierRef", own.IRI))
		}
		items = append(items, pointer("itemIdentity", own.IRI))
	}
	for item := range n.Elements("itemIdentity") {
		items = append(items, u.link(item))
	}
	return append(holding("reifier", reifier), items...)
}

// values returns the resourceRef or resourceData in an element.
func (u upgrader) values(parent *strictxml.Node) (values []*strictxml.Node) {
	for n := range parent.Elements("resourceRef") {
		values = append(values, u.link(n))
	}
	for n := range parent.Elements("resourceData") {
		data := element("resourceData", n.Children...)
		data.Attrs = slices.DeleteFunc(n.Attrs, func(a strictxml.Attr) bool { return !a.Is("", "datatype") })
		switch hasMarkup := slices.ContainsFunc(n.Children, func(c *strictxml.Node) bool { return c.Kind == strictxml.Start }); {
		case hasMarkup:
			for markup := range n.Elements() {
				markup.Bindings = inherit(inherit(markup.Bindings, u.within(n).bindings), []strictxml.Binding{{}})
			}
		case n.Get("datatype") == anyURI:
			data = pointer("resourceRef", u.absolute(textOf(n)))
		}
		values = append(values, data)
	}
	return values
}

// references returns those to topics in the children that have one of these names.
func (u upgrader) references(parent *strictxml.Node, names ...string) (refs []*strictxml.Node) {
	for holder := range parent.Elements(names...) {
		refs = append(refs, u.referencesIn(holder)...)
	}
	return refs
}

func (u upgrader) referencesIn(holder *strictxml.Node) (refs []*strictxml.Node) {
	for n := range holder.Elements() {
		if id, ok := u.identifier(n); ok && n.Name.Local != "itemIdentity" {
			refs = append(refs, pointer(referenceNames[id.Kind], id.IRI))
		}
	}
	return refs
}

func (u upgrader) link(n *strictxml.Node) *strictxml.Node {
	ref, _ := href(n)
	return pointer(n.Name.Local, u.absolute(ref))
}

func (u upgrader) absolute(ref string) string { return iri.Resolve(u.base, strictxml.Unwrap(ref)) }

func textOf(n *strictxml.Node) string {
	var text strings.Builder
	for _, child := range n.Children {
		if child.Kind == strictxml.Text {
			text.WriteString(child.Text)
		}
	}
	return text.String()
}

func element(name string, children ...*strictxml.Node) *strictxml.Node {
	return &strictxml.Node{Token: strictxml.Token{Kind: strictxml.Start, Name: strictxml.Name{Space: namespace2, Local: name}}, Children: children}
}

func add(to *strictxml.Node, children ...*strictxml.Node) *strictxml.Node {
	to.Children = append(to.Children, children...)
	return to
}

func pointer(name, target string) *strictxml.Node {
	n := element(name)
	n.Attrs = []strictxml.Attr{{Name: strictxml.Name{Local: "href"}, Value: target}}
	return n
}

// holding returns an element around the children, or nothing if there are none.
func holding(name string, children []*strictxml.Node) []*strictxml.Node {
	if len(children) == 0 {
		return nil
	}
	return []*strictxml.Node{element(name, children...)}
}

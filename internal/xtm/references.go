package xtm

import (
	"iter"
	"slices"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// kinds says what each element's href is to the topic that it identifies or refers to.
var kinds = map[string]fragment.Kind{
	"topicRef":             fragment.ItemIdentifier,
	"itemIdentity":         fragment.ItemIdentifier,
	"subjectIndicatorRef":  fragment.SubjectIdentifier,
	"subjectIdentifier":    fragment.SubjectIdentifier,
	"subjectIdentifierRef": fragment.SubjectIdentifier,
	"resourceRef":          fragment.SubjectLocator,
	"subjectLocator":       fragment.SubjectLocator,
	"subjectLocatorRef":    fragment.SubjectLocator,
}

func href(n *strictxml.Node) (string, bool) {
	if value, ok := n.Attr(xlink, "href"); ok {
		return value, true
	}
	return n.Attr("", "href")
}

func (m *Map) resolve(kind fragment.Kind, ref string) fragment.Identifier {
	return fragment.Identifier{Kind: kind, IRI: iri.Resolve(m.base, ref)}
}

// identifier returns what an element such as topicRef or subjectIdentifier points to.
func (m *Map) identifier(n *strictxml.Node) (fragment.Identifier, bool) {
	kind, known := kinds[n.Name.Local]
	ref, present := href(n)
	return m.resolve(kind, strictxml.Unwrap(ref)), known && present
}

// identifiers returns those of a topic element, its local id among them.
func (m *Map) identifiers(element *strictxml.Node) []fragment.Identifier {
	var ids []fragment.Identifier
	for n := range element.Elements() {
		if n.Name.Local == "subjectIdentity" {
			for ref := range n.Elements() {
				if id, ok := m.identifier(ref); ok {
					ids = append(ids, id)
				}
			}
		} else if id, ok := m.identifier(n); ok {
			ids = append(ids, id)
		}
	}
	if local := element.Get("id"); local != "" {
		ids = append(ids, m.resolve(fragment.ItemIdentifier, "#"+local))
	}
	return ids
}

// players returns an identifier of each topic that plays a role in an association.
func (m *Map) players(association *strictxml.Node) []fragment.Identifier {
	var ids []fragment.Identifier
	for role := range association.Elements("member", "role") {
		for n := range role.Elements() {
			if id, ok := m.identifier(n); ok && n.Name.Local != "itemIdentity" {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// mentions yields an identifier of each topic that the elements refer to or are reified by.
func (m *Map) mentions(elements []*strictxml.Node) iter.Seq[fragment.Identifier] {
	return func(yield func(fragment.Identifier) bool) {
		for n := range descendants(elements) {
			if ref := n.Get("reifier"); ref != "" && !yield(m.resolve(fragment.ItemIdentifier, ref)) {
				return
			}
			// In XTM 1.0 the reifier points at what it reifies.
			if local := n.Get("id"); local != "" && n.Name.Local != "topic" && !yield(m.resolve(fragment.SubjectIdentifier, "#"+local)) {
				return
			}
			for child := range n.Elements() {
				isValue := child.Name.Local == "resourceRef" && n.Name.Local != "member" && n.Name.Local != "scope"
				if id, ok := m.identifier(child); ok && !isValue && !yield(id) {
					return
				}
			}
		}
	}
}

// descendants yields the elements and all within them, but not the markup inside a value.
func descendants(elements []*strictxml.Node) iter.Seq[*strictxml.Node] {
	return func(yield func(*strictxml.Node) bool) {
		for queue := slices.Clone(elements); len(queue) > 0; queue = queue[1:] {
			if n := queue[0]; n.Kind == strictxml.Start && n.Name.Local != "resourceData" {
				queue = append(queue, n.Children...)
				if !yield(n) {
					return
				}
			}
		}
	}
}

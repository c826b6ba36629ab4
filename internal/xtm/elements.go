package xtm

import (
	"crypto/sha256"
	"slices"

	"github.com/sdgate/sdgate/internal/strictxml"
)

// place is a kind of child of a topic element.
type place int

const (
	identifiers place = iota
	types
	statements // names and occurrences
	other      // layout and comments
)

func placeInTopic(n *strictxml.Node) place {
	switch local := n.Name.Local; {
	case n.Kind != strictxml.Start:
		return other
	case local == "instanceOf":
		return types
	case local == "baseName" || local == "name" || local == "occurrence":
		return statements
	}
	return identifiers
}

// stubOf returns a topic element with only its identifiers.
func stubOf(topic *strictxml.Node) *strictxml.Node {
	children := slices.DeleteFunc(slices.Clone(topic.Children), func(n *strictxml.Node) bool { return placeInTopic(n) != identifiers })
	return &strictxml.Node{Token: topic.Token, Children: children}
}

// distinct returns the topics, then the associations, each once. Topic elements with the
// same local id become one, since an id may stand only once in a document.
func (m *Map) distinct(elements []*strictxml.Node) []*strictxml.Node {
	var topics, associations []*strictxml.Node
	byID, seen := map[string]*strictxml.Node{}, map[[sha256.Size]byte]bool{}
	for _, n := range elements {
		sum, id := digest(n), n.Get("id")
		switch first := byID[id]; {
		case seen[sum]:
		case n.Name.Local != "topic":
			associations = append(associations, n)
		case first == nil || id == "":
			topics, byID[id] = append(topics, n), n
		default:
			m.absorb(first, n)
		}
		seen[sum] = true
	}
	return append(topics, associations...)
}

// absorb adds what one topic element has to another, in the order that the schemas fix.
func (m *Map) absorb(into, from *strictxml.Node) {
	outer := from.Bindings
	if len(into.Bindings) > 0 {
		// What moves into another element must not fall under that one's declarations.
		outer = inherit(inherit(outer, m.root.Bindings), []strictxml.Binding{{}})
	}
	for child := range from.Elements() {
		child.Bindings = inherit(child.Bindings, outer)
		single := child.Name.Local == "subjectIdentity" || child.Name.Local == "instanceOf" && m.Version != V10
		sum := digest(child)
		i := slices.IndexFunc(into.Children, func(n *strictxml.Node) bool {
			return n.Name.Local == child.Name.Local && (single || digest(n) == sum)
		})
		if i < 0 {
			into.Children = append(into.Children, child)
		} else if single {
			m.absorb(into.Children[i], child)
		}
	}
	rank := func(n *strictxml.Node) int {
		if m.Version == V10 && (placeInTopic(n) == types || n.Name.Local == "resourceRef") {
			return -1
		}
		return int(placeInTopic(n))
	}
	slices.SortStableFunc(into.Children, func(a, b *strictxml.Node) int { return rank(a) - rank(b) })
}

// inherit returns an element's namespace declarations with those of outer that they do not override.
func inherit(own, outer []strictxml.Binding) []strictxml.Binding {
	for _, b := range outer {
		if !slices.ContainsFunc(own, func(o strictxml.Binding) bool { return o.Prefix == b.Prefix }) {
			own = append(slices.Clip(own), b)
		}
	}
	return own
}

// adopt makes a child of another document's root keep its meaning under this map's.
func (m *Map) adopt(n *strictxml.Node, root strictxml.Token) {
	foreign := slices.DeleteFunc(slices.Clone(root.Bindings), func(b strictxml.Binding) bool { return slices.Contains(m.root.Bindings, b) })
	n.Bindings = inherit(n.Bindings, foreign)
}

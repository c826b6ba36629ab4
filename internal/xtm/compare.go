package xtm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// Likeness is how two accounts of a topic compare.
type Likeness int

// Writers differ in what they spell out, so only other values prove a difference.
const (
	Same Likeness = iota
	SameValues
	OtherValues
)

// Compare compares what two maps say of a topic: its identifiers, types, names, occurrences and
// associations. Versions, item identifiers and the order of elements make no difference.
func Compare(a *Map, inA []fragment.Identifier, b *Map, inB []fragment.Identifier) Likeness {
	both := &Map{byID: map[identity]*topic{}}
	for _, t := range slices.Concat(a.topics, b.topics) {
		both.topicFor(t.lasting()...)
	}
	both.topicFor(slices.Concat((&topic{ids: inA}).lasting(), (&topic{ids: inB}).lasting())...)
	factsA, factsB := a.facts(inA, both), b.facts(inB, both)
	switch {
	case slices.Equal(factsA, factsB):
		return Same
	case slices.Equal(a.Values(inA), b.Values(inB)):
		return SameValues
	}
	return OtherValues
}

// lasting returns its item identifiers only if it has no others, since any writer may make those up.
func (t *topic) lasting() []fragment.Identifier {
	lasting := slices.DeleteFunc(slices.Clone(t.ids), func(id fragment.Identifier) bool { return id.Kind == fragment.ItemIdentifier })
	if len(lasting) == 0 {
		return t.ids
	}
	return lasting
}

// statementsOf returns the types, names and occurrences of a topic or, with no identifier, of all.
func (m *Map) statementsOf(ids []fragment.Identifier) (found []*strictxml.Node) {
	own := m.topicsOf(ids)
	for element := range m.root.Elements("topic") {
		if ids == nil || own[m.topicFor(m.identifiers(element)...)] {
			found = slices.AppendSeq(found, element.Elements("instanceOf", "baseName", "name", "occurrence"))
		}
	}
	return found
}

// Values returns the texts and links of a topic's names and occurrences, sorted; or with no identifier, of all.
func (m *Map) Values(ids []fragment.Identifier) (values []string) {
	for n := range descendants(m.statementsOf(ids)) {
		for child := range n.Elements() {
			if isValue(child) {
				values = append(values, textOf(child))
			} else if id, ok := m.identifier(child); ok && child.Name.Local == "resourceRef" {
				values = append(values, id.IRI)
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func isValue(n *strictxml.Node) bool {
	return n.Name.Local == "resourceData" || n.Name.Local == "baseNameString" || n.Name.Local == "value"
}

func (m *Map) facts(ids []fragment.Identifier, both *Map) (facts []string) {
	own := m.topicsOf(ids)
	for t := range own {
		for _, id := range t.lasting() {
			facts = append(facts, fmt.Sprint(identityOf(id)))
		}
	}
	for _, n := range m.statementsOf(ids) {
		if n.Name.Local != "instanceOf" {
			facts = append(facts, m.fact(n, both))
			continue
		}
		for ref := range n.Elements() {
			facts = append(facts, "type "+m.fact(ref, both))
		}
	}
	for _, a := range m.associations {
		if slices.ContainsFunc(m.players(a), func(id fragment.Identifier) bool { return own[m.lookup(id)] }) {
			facts = append(facts, m.fact(a, both))
		}
	}
	slices.Sort(facts)
	return slices.Compact(facts)
}

// inVersion2 has the later names of XTM 1.0's elements.
var inVersion2 = map[string]string{"baseName": "name", "member": "role", "instanceOf": "type", "roleSpec": "type", "parameters": "scope"}

// fact writes an element in one way, with each topic as it is known in both maps.
func (m *Map) fact(n *strictxml.Node, both *Map) string {
	link, isLink := href(n)
	if id, ok := m.identifier(n); ok && n.Name.Local != "resourceRef" {
		return fmt.Sprintf("%p", both.topicFor(m.topicFor(id).lasting()...))
	} else if isLink {
		return fmt.Sprintf("<%q>", m.resolve(fragment.SubjectLocator, link).IRI)
	} else if isValue(n) {
		return fmt.Sprintf("%q %q", appendValue(nil, n), strings.TrimPrefix(n.Get("datatype"), "http://www.w3.org/2001/XMLSchema#string"))
	}
	var parts []string
	for child := range n.Elements() {
		if local := child.Name.Local; local != "itemIdentity" && local != "reifier" {
			parts = append(parts, m.fact(child, both))
		}
	}
	slices.Sort(parts)
	return cmp.Or(inVersion2[n.Name.Local], n.Name.Local) + "(" + strings.Join(parts, " ") + ")"
}

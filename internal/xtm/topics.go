package xtm

import (
	"slices"

	"github.com/sdgate/sdgate/fragment"
)

// Topic is a subject that a map says something of.
type Topic struct {
	Identifiers []string
	Types       []string // every identifier of each
	IsOwn       bool     // it is the one that the entry names
}

// Described returns the entry's topic, and any other that has a type, a name or an occurrence, or
// that plays a role under more identifiers than a link to it needs.
func (m *Map) Described(entry []fragment.Identifier) []Topic {
	own := m.topicsOf(entry)
	var described []Topic
	places := map[*topic]int{}
	describe := func(t *topic) *Topic {
		if _, known := places[t]; !known {
			places[t], described = len(described), append(described, Topic{Identifiers: t.iris(), IsOwn: own[t]})
		}
		return &described[places[t]]
	}
	for t := range own {
		describe(t)
	}
	for element := range m.root.Elements("topic") {
		t := m.topicFor(m.identifiers(element)...)
		if hasNameOrOccurrence(element) {
			describe(t)
		}
		for instanceOf := range element.Elements("instanceOf") {
			for ref := range instanceOf.Elements() {
				if id, ok := m.identifier(ref); ok {
					d := describe(t)
					d.Types = append(d.Types, m.topicFor(id).iris()...)
				}
			}
		}
	}
	for _, a := range m.associations {
		for _, id := range m.players(a) {
			if t := m.lookup(id); t.subjectIdentifiers() > 1 {
				describe(t)
			}
		}
	}
	return described
}

// ReachesBeyond reports whether the map merges in another, or has an association in which the
// entry's topic plays no role.
func (m *Map) ReachesBeyond(entry []fragment.Identifier) bool {
	for range m.root.Elements("mergeMap") {
		return true
	}
	own := m.topicsOf(entry)
	for _, a := range m.associations {
		if !slices.ContainsFunc(m.players(a), func(id fragment.Identifier) bool { return own[m.lookup(id)] }) {
			return true
		}
	}
	return false
}

func (m *Map) topicsOf(ids []fragment.Identifier) map[*topic]bool {
	topics := map[*topic]bool{}
	for _, id := range ids {
		if t := m.lookup(id); t != nil {
			topics[t] = true
		}
	}
	return topics
}

// subjectIdentifiers counts its locators too.
func (t *topic) subjectIdentifiers() (count int) {
	for _, id := range t.ids {
		if id.Kind != fragment.ItemIdentifier {
			count++
		}
	}
	return count
}

func (t *topic) iris() (iris []string) {
	for _, id := range t.ids {
		iris = append(iris, id.IRI)
	}
	return iris
}

// Package xtm reads topic maps in XTM 1.0, 2.0 and 2.1, as far as SDShare needs:
// who the topics are, and what belongs to each.
package xtm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/strictxml"
)

const (
	namespace1 = "http://www.topicmaps.org/xtm/1.0/"
	namespace2 = "http://www.topicmaps.org/xtm/"
	xlink      = "http://www.w3.org/1999/xlink"
)

// The versions of XTM.
const (
	V10 = "1.0"
	V20 = "2.0"
	V21 = "2.1"
)

// IsRoot reports whether an element is a topic map of any version.
func IsRoot(name strictxml.Name) bool {
	return name.Is(namespace1, "topicMap") || name.Is(namespace2, "topicMap")
}

// Map is a topic map, or the part of one that a fragment holds.
type Map struct {
	Version string

	root         *strictxml.Node
	base         string
	topics       []*topic
	associations []*strictxml.Node
	byID         map[identity]*topic
}

// identity is an identifier as Topic Maps compare them: a subject identifier and an
// item identifier with the same IRI name one topic, and a subject locator another.
type identity struct {
	locator bool
	iri     string
}

func identityOf(id fragment.Identifier) identity {
	return identity{id.Kind == fragment.SubjectLocator, id.IRI}
}

// topic is one subject, however many elements speak of it.
type topic struct {
	ids    []fragment.Identifier
	stated bool // it has a name, an occurrence or a role
	merged bool // into another, which has its identifiers now
}

// newMap returns a map with nothing in it but its root.
func newMap(root strictxml.Token, prefix string) (*Map, error) {
	m := &Map{Version: V10, root: &strictxml.Node{Token: root}, base: prefix, byID: map[identity]*topic{}}
	switch {
	case !IsRoot(root.Name):
		return nil, fmt.Errorf("the root is <%s>, not a topicMap in an XTM namespace", root.Name)
	case root.Name.Space == namespace1:
	case root.Get("version") == V20 || root.Get("version") == V21:
		m.Version = root.Get("version")
	default:
		return nil, fmt.Errorf("XTM version %q is not 1.0, 2.0 or 2.1", root.Get("version"))
	}
	if base, ok := root.Attr(strictxml.Namespace, "base"); ok {
		m.base = iri.Resolve(prefix, base)
	}
	return m, nil
}

// Read reads the rest of a topicMap element. Local ids resolve against prefix, unless
// the root has an xml:base.
func Read(s *strictxml.Scanner, root strictxml.Token, prefix string) (*Map, error) {
	m, err := newMap(root, prefix)
	if err != nil {
		return nil, err
	}
	s.UnwrapHrefs = true
	tree, err := s.Tree(root)
	s.UnwrapHrefs = false
	if err != nil {
		return nil, err
	}
	if err := check(tree); err != nil {
		return nil, err
	}
	if int64(len(m.base))*int64(count(tree)) > 1<<20+100*s.Offset() {
		return nil, errors.New("its base is so long that its identifiers expand to over 100 times its size, which is the limit")
	}
	m.root = tree
	m.index()
	return m, nil
}

// parts says what a topic map and a topic may hold, in any version.
var parts = map[string][]string{
	"topicMap": {"topic", "association", "itemIdentity", "reifier", "mergeMap"},
	"topic":    {"instanceOf", "subjectIdentity", "itemIdentity", "subjectIdentifier", "subjectLocator", "baseName", "name", "occurrence"},
}

// check refuses anything else in a topic map or its topics. Passing over it, be it an
// error message or a misspelt name, could leave what looks like a deletion.
func check(n *strictxml.Node) error {
	for _, child := range n.Children {
		switch {
		case child.Kind == strictxml.Text && !strictxml.IsBlank(child.Text):
			return fmt.Errorf("text does not belong in a %s: %.40q", n.Name.Local, strings.TrimSpace(child.Text))
		case child.Kind != strictxml.Start:
		case child.Name.Space != n.Name.Space || !slices.Contains(parts[n.Name.Local], child.Name.Local):
			return fmt.Errorf("<%s> does not belong in a %s", child.Name, n.Name.Local)
		case child.Name.Local == "topic":
			if err := check(child); err != nil {
				return err
			}
		}
	}
	return nil
}

// count returns the number of elements in a tree.
func count(n *strictxml.Node) int {
	total := 1
	for child := range n.Elements() {
		total += count(child)
	}
	return total
}

func (m *Map) index() {
	for n := range m.root.Elements() {
		switch {
		case n.Name.Is(m.root.Name.Space, "topic"):
			t := m.topicFor(m.identifiers(n)...)
			t.stated = t.stated || hasNameOrOccurrence(n)
		case n.Name.Is(m.root.Name.Space, "association"):
			m.associations = append(m.associations, n)
		}
	}
	for _, a := range m.associations {
		for _, player := range m.players(a) {
			m.topicFor(player).stated = true
		}
	}
	m.topics = slices.DeleteFunc(m.topics, func(t *topic) bool { return t.merged })
}

// topicFor returns the topic with these identifiers, making or merging topics as needed.
func (m *Map) topicFor(ids ...fragment.Identifier) *topic {
	var t *topic
	for _, id := range ids {
		if known := m.lookup(id); t == nil {
			t = known
		} else if known != nil && known != t {
			if len(known.ids) > len(t.ids) {
				t, known = known, t
			}
			t.ids, t.stated = append(t.ids, known.ids...), t.stated || known.stated
			known.merged = true
			for _, moved := range known.ids {
				m.byID[identityOf(moved)] = t
			}
		}
	}
	if t == nil {
		t = &topic{}
		m.topics = append(m.topics, t)
	}
	for _, id := range ids {
		if m.byID[identityOf(id)] == nil || len(ids) > 1 && !slices.Contains(t.ids, id) {
			t.ids = append(t.ids, id)
			m.byID[identityOf(id)] = t
		}
	}
	return t
}

func (m *Map) lookup(id fragment.Identifier) *topic { return m.byID[identityOf(id)] }

// isBare reports whether the topic has no name, occurrence or role. A receiver takes
// such a topic for a deletion, whatever its types.
func (t *topic) isBare() bool { return !t.stated }

func hasNameOrOccurrence(topic *strictxml.Node) bool {
	return slices.ContainsFunc(topic.Children, func(n *strictxml.Node) bool { return placeInTopic(n) == statements })
}

// IsEmpty reports whether the map says nothing at all.
func (m *Map) IsEmpty() bool {
	for range m.root.Elements("mergeMap") {
		return false
	}
	return len(m.topics) == 0 && len(m.associations) == 0
}

// Match looks for the topic that a feed entry names. It returns the entry's identifiers,
// each of the kind that the topic has it as, since receivers look them up by kind.
func (m *Map) Match(entry []fragment.Identifier) (ids []fragment.Identifier, found, bare bool) {
	ids, bare = slices.Clone(entry), true
	for i, id := range ids {
		t := m.lookup(id)
		if t == nil && id.Kind == fragment.Resource {
			id.Kind = fragment.SubjectLocator
			t = m.lookup(id)
		}
		if t == nil {
			continue
		}
		found, bare = true, bare && t.isBare()
		if !slices.Contains(t.ids, id) {
			id = t.ids[slices.IndexFunc(t.ids, func(own fragment.Identifier) bool { return identityOf(own) == identityOf(id) })]
		}
		ids[i] = id
	}
	return ids, found, found && bare
}

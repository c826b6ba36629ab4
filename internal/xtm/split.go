package xtm

import (
	"bytes"
	"errors"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/spool"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// maxCached is how many topics' stubs are kept parsed. Types are mentioned again and again.
const maxCached = 10_000

var errTooLarge = errors.New("over the limit")

// Fragment is one topic, with the associations that it plays a role in and a stub for
// each other topic that these mention.
type Fragment struct {
	Identifiers []fragment.Identifier
	Body        []byte // nil if it is over the store's limit
}

// Fragments yields one for each topic that is not bare. A bare one would delete data at a
// receiver, so it travels only as a stub.
func (st *Store) Fragments() iter.Seq2[Fragment, error] {
	return func(yield func(Fragment, error) bool) {
		for topic := range st.subjects.all() {
			if st.subjects.nodes[topic].stated && !yield(st.fragment(topic)) {
				return
			}
		}
	}
}

func (st *Store) fragment(topic subject) (f Fragment, err error) {
	own, err := st.stubsOf(topic)
	if err != nil {
		return f, err
	}
	f.Identifiers = st.frame.names(own)

	elements, err := st.load(st.parts, topic, st.limit)
	if errors.Is(err, errTooLarge) {
		return f, nil
	} else if err != nil {
		return f, err
	}
	elements = st.frame.distinct(elements)
	if elements[0].Name.Local != "topic" {
		elements = slices.Concat(own, elements)
	}
	var stubs []*strictxml.Node
	included := map[subject]bool{topic: true}
	for id := range st.frame.mentions(elements) {
		if other, known := st.subjects.find(id); known && !included[other] {
			included[other] = true
			theirs, err := st.stubsOf(other)
			if err != nil {
				return f, err
			}
			stubs = append(stubs, theirs...)
		}
	}
	f.Body = st.frame.document(st.frame.completed(append(elements, stubs...)))
	return f, nil
}

// names returns what a topic goes by: its subject identifiers and locators or, failing
// those, its item identifiers.
func (m *Map) names(elements []*strictxml.Node) []fragment.Identifier {
	var subjects, items []fragment.Identifier
	seen := map[fragment.Identifier]bool{}
	for _, n := range elements {
		for _, id := range m.identifiers(n) {
			if !seen[id] && id.Kind == fragment.ItemIdentifier {
				items = append(items, id)
			} else if !seen[id] {
				subjects = append(subjects, id)
			}
			seen[id] = true
		}
	}
	if subjects == nil {
		return items
	}
	return subjects
}

// stubsOf returns a topic's elements with only their identifiers, and makes one if it has none.
func (st *Store) stubsOf(topic subject) ([]*strictxml.Node, error) {
	if stubs, ok := st.cached[topic]; ok {
		return stubs, nil
	}
	stubs, err := st.load(st.stubs, topic, math.MaxInt)
	if err == nil && len(stubs) == 0 {
		stubs, err = st.impliedStub(topic)
	}
	if len(st.cached)%maxCached == 0 {
		st.cached = map[subject][]*strictxml.Node{}
	}
	st.cached[topic] = st.frame.distinct(stubs)
	return st.cached[topic], err
}

func (st *Store) impliedStub(topic subject) ([]*strictxml.Node, error) {
	group, err := st.implied.Get(spool.Key(st.subjects.nodes[topic].key), 0)
	if group == nil {
		return nil, err
	}
	kind, ref, _ := strings.Cut(string(group.Values), " ")
	id := fragment.Identifier{Kind: fragment.Kind(kind), IRI: ref}
	if local, ok := strings.CutPrefix(ref, iri.Resolve(st.frame.base, "#")); ok && local != "" && id.Kind == fragment.ItemIdentifier {
		return []*strictxml.Node{st.frame.localTopic(local)}, nil
	}
	root, err := parse(identified(st.frame.Version, "topic-", []fragment.Identifier{id}))
	if err != nil {
		return nil, err
	}
	st.frame.adopt(root.Children[0], root.Token)
	return root.Children, nil
}

// load returns the elements that a spool holds under any of a topic's identifiers.
func (st *Store) load(from *spool.Spool, topic subject, limit int) ([]*strictxml.Node, error) {
	document := st.frame.root.Token.Append(nil)
	for key := range st.subjects.keys(topic) {
		group, err := from.Get(spool.Key(key), limit)
		if err != nil {
			return nil, err
		}
		if group != nil {
			document = append(document, group.Values...)
			if group.Cut || len(document) > limit {
				return nil, errTooLarge
			}
		}
	}
	root, err := parse(st.frame.close(document))
	if err != nil {
		return nil, err
	}
	return root.Children, nil
}

// parse reads a document that has been checked before.
func parse(document []byte) (*strictxml.Node, error) {
	s, root, err := strictxml.Open(bytes.NewReader(document), strictxml.Options{MaxDepth: math.MaxInt})
	if err != nil {
		return nil, err
	}
	return s.Tree(root)
}

// completed adds a topic for each local reference that the source itself left dangling.
func (m *Map) completed(elements []*strictxml.Node) []*strictxml.Node {
	defined := map[string]bool{"": true} // no topic can have an empty id
	for _, n := range elements {
		defined[n.Get("id")] = true
	}
	for n := range descendants(elements) {
		ref := n.Get("reifier")
		if n.Name.Local == "topicRef" {
			ref, _ = href(n)
		}
		if local, ok := strings.CutPrefix(ref, "#"); ok && !defined[local] {
			defined[local], elements = true, append(elements, m.localTopic(local))
		}
	}
	return elements
}

func (m *Map) localTopic(id string) *strictxml.Node {
	name := m.root.Name
	name.Local = "topic"
	return &strictxml.Node{Token: strictxml.Token{Kind: strictxml.Start, Name: name, Attrs: []strictxml.Attr{{Name: strictxml.Name{Local: "id"}, Value: id}}}}
}

// document returns elements under the map's root.
func (m *Map) document(elements []*strictxml.Node) []byte {
	out := m.root.Token.Append(nil)
	for _, n := range elements {
		out = n.Append(append(out, '\n'))
	}
	return m.close(append(out, '\n'))
}

func (m *Map) close(document []byte) []byte {
	return (&strictxml.Token{Kind: strictxml.End, Name: m.root.Name}).Append(document)
}

package xtm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/spool"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// Store holds a whole topic map on disk, and gives it back topic by topic. Add its
// documents, then call Sort. Close it after use.
type Store struct {
	Merged []string // the first few other maps that it names, which are not read
	// Named, if it is set, is told each identifier of each topic.
	Named func(iri string)

	prefix string
	limit  int
	frame  *Map // the root that every fragment gets; nil until a document is added

	subjects subjects
	bare     map[spool.Key]bool // the elements seen that have no name or occurrence
	// Each holds elements under one of their topic's identifiers.
	parts   *spool.Spool // topics, and associations once for each player
	stubs   *spool.Spool // topics with only their identifiers
	implied *spool.Spool // the same for players, in case they have no element

	cached map[subject][]*strictxml.Node // stubs
}

// NewStore returns a store with its files in dir, whose fragments take up to about limit
// bytes. Local ids resolve against prefix.
func NewStore(dir, prefix string, limit int) *Store {
	return &Store{
		prefix: prefix, limit: limit, subjects: subjects{index: map[fragment.Key]subject{}},
		bare:  map[spool.Key]bool{},
		parts: spool.New(dir), stubs: spool.New(dir), implied: spool.New(dir),
	}
}

// Add reads the rest of a topicMap element, one child at a time.
func (st *Store) Add(s *strictxml.Scanner, root strictxml.Token) error {
	m, err := newMap(root, st.prefix)
	if err != nil {
		return err
	}
	if st.frame == nil {
		// The map's own id and reifier belong to no topic.
		m.root.Attrs = slices.DeleteFunc(slices.Clone(root.Attrs), func(a strictxml.Attr) bool { return a.Is("", "id") || a.Is("", "reifier") })
		st.frame = m
	} else if m.Version != st.frame.Version || m.base != st.frame.base {
		return errors.New("its chunks differ in XTM version or xml:base")
	}

	s.UnwrapHrefs = true
	for {
		t, err := s.Next()
		if err != nil || t.Kind == strictxml.End {
			return err
		}
		n, err := s.Tree(t)
		if err != nil {
			return err
		}
		if err := st.addChild(n, root); err != nil {
			return s.Errorf("%w", err)
		}
	}
}

func (st *Store) addChild(n *strictxml.Node, root strictxml.Token) error {
	if err := check(&strictxml.Node{Token: root, Children: []*strictxml.Node{n}}); err != nil || n.Kind != strictxml.Start {
		return err
	}
	st.frame.adopt(n, root)
	switch n.Name.Local {
	case "topic":
		return st.addTopic(n)
	case "association":
		return st.addAssociation(n)
	case "mergeMap":
		href, _ := n.Attr(xlink, "href")
		if len(st.Merged) < 10 {
			st.Merged = append(st.Merged, iri.Public(cmp.Or(href, n.Get("href"))))
		}
	}
	return nil
}

func (st *Store) addTopic(n *strictxml.Node) error {
	ids := st.frame.identifiers(n)
	if len(ids) == 0 {
		return errors.New("a topic has no id and no identifier")
	}
	for _, id := range ids {
		if st.Named != nil {
			st.Named(id.IRI)
		}
	}
	encoded, stated := n.Append(nil), hasNameOrOccurrence(n)
	if !stated {
		// When fragments are joined, a type's stub comes with each of its instances.
		sum := spool.KeyOf(string(encoded))
		if st.bare[sum] {
			return nil
		}
		st.bare[sum] = true
	}
	st.subjects.join(ids, stated)
	key := spool.Key(ids[0].Key())
	return cmp.Or(st.parts.Add(key, encoded), st.stubs.Add(key, stubOf(n).Append(nil)))
}

func (st *Store) addAssociation(n *strictxml.Node) error {
	encoded := n.Append(nil)
	for _, player := range st.frame.players(n) {
		key := spool.Key(player.Key())
		if _, known := st.subjects.find(player); !known {
			if err := st.implied.Add(key, fmt.Appendf(nil, "%s %s", player.Kind, player.IRI)); err != nil {
				return err
			}
		}
		st.subjects.join([]fragment.Identifier{player}, true)
		if err := st.parts.Add(key, encoded); err != nil {
			return err
		}
	}
	return nil
}

// Sort ends the adding.
func (st *Store) Sort(ctx context.Context) error {
	return cmp.Or(st.parts.Sort(ctx), st.stubs.Sort(ctx), st.implied.Sort(ctx))
}

// Close frees the disk space.
func (st *Store) Close() {
	st.parts.Close()
	st.stubs.Close()
	st.implied.Close()
}

// Topics counts the topics that have a name, an occurrence or a role, and the bare ones.
func (st *Store) Topics() (stated, bare int) {
	for topic := range st.subjects.all() {
		if st.subjects.nodes[topic].stated {
			stated++
		} else {
			bare++
		}
	}
	return stated, bare
}

// Find reports whether a topic has an identifier, and whether that topic is bare.
func (st *Store) Find(id fragment.Identifier) (found, bare bool) {
	topic, found := st.subjects.find(id)
	return found, found && !st.subjects.nodes[topic].stated
}

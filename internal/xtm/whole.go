package xtm

import (
	"crypto/sha256"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// Takes reports whether a document has the version and the base of those added before.
func (st *Store) Takes(root strictxml.Token) bool {
	m, err := newMap(root, st.prefix)
	return err == nil && (st.frame == nil || m.Version == st.frame.Version && m.base == st.frame.base)
}

// Version returns that of the documents added, or "" if there are none.
func (st *Store) Version() string {
	if st.frame == nil {
		return ""
	}
	return st.frame.Version
}

// WriteMap writes all that a sorted store holds as one topic map, with each topic and each
// association once. At least one document must have been added.
func (st *Store) WriteMap(w io.Writer) error {
	out := st.frame.root.Token.Append(nil)
	for topic := range st.subjects.all() {
		elements, err := st.load(st.parts, topic, math.MaxInt)
		if err != nil {
			return err
		}
		// An association is stored for each of its players, and written for the first.
		written := map[[sha256.Size]byte]bool{}
		for _, n := range st.frame.united(elements) {
			if n.Name.Local == "association" {
				meaning := digest(st.resolved(n))
				if st.firstPlayer(n) != topic || written[meaning] {
					continue
				}
				written[meaning] = true
			}
			out = n.Append(append(out, '\n'))
		}
		if _, err := w.Write(out); err != nil {
			return err
		}
		out = out[:0]
	}
	_, err := w.Write(st.frame.close(append(out, '\n')))
	return err
}

// united is distinct for the elements of one topic. Those with no local id join the first,
// and only one with another id stays apart, since others may refer to it.
func (m *Map) united(elements []*strictxml.Node) (kept []*strictxml.Node) {
	for _, n := range m.distinct(elements) {
		if len(kept) > 0 && n.Name.Local == "topic" && n.Get("id") == "" {
			m.absorb(kept[0], n)
		} else {
			kept = append(kept, n)
		}
	}
	return kept
}

func (st *Store) firstPlayer(association *strictxml.Node) subject {
	first := subject(math.MaxInt32)
	for _, id := range st.frame.players(association) {
		player, _ := st.subjects.find(id)
		first = min(first, player)
	}
	return first
}

// resolved returns a copy in which all references to one topic look the same. Two
// fragments may each refer to it by another of its identifiers.
func (st *Store) resolved(n *strictxml.Node) *strictxml.Node {
	if id, ok := st.frame.identifier(n); ok {
		if topic, known := st.subjects.find(id); known {
			return st.frame.localTopic(strconv.Itoa(int(topic)))
		}
	}
	copied := &strictxml.Node{Token: n.Token}
	for child := range n.Elements() {
		copied.Children = append(copied.Children, st.resolved(child))
	}
	return copied
}

// Rebase returns a topic map with its relative links made absolute. Local references stay,
// and a map with an xml:base of its own keeps that, made absolute.
func Rebase(document []byte, base string) ([]byte, error) {
	root, err := parse(document)
	if err != nil {
		return nil, err
	}
	if own, ok := root.Attr(strictxml.Namespace, "base"); ok {
		root.SetXML("base", iri.Resolve(base, own))
		return root.Append(nil), nil
	}
	if len(base)*count(root) > 1<<20+100*len(document) {
		return nil, errors.New("its xml:base is so long that its links expand to over 100 times its size, which is the limit")
	}
	for n := range descendants([]*strictxml.Node{root}) {
		for i, a := range n.Attrs {
			if (a.Local == "href" || a.Local == "reifier") && !strings.HasPrefix(a.Value, "#") {
				n.Attrs[i].Value = iri.Resolve(base, a.Value)
			}
		}
	}
	return root.Append(nil), nil
}

package xtm

import (
	"iter"

	"github.com/sdgate/sdgate/fragment"
)

// subjects tells which identifiers name the same topic. It holds only their hashes, so
// that it stays small beside the map.
type subjects struct {
	index map[fragment.Key]subject
	nodes []identifierNode
}

// subject is the index of the node that stands for a topic.
type subject int32

type identifierNode struct {
	key    fragment.Key
	parent subject // leads to the node that stands for the topic
	next   subject // leads round all its nodes
	stated bool    // the topic has a name, an occurrence or a role
}

func (s *subjects) root(n subject) subject {
	for s.nodes[n].parent != n {
		s.nodes[n].parent = s.nodes[s.nodes[n].parent].parent
		n = s.nodes[n].parent
	}
	return n
}

func (s *subjects) find(id fragment.Identifier) (subject, bool) {
	n, known := s.index[id.Key()]
	if !known {
		return 0, false
	}
	return s.root(n), true
}

// join notes that identifiers name one topic, and whether something is stated of it.
func (s *subjects) join(ids []fragment.Identifier, stated bool) {
	var into subject
	for i, id := range ids {
		n, known := s.find(id)
		if !known {
			n = subject(len(s.nodes))
			s.index[id.Key()], s.nodes = n, append(s.nodes, identifierNode{key: id.Key(), parent: n, next: n})
		}
		if i == 0 {
			into = n
		}
		a, b := &s.nodes[into], &s.nodes[n]
		b.parent, a.next, b.next, a.stated = into, b.next, a.next, a.stated || b.stated || stated
	}
}

// all yields each topic once.
func (s *subjects) all() iter.Seq[subject] {
	return func(yield func(subject) bool) {
		for i := range subject(len(s.nodes)) {
			if s.nodes[i].parent == i && !yield(i) {
				return
			}
		}
	}
}

// keys yields the hash of each of a topic's identifiers.
func (s *subjects) keys(topic subject) iter.Seq[fragment.Key] {
	return func(yield func(fragment.Key) bool) {
		for n := topic; yield(s.nodes[n].key) && s.nodes[n].next != topic; {
			n = s.nodes[n].next
		}
	}
}

package strictxml

import (
	"iter"
	"slices"
	"strings"
)

// Children yields the start tag of each child of the open element, and consumes that
// element's end tag. What the loop's body leaves unread of a child is skipped.
// Check Err afterwards.
func (s *Scanner) Children() iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for depth := s.Depth(); s.Depth() >= depth; {
			t, err := s.Next()
			if err != nil || t.Kind == Start && s.Depth() == depth+1 && !yield(t) {
				return
			}
		}
	}
}

// Text consumes the rest of the open element and returns all the text in it.
// Check Err afterwards.
func (s *Scanner) Text() string {
	var text strings.Builder
	for depth := s.Depth(); s.Depth() >= depth; {
		t, err := s.Next()
		if err != nil {
			break
		}
		if t.Kind == Text {
			text.WriteString(t.Text)
		}
	}
	return text.String()
}

// Finish consumes the rest of the document and reports whether all of it was sound.
func (s *Scanner) Finish() error {
	for {
		if _, err := s.Next(); err != nil {
			return s.Err()
		}
	}
}

// Node is a token with, if it is a start tag, everything up to its end tag.
type Node struct {
	Token
	Children []*Node
}

// Tree returns the node of the token just read. Of a start tag, it consumes the rest of the element.
func (s *Scanner) Tree(first Token) (*Node, error) {
	node := &Node{Token: first}
	if first.Kind != Start {
		return node, nil
	}
	for {
		t, err := s.Next()
		if err != nil {
			return nil, err
		}
		if t.Kind == End {
			return node, nil
		}
		child, err := s.Tree(t)
		if err != nil {
			return nil, err
		}
		node.Children = append(node.Children, child)
	}
}

// Elements yields the children of n that are elements: all of them, or those with the given local names.
func (n *Node) Elements(names ...string) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, child := range n.Children {
			if child.Kind == Start && (len(names) == 0 || slices.Contains(names, child.Name.Local)) && !yield(child) {
				return
			}
		}
	}
}

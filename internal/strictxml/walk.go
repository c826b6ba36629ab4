package strictxml

import (
	"errors"
	"io"
	"iter"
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

// Leave consumes tokens until only depth elements are open.
func (s *Scanner) Leave(depth int) error {
	for s.Depth() > depth {
		if _, err := s.Next(); err != nil {
			return err
		}
	}
	return nil
}

// Finish consumes the rest of the document and reports whether all of it was sound.
func (s *Scanner) Finish() error {
	for {
		if _, err := s.Next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Node is a token with, if it is a start tag, everything up to its end tag.
type Node struct {
	Token
	Children []*Node
}

// Tree consumes the rest of the element that start opened.
func (s *Scanner) Tree(start Token) (*Node, error) {
	node := &Node{Token: start}
	for {
		t, err := s.Next()
		switch {
		case err != nil:
			return nil, err
		case t.Kind == End:
			return node, nil
		case t.Kind == Start:
			child, err := s.Tree(t)
			if err != nil {
				return nil, err
			}
			node.Children = append(node.Children, child)
		default:
			node.Children = append(node.Children, &Node{Token: t})
		}
	}
}

// Elements yields the children of n that are elements.
func (n *Node) Elements() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, child := range n.Children {
			if child.Kind == Start && !yield(child) {
				return
			}
		}
	}
}

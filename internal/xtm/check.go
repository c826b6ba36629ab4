package xtm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/internal/strictxml"
)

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

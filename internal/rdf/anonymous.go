package rdf

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/sdgate/sdgate/internal/spool"
)

// anonymousPrefix starts the name of a group of blank nodes that no resource reaches. A hash of what
// the group says follows, so the name changes with the group, and with nothing else.
const anonymousPrefix = "urn:sdgate:anonymous:"

// IsAnonymous reports whether a resource is such a group.
func IsAnonymous(resource string) bool { return strings.HasPrefix(resource, anonymousPrefix) }

// nameAnonymous spools a description for each connected group of unreached blank nodes.
func (g *Graph) nameAnonymous(ctx context.Context) error {
	reached, err := g.reachedBlanks(ctx)
	if err != nil {
		return err
	}
	groups, err := g.unreachedGroups(reached)
	if err != nil {
		return err
	}
	repeats := map[[sha256.Size]byte]int{}
	for _, labels := range groups {
		d, err := g.describe(nil, labels)
		if err != nil {
			return err
		}
		digest := Digest(d.Statements)
		if d.Statements == nil {
			digest = sha256.Sum256([]byte(labels[0]))
		}
		// Two groups that say the same are still two.
		repeats[digest]++
		sum := sha256.Sum256(fmt.Appendf(nil, "%x %d", digest, repeats[digest]))
		name := fmt.Sprintf("%s%x", anonymousPrefix, sum[:16])

		value := spool.AppendField(nil, name)
		for _, label := range labels {
			value = spool.AppendField(value, label)
		}
		if err := g.anonymous.Add(spool.KeyOf(name), value); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// reachedBlanks says of each blank subject whether a resource leads to it.
func (g *Graph) reachedBlanks(ctx context.Context) ([]bool, error) {
	reached := make([]bool, g.blank.Keys())
	for start, err := range g.links.All(0) {
		if err != nil {
			return nil, err
		}
		for queue := []string{firstField(start.Values)}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
			group, err := g.blank.Get(spool.KeyOf(queue[0]), g.limit)
			if err != nil {
				return nil, err
			} else if group == nil || reached[group.Ordinal] {
				continue
			}
			reached[group.Ordinal] = true
			for s := range readSpooled(group.Values) {
				if s.Object.Kind == Blank {
					queue = append(queue, s.Object.Value)
				}
			}
		}
	}
	return reached, ctx.Err()
}

func firstField(value []byte) string {
	fields := spool.Fields(value)
	return fields.Next()
}

// unreachedGroups returns the subjects of each group. Only their labels are held in memory.
func (g *Graph) unreachedGroups(reached []bool) (groups [][]string, err error) {
	var subjects []string
	neighbours, isSubject := map[string][]string{}, map[string]bool{}
	for group, err := range g.blank.All(g.limit) {
		if err != nil {
			return nil, err
		} else if reached[group.Ordinal] {
			continue
		}
		for s := range readSpooled(group.Values) {
			from, to := strings.Clone(s.Subject.Value), strings.Clone(blankLabel(s.Object))
			if !isSubject[from] {
				isSubject[from], subjects = true, append(subjects, from)
			}
			if to != "" {
				neighbours[from], neighbours[to] = append(neighbours[from], to), append(neighbours[to], from)
			}
		}
	}

	seen := map[string]bool{}
	for _, first := range subjects {
		var group []string
		for queue := []string{first}; len(queue) > 0; queue = queue[1:] {
			if label := queue[0]; !seen[label] {
				seen[label], queue = true, append(queue, neighbours[label]...)
				if isSubject[label] {
					group = append(group, label)
				}
			}
		}
		if group != nil {
			groups = append(groups, group)
		}
	}
	return groups, nil
}

func (g *Graph) describeAnonymous(group *spool.Group) (Description, error) {
	fields := spool.Fields(group.Values)
	name, labels := fields.Next(), []string(nil)
	for fields != "" {
		labels = append(labels, fields.Next())
	}
	d, err := g.describe(nil, labels)
	d.Resource = name
	return d, err
}

// AnonymousDescriptions yields one for each group of blank nodes that no resource reaches.
func (g *Graph) AnonymousDescriptions(yield func(Description, error) bool) {
	for group, err := range g.anonymous.All(0) {
		var d Description
		if err == nil {
			d, err = g.describeAnonymous(group)
		}
		if !yield(d, err) {
			return
		}
	}
}

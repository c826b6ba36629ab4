package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/export"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sparql"
)

// graphCopy is a store's graph, on disk.
type graphCopy struct {
	*rdf.Graph
	dir string
}

func (g *graphCopy) Clear() {
	if g.Graph != nil {
		g.Close()
	}
	g.Graph = rdf.NewGraph(g.dir, maxSubject)
}

// ReadStore takes a graph of a triple store as the copy.
func (c *Comparison) ReadStore(ctx context.Context, endpoint sparql.Endpoint, graph string) error {
	g := &graphCopy{dir: c.dir}
	g.Clear()
	defer func() { g.Close() }()
	endpoint.Progress = func(read, total int) { c.progress(Progress{"reading the store's statements", read, total}) }
	mayLack, err := endpoint.Read(ctx, graph, g)
	if err != nil {
		return err
	} else if mayLack {
		c.caveat = "the store gave fewer statements than it counted"
	}
	if err := g.Sort(ctx); err != nil {
		return err
	}
	torn, err := tornGroups(ctx, g.Graph, &endpoint, graph)
	if err != nil {
		return err
	}
	done := 0
	for d, err := range g.Descriptions() {
		if err != nil {
			return err
		}
		done++
		c.progress(Progress{"reading the store's resources", done, g.Resources()})
		id := fragment.Identifier{Kind: fragment.Resource, IRI: d.Resource}
		like := account{side: held, resource: id}
		if torn[d.Resource] {
			like.timing = underWay
		}
		if d.Statements == nil {
			err = c.addUnreadable(id, "the store has too much of it")
		} else {
			err = c.add(accountsOf(like, d.Statements)...)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// tornGroups returns the groups of blank nodes that only seemed to have nothing leading to them,
// because they were read in the middle of a change.
func tornGroups(ctx context.Context, g *rdf.Graph, endpoint *sparql.Endpoint, graph string) (map[string]bool, error) {
	groupOf := map[string]string{}
	for d, err := range g.AnonymousDescriptions {
		if err != nil {
			return nil, err
		}
		isObject := map[rdf.Term]bool{}
		for _, s := range d.Statements {
			isObject[s.Object] = true
		}
		for _, s := range d.Statements {
			if !isObject[s.Subject] && sparql.HasLastingLabel(s.Subject) {
				groupOf[strings.Clone(s.Subject.Value)] = strings.Clone(d.Resource)
			}
		}
	}
	unreached, err := endpoint.Unreached(ctx, graph, slices.Collect(maps.Keys(groupOf)))
	torn := map[string]bool{}
	for label, group := range groupOf {
		if !unreached[label] {
			torn[group] = true
		}
	}
	return torn, err
}

// ReadExport takes a subscriber's export as the copy.
func (c *Comparison) ReadExport(ctx context.Context, d *export.Document) error {
	if unread := d.Unread(); unread != "" {
		return errors.New(unread)
	} else if d.Unknown > 0 {
		return fmt.Errorf("%d rows of the export name no resource, such as %s", d.Unknown, d.Faults[0])
	}
	done := 0
	for part, err := range d.Parts() {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		done++
		c.progress(Progress{"reading the export's resources", done, d.Resources})
		if err := c.addPart(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

func (c *Comparison) addPart(ctx context.Context, part sdshare.Part) error {
	switch {
	case part.Problem != nil:
		for _, id := range part.Identifiers {
			if err := c.addUnreadable(id, fmt.Sprintf("the export cannot give it: %.300s", part.Problem)); err != nil {
				return err
			}
		}
		return nil
	case sdshare.SyntaxOf(part.Fragment.MediaType) == sdshare.XTM:
		return c.addHeldTopic(ctx, part.Fragment)
	}
	statements, err := sdshare.Statements(part.Fragment)
	if err != nil {
		return err
	}
	return c.add(accountsOf(account{side: held, resource: part.Identifiers[0]}, statements)...)
}

func (c *Comparison) addUnreadable(id fragment.Identifier, why string) error {
	return c.add(&account{side: held, subject: id, resource: id, caveat: why})
}

package rdf

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/sdgate/sdgate/internal/spool"
)

// Graph holds statements on disk, and gives them back by resource however they were scattered.
// Add them all, then call Sort. Close it after use.
type Graph struct {
	named, blank *spool.Spool // by subject
	links        *spool.Spool // the blank nodes that resources point to
	anonymous    *spool.Spool // the groups of those that no resource reaches, by name
	limit        int

	subject Term   // of the latest statements, which mostly come in runs
	run     []byte // those not yet spooled

	described []Statement // room to gather a description in
}

// Description is what a graph says about one resource: its statements and, recursively,
// those of the blank nodes that they reach.
type Description struct {
	Resource   string
	Statements []Statement // nil if they are over the graph's limit
}

// NewGraph returns a graph with its files in dir, whose descriptions take up to about limit bytes.
func NewGraph(dir string, limit int) *Graph {
	return &Graph{named: spool.New(dir), blank: spool.New(dir), links: spool.New(dir), anonymous: spool.New(dir), limit: limit}
}

// Add adds a statement.
func (g *Graph) Add(s Statement) error {
	if s.Subject != g.subject || len(g.run) > 64<<10 {
		if err := g.flush(); err != nil {
			return err
		}
		// A statement with no predicate gives the subject of those that follow.
		g.subject, g.run = s.Subject, appendSpooled(g.run, "", s.Subject)
	}
	g.run = appendSpooled(g.run, s.Predicate, s.Object)
	if s.Subject.Kind == IRI && s.Object.Kind == Blank {
		return g.links.Add(spool.KeyOf(s.Object.Value), spool.AppendField(nil, s.Object.Value))
	}
	return nil
}

func appendSpooled(dst []byte, predicate string, t Term) []byte {
	for _, field := range [...]string{predicate, string(rune(t.Kind)), t.Value, t.Datatype, t.Language} {
		dst = spool.AppendField(dst, field)
	}
	return dst
}

func readSpooled(values []byte) iter.Seq[Statement] {
	return func(yield func(Statement) bool) {
		var subject Term
		for f := spool.Fields(values); f != ""; {
			predicate, term := f.Next(), Term{Kind(f.Next()[0]), f.Next(), f.Next(), f.Next()}
			if predicate == "" {
				subject = term
			} else if !yield(Statement{subject, predicate, term}) {
				return
			}
		}
	}
}

func (g *Graph) flush() error {
	to, run := g.named, g.run
	g.run = g.run[:0]
	if len(run) == 0 {
		return nil
	}
	if g.subject.Kind == Blank {
		to = g.blank
	}
	return to.Add(spool.KeyOf(g.subject.Value), run)
}

// Sort ends the adding.
func (g *Graph) Sort(ctx context.Context) error {
	if err := cmp.Or(g.flush(), g.named.Sort(ctx), g.blank.Sort(ctx), g.links.Sort(ctx)); err != nil {
		return err
	}
	return cmp.Or(g.nameAnonymous(ctx), g.anonymous.Sort(ctx))
}

// Close frees the disk space.
func (g *Graph) Close() {
	g.named.Close()
	g.blank.Close()
	g.links.Close()
	g.anonymous.Close()
}

// Resources returns the number of IRIs that are the subject of a statement, and of anonymous groups.
func (g *Graph) Resources() int { return g.named.Keys() + g.anonymous.Keys() }

// Describes reports whether the graph has a description of a resource.
func (g *Graph) Describes(resource string) (bool, error) {
	group, err := g.named.Get(spool.KeyOf(resource), 0)
	if group == nil && err == nil && IsAnonymous(resource) {
		group, err = g.anonymous.Get(spool.KeyOf(resource), 0)
	}
	return group != nil, err
}

// Description returns that of an IRI, which has no statements if the graph has none.
func (g *Graph) Description(resource string) (Description, error) {
	group, err := g.named.Get(spool.KeyOf(resource), g.limit)
	if group == nil || err != nil {
		return Description{Resource: resource}, err
	}
	return g.describe(group, nil)
}

// Descriptions yields one for each resource.
func (g *Graph) Descriptions() iter.Seq2[Description, error] {
	return func(yield func(Description, error) bool) {
		for group, err := range g.named.All(g.limit) {
			var d Description
			if err == nil {
				d, err = g.describe(group, nil)
			}
			if !yield(d, err) {
				return
			}
		}
		g.AnonymousDescriptions(yield)
	}
}

// describe starts from a resource's own statements, or else from some blank nodes.
func (g *Graph) describe(group *spool.Group, blanks []string) (d Description, err error) {
	visited, size := map[string]bool{}, 0
	statements := g.described[:0]
	for group != nil || len(blanks) > 0 {
		if group == nil {
			if !visited[blanks[0]] {
				group, err = g.blank.Get(spool.KeyOf(blanks[0]), g.limit)
			}
			if err != nil {
				return d, err
			}
			visited[blanks[0]], blanks = true, blanks[1:]
			continue
		}
		size += len(group.Values)
		for s := range readSpooled(group.Values) {
			d.Resource = cmp.Or(d.Resource, s.Subject.Value)
			if group.Cut || size > g.limit {
				return Description{Resource: d.Resource}, nil
			}
			statements = append(statements, s)
			if s.Object.Kind == Blank {
				blanks = append(blanks, s.Object.Value)
			}
		}
		group = nil
	}
	d.Statements, g.described = distinct(statements), statements
	return d, nil
}

// distinct returns a copy without repeats. A few statements are compared sooner than hashed.
func distinct(statements []Statement) (kept []Statement) {
	const few = 24
	kept = slices.Grow(kept, len(statements))
	stated := map[Statement]bool{}
	for _, s := range statements {
		if len(statements) > few && !stated[s] {
			stated[s], kept = true, append(kept, s)
		} else if len(statements) <= few && !slices.Contains(kept, s) {
			kept = append(kept, s)
		}
	}
	return kept
}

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
	limit        int

	subject Term   // of the latest statements, which mostly come in runs
	run     []byte // those not yet spooled

	reached   []bool      // for each blank subject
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
	return &Graph{named: spool.New(dir), blank: spool.New(dir), limit: limit}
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
	err := cmp.Or(g.flush(), g.named.Sort(ctx), g.blank.Sort(ctx))
	g.reached = make([]bool, g.blank.Keys())
	return err
}

// Close frees the disk space.
func (g *Graph) Close() {
	g.named.Close()
	g.blank.Close()
}

// Resources returns the number of IRIs that are the subject of a statement.
func (g *Graph) Resources() int { return g.named.Keys() }

// Describes reports whether an IRI is the subject of a statement.
func (g *Graph) Describes(resource string) (bool, error) {
	group, err := g.named.Get(spool.KeyOf(resource), 0)
	return group != nil, err
}

// Descriptions yields one for each resource.
func (g *Graph) Descriptions() iter.Seq2[Description, error] {
	return func(yield func(Description, error) bool) {
		for group, err := range g.named.All(g.limit) {
			var d Description
			if err == nil {
				d, err = g.describe(group)
			}
			if !yield(d, err) {
				return
			}
		}
	}
}

func (g *Graph) describe(own *spool.Group) (d Description, err error) {
	stated, visited, size := map[Statement]bool{}, map[string]bool{}, len(own.Values)
	statements := g.described[:0]
	for queue := []*spool.Group{own}; len(queue) > 0; queue = queue[1:] {
		for s := range readSpooled(queue[0].Values) {
			d.Resource = cmp.Or(d.Resource, s.Subject.Value)
			if queue[0].Cut || size > g.limit {
				return Description{Resource: d.Resource}, nil
			}
			if !stated[s] {
				stated[s], statements = true, append(statements, s)
			}
			if s.Object.Kind != Blank || visited[s.Object.Value] {
				continue
			}
			visited[s.Object.Value] = true
			reached, err := g.blank.Get(spool.KeyOf(s.Object.Value), g.limit)
			if err != nil {
				return d, err
			}
			if reached != nil {
				g.reached[reached.Ordinal] = true
				queue, size = append(queue, reached), size+len(reached.Values)
			}
		}
	}
	d.Statements, g.described = slices.Clone(statements), statements
	return d, nil
}

// Unreached counts the statements that are in no description, once all have been yielded,
// and returns one of them.
func (g *Graph) Unreached() (n int, example Statement, err error) {
	for group, err := range g.blank.All(g.limit) {
		if err != nil {
			return 0, example, err
		}
		if !g.reached[group.Ordinal] {
			for example = range readSpooled(group.Values) {
				n++
			}
		}
	}
	return n, example, nil
}

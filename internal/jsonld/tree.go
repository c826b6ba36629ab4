package jsonld

import (
	"cmp"
	"fmt"

	"github.com/sdgate/sdgate/internal/rdf"
)

// maxDepth is how deep nodes are nested. Some JSON readers stop at 64 levels, and a node may take two.
const maxDepth = 24

// tree nests the nodes of a graph, in the expanded form of JSON-LD. Each is written where it is
// first referred to.
type tree struct {
	context    *Context
	prefix     string
	statements []rdf.Statement

	unwritten  map[rdf.Term][]rdf.Statement // by subject
	references map[rdf.Term]int             // to each blank node
	notList    map[rdf.Term]bool            // cells from which no list leads to its end
	tooDeep    []rdf.Term
	err        error // the first
}

func newTree(c *Context, statements []rdf.Statement, prefix string) *tree {
	t := &tree{context: c, prefix: prefix, statements: statements, unwritten: rdf.BySubject(statements), references: map[rdf.Term]int{}, notList: map[rdf.Term]bool{}}
	for _, s := range statements {
		if s.Object.Kind == rdf.Blank {
			t.references[s.Object]++
		}
	}
	return t
}

// nodes returns the resource, and after it whatever could not be nested in it.
func (t *tree) nodes(resource string) array {
	var nodes array
	add := func(subject rdf.Term) {
		for t.tooDeep = append(t.tooDeep, subject); len(t.tooDeep) > 0; t.tooDeep = t.tooDeep[1:] {
			if nodes == nil || t.unwritten[t.tooDeep[0]] != nil {
				nodes = append(nodes, t.node(t.tooDeep[0], 0))
			}
		}
	}
	add(rdf.Term{Kind: rdf.IRI, Value: resource})
	for _, s := range t.statements {
		if t.references[s.Subject] == 0 {
			add(s.Subject)
		}
	}
	for _, s := range t.statements { // only cycles are left
		t.references[s.Subject]++
		add(s.Subject)
	}
	return nodes
}

func (t *tree) node(subject rdf.Term, depth int) object {
	node, statements := object{}, t.unwritten[subject]
	if statements != nil && depth > maxDepth {
		t.tooDeep, statements = append(t.tooDeep, subject), nil
		t.references[subject]++ // so it has a label in both places
	} else {
		delete(t.unwritten, subject)
	}
	if subject.Kind == rdf.IRI {
		node["@id"] = t.id(subject.Value)
	} else if t.references[subject] > 1 {
		node["@id"] = "_:" + t.prefix + subject.Value
	}

	listed := "" // the property that has a list; a context may leave room for only one
	for _, s := range statements {
		key := t.term(s.Predicate)
		var item value
		if s.Predicate == rdf.Type && s.Object.Kind == rdf.IRI {
			key, item = "@type", t.term(s.Object.Value)
		} else if s.Predicate != listed && t.isList(s.Object) {
			listed, item = s.Predicate, t.list(s.Object, depth+1)
		} else {
			item = t.value(s.Object, depth+1)
		}
		items, _ := node[key].(array) // nil at first
		node[key] = append(items, item)
	}
	return node
}

func (t *tree) value(term rdf.Term, depth int) object {
	switch n, isNative := nativeOf(term); {
	case term.Kind != rdf.Literal:
		return t.node(term, depth)
	case isNative:
		return object{"@value": n, "@type": term.Datatype}
	case term.Datatype != "":
		return object{"@value": term.Value, "@type": t.term(term.Datatype)}
	case term.Language != "":
		return object{"@value": term.Value, "@language": term.Language}
	}
	return object{"@value": term.Value}
}

// isList reports whether a node starts a list whose cells say nothing else, and are not shared.
func (t *tree) isList(head rdf.Term) bool {
	var cells []rdf.Term
	for cell := head; cell != rdf.EmptyList; cell = t.unwritten[cell][1].Object {
		s := t.unwritten[cell]
		if t.references[cell] != 1 || cell.Kind != rdf.Blank || t.notList[cell] || len(s) != 2 || s[0].Predicate != rdf.First || s[1].Predicate != rdf.Rest {
			for _, cell := range cells {
				t.notList[cell] = true
			}
			return false
		}
		cells = append(cells, cell)
	}
	return true
}

func (t *tree) list(head rdf.Term, depth int) object {
	items := array{}
	for cell := head; cell != rdf.EmptyList; {
		s := t.unwritten[cell]
		delete(t.unwritten, cell)
		items, cell = append(items, t.value(s[0].Object, depth+1)), s[1].Object
	}
	return object{"@list": items}
}

// id returns an IRI, and fails if the context would garble it.
func (t *tree) id(iri string) string {
	if !t.context.keeps(iri, false) || t.context.hasTermValues && !t.context.keeps(iri, true) {
		t.fail(iri)
	}
	return iri
}

// term returns a property, a class or a datatype. One whose short form is ambiguous stays in full.
func (t *tree) term(iri string) string {
	if t.context.keeps(iri, true) {
		return iri
	} else if t.context.expand(iri, true) != iri {
		t.fail(iri)
	}
	return inFull + iri
}

func (t *tree) fail(iri string) {
	t.err = cmp.Or(t.err, fmt.Errorf("with this context, %.200q would be read as another IRI", iri))
}

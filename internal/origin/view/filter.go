package view

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/xtm"
)

// filter decides what a view shows of one resource.
type filter struct {
	*Settings
	omitted func(property string) // is told of each statement that omit removes
}

// apply returns what may be seen of a live fragment, which is nil if it is not in the view. An error
// says why it cannot be filtered safely.
func (v filter) apply(f *fragment.Fragment) (*fragment.Fragment, error) {
	switch syntax := sdshare.SyntaxOf(f.MediaType); {
	case syntax == sdshare.XTM:
		return v.topic(f)
	case !slices.ContainsFunc(f.Identifiers, func(id fragment.Identifier) bool { return v.hasPrefix(id.IRI) }):
		return nil, nil
	case !syntax.IsRDF():
		return nil, fmt.Errorf("its fragment is %.100s, which is neither RDF nor a topic map", f.MediaType)
	case rdf.IsAnonymous(f.Identifiers[0].IRI):
		return v.anonymous(f)
	}
	return v.resource(f)
}

// passes reports whether a fragment may be seen just as it is.
func (v filter) passes(f *fragment.Fragment) bool {
	shown, _ := v.apply(f) // nil after an error
	return shown != nil && shown.Key() == f.Key() && bytes.Equal(shown.Body, f.Body)
}

func (v filter) hasPrefix(iri string) bool {
	return len(v.Prefixes) == 0 || slices.ContainsFunc(v.Prefixes, func(prefix string) bool { return strings.HasPrefix(iri, prefix) })
}

// byNameAlone returns those of some identifiers that the view selects, whatever else is said of them.
func (v filter) byNameAlone(ids []fragment.Identifier) []fragment.Identifier {
	if len(v.Types)+len(v.Properties) > 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id fragment.Identifier) bool { return !v.hasPrefix(id.IRI) })
}

func (v filter) isType(iri string) bool { return slices.Contains(v.Types, iri) }

// cuts reports whether some statements of a selected resource are hidden.
func (v filter) cuts() bool { return len(v.Properties)+len(v.Omit) > 0 }

func (v filter) shows(property string) bool {
	if slices.Contains(v.Omit, property) {
		v.omitted(property)
		return false
	}
	return len(v.Properties) == 0 || property == rdf.Type || slices.Contains(v.Properties, property)
}

// resource writes the fragment anew, so that no comment, prefix or label of the original is left.
// It keeps what the resource reaches by statements that are shown. A source may describe the
// neighbours too, and those must be selected in their own right.
func (v filter) resource(f *fragment.Fragment) (*fragment.Fragment, error) {
	statements, err := sdshare.Statements(f)
	if err != nil {
		return nil, err
	}
	about := rdf.BySubject(statements)
	isShown := func(node rdf.Term) bool {
		return about[node] != nil && (node.Kind == rdf.Blank || v.selects(node.Value, about[node]))
	}
	var reached []rdf.Term
	var ids []fragment.Identifier
	for _, id := range f.Identifiers {
		if node := (rdf.Term{Kind: rdf.IRI, Value: id.IRI}); isShown(node) {
			ids, reached = append(ids, id), append(reached, node)
		}
	}

	kept := make([]rdf.Statement, 0, len(statements))
	judged := map[rdf.Term]bool{}
	for i := 0; i < len(reached); i++ {
		node := reached[i]
		if judged[node] {
			continue
		}
		judged[node] = true
		if !isShown(node) {
			continue
		}
		for _, s := range about[node] {
			if !v.shows(s.Predicate) {
				continue
			}
			kept = append(kept, s)
			if s.Object.Kind != rdf.Literal {
				reached = append(reached, s.Object)
			}
		}
	}
	if len(kept) == 0 {
		return nil, nil
	}
	return sdshare.Describe(ids, kept, f.MediaType, f.Prefix)
}

func (v filter) selects(resource string, statements []rdf.Statement) bool {
	return v.hasPrefix(resource) && (len(v.Types) == 0 || slices.ContainsFunc(statements, func(s rdf.Statement) bool {
		return s.Predicate == rdf.Type && s.Object.Kind == rdf.IRI && v.isType(s.Object.Value)
	}))
}

// anonymous takes a group of blank nodes whole or not at all.
func (v filter) anonymous(f *fragment.Fragment) (*fragment.Fragment, error) {
	switch {
	case len(v.Types) > 0:
		return nil, nil
	case v.cuts():
		return nil, errors.New("it is a group of blank nodes, whose name is a hash of all that it says")
	}
	return whole(f), nil
}

// topic takes a topic map whole or not at all.
func (v filter) topic(f *fragment.Fragment) (*fragment.Fragment, error) {
	scanner, root, err := sdshare.OpenLogged(f)
	if err != nil {
		return nil, err
	}
	m, err := xtm.Read(scanner, root, f.Prefix)
	if err != nil {
		return nil, err
	}
	selected, others := false, false
	for _, t := range m.Described(f.Identifiers) {
		fits := slices.ContainsFunc(t.Identifiers, v.hasPrefix) && (len(v.Types) == 0 || slices.ContainsFunc(t.Types, v.isType))
		selected, others = selected || fits && t.IsOwn, others || !fits
	}
	switch {
	case !selected:
		return nil, nil
	case v.cuts():
		return nil, errors.New("it is a topic, and properties and omit apply only to RDF")
	case others:
		return nil, errors.New("its fragment also describes a topic that is not in the view")
	case len(v.Types)+len(v.Prefixes) > 0 && m.ReachesBeyond(f.Identifiers):
		return nil, errors.New("its fragment has a mergeMap, or an association in which it plays no role")
	}
	return whole(f), nil
}

func whole(f *fragment.Fragment) *fragment.Fragment {
	return &fragment.Fragment{Identifiers: f.Identifiers, MediaType: f.MediaType, Prefix: f.Prefix, Digest: f.Digest, Body: f.Body}
}

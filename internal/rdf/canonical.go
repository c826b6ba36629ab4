package rdf

import (
	"cmp"
	"slices"
	"strings"
)

// Canonical returns statements in one order, without repeats, and with one label for each blank
// node. Statements with the same Digest give the same result.
func Canonical(statements []Statement) []Statement {
	labels := canonicalLabels(statements)
	relabel := func(t Term) Term {
		if t.Kind == Blank {
			t.Value = labels[t.Value]
		}
		t.Language = strings.ToLower(t.Language)
		return t
	}
	sorted := make([]Statement, len(statements))
	for i, s := range statements {
		sorted[i] = Statement{relabel(s.Subject), s.Predicate, relabel(s.Object)}
	}
	slices.SortFunc(sorted, func(a, b Statement) int {
		if order := compareTerms(a.Subject, b.Subject); order != 0 {
			return order
		}
		return cmp.Or(strings.Compare(a.Predicate, b.Predicate), compareTerms(a.Object, b.Object))
	})
	return slices.Compact(sorted)
}

func compareTerms(a, b Term) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Value, b.Value), strings.Compare(a.Datatype, b.Datatype), strings.Compare(a.Language, b.Language))
}

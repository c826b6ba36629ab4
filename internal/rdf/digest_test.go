package rdf

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// randomGraph returns a resource whose blank nodes nest, are shared and form cycles.
func randomGraph(r *rand.Rand) (graph []Statement) {
	nodes := []Term{named("urn:root")}
	predicate := func() string { return fmt.Sprint("urn:p", r.IntN(2)) }
	pick := func() Term { return nodes[r.IntN(len(nodes))] }
	for i := range 1 + r.IntN(12) {
		node := labelled(strconv.Itoa(i))
		graph = append(graph, Statement{pick(), predicate(), node})
		nodes = append(nodes, node)
	}
	for range r.IntN(4) {
		graph = append(graph, Statement{pick(), predicate(), pick()}, Statement{pick(), predicate(), literal(strconv.Itoa(r.IntN(2)), "", "en")})
	}
	return graph
}

func TestDigestIgnoresOrderRepeatsAndLabels(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		graph := randomGraph(r)
		other, labels := append(slices.Clone(graph), graph[r.IntN(len(graph))]), r.Perm(12)
		for i := range other {
			for _, term := range []*Term{&other[i].Subject, &other[i].Object} {
				if term.Kind == Blank {
					n, _ := strconv.Atoi(term.Value[1:])
					*term = labelled(strconv.Itoa(labels[n]))
				} else if term.Language != "" && r.IntN(2) == 0 {
					term.Language = "EN"
				}
			}
		}
		r.Shuffle(len(other), func(i, j int) { other[i], other[j] = other[j], other[i] })
		wantSameGraph(t, other, graph)
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestDigestTellsGraphsApart(t *testing.T) {
	seen := map[[32]byte]string{}
	for _, graph := range []string{
		"", `:a :p "b".`, `:a :p "B".`, `:a :p "b"@en.`, `:a :p "ben".`, `:a :p "b"^^:t.`, `:a :p "urn:b".`, ":a :p :b.", ":b :p :a.", ":a :q :b.",
		":a :p [].", ":a :p [], [].", ":a :p _:x; :q _:x.", ":a :p _:x; :q _:y.", "_:x :p _:x.", "_:x :p _:y.", ":a :p (1 2).", ":a :p (2 1).",
		":a :p [:x 1; :y 1], [:x 2; :y 2].", ":a :p [:x 1; :y 2], [:x 2; :y 1].",
		"_:a :p _:b. _:b :p _:a. _:c :p _:d. _:d :p _:c.", "_:a :p _:b. _:b :p _:c. _:c :p _:d. _:d :p _:a.",
	} {
		digest := Digest(mustParse(t, inTurtle, "", "@prefix : <urn:> . "+graph))
		if other, same := seen[digest]; same {
			t.Errorf("%q and %q have one digest", graph, other)
		}
		seen[digest] = graph
	}
}

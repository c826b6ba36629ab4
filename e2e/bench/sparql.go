package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/sdgate/sdgate/e2e/triplestore"
	"github.com/sdgate/sdgate/internal/sparql"
)

const (
	graph       = "urn:bench:graph"
	perResource = 20 // statements
)

// customer has a blank node, a part, and a statement about another subject.
func customer(n, version int) sparql.Entry {
	resource := fmt.Sprint("http://example.org/customer/", n)
	text := fmt.Appendf(nil, "<%s> <urn:address> _:a .\n_:a <urn:street> \"%d of %d\" .\n<%[1]s#bank> <urn:iban> \"%[2]d of %[3]d\" .\n"+
		"<%[1]s/note> <urn:text> \"%[2]d of %[3]d\" .\n<%[1]s> <urn:type> <urn:Customer> .\n", resource, version, n)
	for p := range perResource - 5 {
		text = fmt.Appendf(text, "<%s> <urn:p%d> \"%d of %d\" .\n", resource, p, version, n)
	}
	return sparql.Entry{Resources: []string{resource}, Statements: text}
}

// sendBatch gives a store the update that the gateway would, and returns how long the store took.
func sendBatch(t *trial, s *triplestore.Store, numbers []int, version int) (time.Duration, error) {
	var entries []sparql.Entry
	for _, n := range numbers {
		entries = append(entries, customer(n, version))
	}
	update, err := sparql.Update(graph, entries, func(string) (bool, error) { return false, nil })
	if err != nil {
		return 0, err
	}
	start := time.Now()
	err = s.Update(t.ctx, string(update))
	return time.Since(start), err
}

// timeBatches adds resources up to a number, and returns the median time to replace 100 of them.
func timeBatches(t *trial, s *triplestore.Store, from, resources int) (time.Duration, error) {
	random := rand.New(rand.NewPCG(1, 1))
	for numbers := range slices.Chunk(slices.DeleteFunc(random.Perm(resources), func(n int) bool { return n < from }), 500) {
		if _, err := sendBatch(t, s, numbers, 0); err != nil {
			return 0, err
		}
	}
	var times []time.Duration
	for version := range 15 {
		took, err := sendBatch(t, s, random.Perm(resources)[:min(100, resources)], version+1)
		if err != nil {
			return 0, err
		}
		times = append(times, took)
	}
	rows, err := s.Select(t.ctx, "SELECT (COUNT(*) AS ?n) { GRAPH <"+graph+"> { ?s ?p ?o } }")
	if err == nil && rows[0]["n"].Value != strconv.Itoa(resources*perResource) {
		err = fmt.Errorf("the store has %s statements, want %d", rows[0]["n"].Value, resources*perResource)
	}
	slices.Sort(times)
	return times[len(times)/2], err
}

func batchCost(kind triplestore.Kind) func(*trial) ([]figure, error) {
	return func(t *trial) ([]figure, error) {
		dir, err := t.folder()
		if err != nil {
			return nil, err
		}
		s, stop, err := kind.Start(t.ctx, dir)
		if err != nil {
			return nil, err
		}
		t.atEnd(stop)
		few, many := 10_000/perResource, max(t.scaled(1_000_000), 20_000)/perResource
		small, err := timeBatches(t, s, 0, few)
		if err != nil {
			return nil, err
		}
		large, err := timeBatches(t, s, few, many)
		return []figure{{
			fmt.Sprintf("%s replacing 100 resources beside %d statements", kind.Name, many*perResource), fmt.Sprint("beside ", few*perResource),
			large.Seconds() / small.Seconds(), target{atMost, 3, "×"},
			fmt.Sprintf("%d ms against %d ms, each the median of 15 batches", large.Milliseconds(), small.Milliseconds()),
		}}, err
	}
}

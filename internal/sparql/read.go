package sparql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/retry"
)

const (
	// maxPage bounds what is remembered of one page.
	maxPage = 200_000
	// Virtuoso writes a double in six digits, unless it is asked for its text.
	columns = `?s ?p ?o (IF(isNumeric(?o), STR(?o), "") AS ?text)`
)

// Copy takes the statements of a graph.
type Copy interface {
	Add(rdf.Statement) error
	// Clear forgets those so far.
	Clear()
}

// Read copies a whole graph, or fails. Statements may come twice. If mayLack is set, fewer came than
// the store has counted, which only changes that were made meanwhile can excuse.
func (e *Endpoint) Read(ctx context.Context, graph string, to Copy) (mayLack bool, err error) {
	r := &reading{Endpoint: e, pattern: "GRAPH " + term(graph) + " { ?s ?p ?o }", to: to}
	r.counting = "SELECT (COUNT(*) AS ?count) { " + r.pattern + " }"

	var rows int
	var whole bool
	err = untilWritten(ctx, func() (err error) {
		rows, whole, err = r.atOnce(ctx)
		if !whole {
			to.Clear()
		}
		return err
	})
	if err != nil || whole {
		return false, err
	}
	return r.inPages(ctx, min(rows, maxPage))
}

// untilWritten repeats a query a few times if it must: Virtuoso can give a statement that is being
// written without its object.
func untilWritten(ctx context.Context, query func() error) error {
	const maxTries = 6
	backoff := retry.Backoff{First: 40 * time.Millisecond, Last: time.Second}
	for tries := 1; ; tries++ {
		if err := query(); !errors.Is(err, errNoObject) || tries == maxTries {
			return err
		}
		if err := retry.Sleep(ctx, backoff.After(tries)); err != nil {
			return err
		}
	}
}

type reading struct {
	*Endpoint
	pattern, counting string
	to                Copy
}

// atOnce asks one query, which has the count of the same moment, and labels that hold for all of its blank nodes.
func (r *reading) atOnce(ctx context.Context) (rows int, whole bool, err error) {
	count := -1
	capped, err := r.query(ctx, "SELECT ?count "+columns+" { { "+r.counting+" } UNION { "+r.pattern+" } }", func(row row) (err error) {
		if row.Count != nil {
			count, err = strconv.Atoi(row.Count.Value)
			return err
		}
		rows++
		r.Progress(rows, max(count, 0))
		return r.add(row)
	})
	return rows, err == nil && !capped && count >= 0 && rows >= count, err
}

// add leaves out the notes of an update that is under way, or that failed.
func (r *reading) add(row row) error {
	s, err := row.statement()
	if err != nil || strings.HasPrefix(s.Predicate, namespace) {
		return err
	}
	return r.to.Add(s)
}

func (r *reading) count(ctx context.Context) (count int, err error) {
	count = -1
	_, err = r.query(ctx, r.counting, func(row row) (err error) {
		if row.Count != nil {
			count, err = strconv.Atoi(row.Count.Value)
		}
		return err
	})
	if count < 0 && err == nil {
		err = errors.New("the store does not say how many statements the graph has")
	}
	return count, err
}

// inPages is for a store that cuts results short. Sorting would cost it the whole graph for each
// page, so the pages go by its own order, and overlap to show that nothing lies between them.
func (r *reading) inPages(ctx context.Context, size int) (mayLack bool, err error) {
	cut := fmt.Errorf("the store cuts a result short after %d rows", size)
	total, err := r.count(ctx)
	least, distinct := total, 0
	var last map[rdf.Statement]bool
	for offset := 0; err == nil; {
		var page map[rdf.Statement]bool
		var rows, fresh int
		err = untilWritten(ctx, func() (err error) {
			page, rows, fresh, err = r.page(ctx, offset, size, last)
			return err
		})
		if err != nil {
			break
		}
		distinct, last = distinct+fresh, page
		r.Progress(min(distinct, total), total)
		if rows < size || offset+rows >= total {
			total, err = r.count(ctx)
			least = min(least, total)
		}
		overlap := max(rows/5, min(rows/2, 10))
		switch {
		case err != nil:
		case offset+rows >= total:
			return distinct < least, nil
		case rows < 2 || fresh == 0:
			err = errors.New("it gives no further page")
		}
		offset += rows - overlap
	}
	return false, fmt.Errorf("%w, and %w", cut, err)
}

// page returns a page's statements, its number of rows, and how many of those the last one did not have.
func (r *reading) page(ctx context.Context, offset, size int, last map[rdf.Statement]bool) (page map[rdf.Statement]bool, rows, fresh int, err error) {
	const looked = 10
	page = map[rdf.Statement]bool{}
	known := 0
	_, err = r.query(ctx, fmt.Sprintf("SELECT %s { %s } LIMIT %d OFFSET %d", columns, r.pattern, size, offset), func(row row) error {
		s, err := row.statement()
		for _, t := range []rdf.Term{s.Subject, s.Object} {
			if t.Kind == rdf.Blank && !HasLastingLabel(t) {
				return errors.New("its blank nodes may have other labels on each page; raise its limit")
			}
		}
		rows, page[s] = rows+1, true
		if !last[s] {
			fresh++
		} else if rows <= looked {
			known++
		}
		return cmp.Or(err, r.add(row))
	})
	if err == nil && last != nil && 2*known < min(rows, looked, len(last)/2) {
		err = errors.New("its pages do not join up, since their order or too much of the graph has changed; try again, or raise its limit")
	}
	return page, rows, fresh, err
}

// HasLastingLabel reports whether a blank node is known by the same label in every query, as Virtuoso's are.
func HasLastingLabel(t rdf.Term) bool { return lastingLabel.MatchString(t.Value) }

var lastingLabel = regexp.MustCompile(`^nodeID://\w+$`)

// Unreached returns those of some such nodes that have a statement, and that nothing leads to.
func (e *Endpoint) Unreached(ctx context.Context, graph string, labels []string) (map[string]bool, error) {
	found, in := map[string]bool{}, "GRAPH "+term(graph)
	for len(labels) > 0 {
		some := labels[:min(len(labels), 200)]
		values := "<" + strings.Join(some, "> <") + "> " + term(namespace) // Virtuoso finds no such node that is listed alone
		capped, err := e.query(ctx, "SELECT DISTINCT ?s { VALUES ?s { "+values+" } "+in+" { ?s ?p ?o } FILTER NOT EXISTS { "+in+" { ?from ?link ?s } } }", func(r row) error {
			if r.S != nil {
				found[r.S.Value] = true
			}
			return nil
		})
		if err != nil {
			return nil, err
		} else if capped {
			return nil, errors.New("the store cuts even a short result off; raise its limit")
		}
		labels = labels[len(some):]
	}
	return found, nil
}

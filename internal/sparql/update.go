package sparql

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The anchors graph has these lasting statements, for a resource R:
//
//	R k:holds NODE     a blank node that goes with R
//	R k:has PART       an IRI such as R#bank, all of whose statements go with R
//	R k:has CLAIM      a statement about R or a part of it, from some other resource's fragment
//	CLAIM k:by R       R's fragment makes that statement, which goes when the last such R does
//	CLAIM k:hash, k:subject, k:predicate and k:object
//
// A request also keeps notes there, under a name of its own, and removes them at its end. These
// rules make it work on real stores:
//
//   - Each operation is one flat join, outward from the notes or from a list of values. With nested
//     OPTIONALs or paths, some store or other reads the whole graph.
//   - Each writes to one graph, since Virtuoso can do no more.
//   - A tie is written before its data and removed after it, since Virtuoso keeps the earlier
//     operations of a request that fails. So a batch can be sent again from any point.
//   - No variable takes an IRI or a text that is new in this request, unless its own operation lists
//     it. Oxigraph 0.5.6 cannot read those back from its disk.
const (
	namespace   = "urn:sdgate:anchors#"
	claimPrefix = "claim-"

	// maxInline is the longest text that Oxigraph reads back all the same.
	maxInline = 15

	// maxRows keeps an operation well under the 5,000 statements that Virtuoso can parse.
	maxRows = 1000
	// untiedDepth is how deep blank nodes go that were stored with no tie, as the first release did.
	untiedDepth = 8
	// abandoned is the age at which another request's notes are taken to be left from a failure.
	abandoned = 24 * time.Hour
)

// GraphOf returns the graph that a collection goes to, unless another is named.
func GraphOf(collection string) string { return "urn:sdgate:collection:" + collection }

// AnchorsOf returns the name of the graph that keeps track of another.
func AnchorsOf(graph string) string { return "urn:sdgate:anchors:" + graph }

// Update returns the request for a batch, which has each resource once. isResource tells whether
// an IRI such as R#bank is a resource of its own, and so no part of R.
func Update(graph string, entries []Entry, isResource func(iri string) (bool, error)) ([]byte, error) {
	p, err := newPlan(entries, isResource)
	if err != nil {
		return nil, err
	}
	u := &update{graphs: strings.NewReplacer("DATA{", "GRAPH "+term(graph)+" {", "KEPT{", "GRAPH "+term(AnchorsOf(graph))+" {")}
	fmt.Fprintf(&u.text, "PREFIX k: <%s>\nPREFIX r: <%[1]srequest-%s>\n", namespace, rand.Text())
	p.marks.lines = slices.Insert(p.marks.lines, 0, fmt.Sprint("r: k:started ", time.Now().Unix()))

	u.data("INSERT", "KEPT{", p.marks)
	marks := u.mark()
	u.remove(marks)
	u.data("INSERT", "KEPT{", p.ties)
	u.addClaims(p)
	u.data("INSERT", "DATA{", p.own)
	u.addBlanks(p)
	u.tidy(p, marks)
	return bytes.TrimSuffix(u.text.Bytes(), []byte(" ;\n")), nil
}

// update is a request as it is written. In its operations, DATA{ opens the user's graph and KEPT{
// the anchors graph. The user's text comes in only as rows.
type update struct {
	text   bytes.Buffer
	graphs *strings.Replacer
}

func (u *update) do(operations ...string) {
	for _, operation := range operations {
		u.text.WriteString(u.graphs.Replace(operation) + " ;\n")
	}
}

// each adds an operation for every so many rows, which stand between two texts.
func (u *update) each(r rows, before, between, after string) {
	for lines := range slices.Chunk(r.lines, maxRows) {
		u.text.WriteString(u.graphs.Replace(before) + strings.Join(lines, between))
		u.do(after)
	}
}

func (u *update) data(verb, graph string, r rows) {
	u.each(r, verb+" DATA { "+graph+"\n", " .\n", " .\n} }")
}

// forEach adds an operation in which a variable takes each of some values. Virtuoso is slow to
// compile those, and takes few if they have several columns.
func (u *update) forEach(action, variable string, values rows, pattern string) {
	u.each(values, action+" WHERE { VALUES "+variable+" { ", " ", " } "+pattern+" }")
}

// mark notes all that goes with the replaced resources, and returns the predicates of these notes.
func (u *update) mark() string {
	marks := []string{"k:replaces"}
	for depth := 1; depth <= untiedDepth; depth++ {
		marks = append(marks, fmt.Sprint("k:untied", depth))
		u.do("INSERT { KEPT{ r: " + marks[depth] + " ?n } } WHERE { KEPT{ r: " + marks[depth-1] + " ?s } DATA{ ?s ?p ?n } " +
			"FILTER isBlank(?n) FILTER NOT EXISTS { KEPT{ ?r k:holds ?n } } }")
	}
	u.do(
		"INSERT { KEPT{ r: k:blank ?n } } WHERE { KEPT{ r: k:untied1 ?n } }",
		"INSERT { KEPT{ r: k:blank ?n } } WHERE { KEPT{ r: k:replaces ?r . ?r k:holds ?n } }",
		"INSERT { KEPT{ r: k:drops ?n } } WHERE { KEPT{ r: k:replaces ?r . ?r k:has ?n } }",
		"INSERT { KEPT{ r: k:drops ?c } } WHERE { KEPT{ r: k:replaces ?r . ?c k:by ?r } "+
			"FILTER NOT EXISTS { KEPT{ ?c k:by ?other } FILTER NOT EXISTS { KEPT{ r: k:replaces ?other } } } }")
	return strings.Join(append(marks[1:], "k:blank", "k:drops"), ", ")
}

// remove deletes what is marked, and then its ties.
func (u *update) remove(marks string) {
	u.do(
		"DELETE { DATA{ ?s ?p ?o } } WHERE { KEPT{ r: k:drops ?c . ?c k:subject ?s ; k:predicate ?p ; k:object ?o } }",
		"DELETE { DATA{ ?s ?p ?n } } WHERE { KEPT{ r: k:blank ?n } DATA{ ?s ?p ?n } }",
		"DELETE { DATA{ ?n ?p ?o } } WHERE { KEPT{ r: ?mark ?n } DATA{ ?n ?p ?o } FILTER (?mark IN (k:replaces, "+marks+")) }",

		"DELETE { KEPT{ ?r k:holds ?n } } WHERE { KEPT{ r: k:blank ?n . ?r k:holds ?n } }",
		"DELETE { KEPT{ ?n ?p ?o } } WHERE { KEPT{ r: k:drops ?n . ?n ?p ?o } }",
		"DELETE { KEPT{ ?r k:has ?n } } WHERE { KEPT{ r: ?mark ?n . ?r k:has ?n } FILTER (?mark IN (k:replaces, k:drops)) }",
		"DELETE { KEPT{ ?c k:by ?r } } WHERE { KEPT{ r: k:replaces ?r . ?c k:by ?r } }")
}

// addClaims inserts the statements about other subjects. One that is there already, and that
// nobody claims, is its subject's own.
func (u *update) addClaims(p *plan) {
	if p.claimed.lines == nil {
		return
	}
	u.do("INSERT { KEPT{ ?claim k:by ?s } } WHERE { { SELECT ?hash ?s { " +
		"KEPT{ r: k:claims ?hash . ?c k:hash ?hash ; k:subject ?s ; k:predicate ?p ; k:object ?o } DATA{ ?s ?p ?o } " +
		"FILTER NOT EXISTS { KEPT{ ?c k:by ?r } } } } BIND (IRI(CONCAT(\"" + namespace + claimPrefix + "\", ?hash)) AS ?claim) }")
	u.data("INSERT", "KEPT{", p.claimants)
	u.data("INSERT", "DATA{", p.claimed)
}

// addBlanks inserts the statements that have blank nodes. Their ties and keys can only be written
// with them, and are then taken out of the user's graph. If it does not come to that, they make
// each node an untied one of the first depth.
func (u *update) addBlanks(p *plan) {
	for _, t := range p.templates {
		bound, pattern := map[string]string{}, ""
		for _, n := range t.bound {
			bound["_:"+n.name] = "?" + n.name
			pattern += fmt.Sprintf("DATA{ ?%s k:key %d } ", n.name, n.key)
		}
		u.text.WriteString(u.graphs.Replace("INSERT { DATA{\n"))
		for _, s := range t.triples {
			fmt.Fprintf(&u.text, "%s %s %s .\n", cmp.Or(bound[s.subject], s.subject), s.predicate, cmp.Or(bound[s.object], s.object))
		}
		for _, n := range t.made {
			for _, holder := range n.holders {
				fmt.Fprintf(&u.text, "%s k:holds _:%s .\n", holder, n.name)
			}
			if n.key != 0 {
				fmt.Fprintf(&u.text, "_:%s k:key %d .\n", n.name, n.key)
			}
		}
		u.do("} } WHERE { " + pattern + "}")
	}
	u.forEach("DELETE { DATA{ ?n k:key ?key } }", "?key", p.keys, "DATA{ ?n k:key ?key }")
	u.forEach("INSERT { KEPT{ ?r k:holds ?n } }", "?r", p.holders, "DATA{ ?r k:holds ?n }")
	u.forEach("DELETE { DATA{ ?r k:holds ?n } }", "?r", p.holders, "DATA{ ?r k:holds ?n }")
}

// tidy removes this request's notes, and those that failed requests have left.
func (u *update) tidy(p *plan, marks string) {
	u.do("DELETE { KEPT{ r: ?mark ?n } } WHERE { KEPT{ r: ?mark ?n } FILTER (?mark IN (" + marks + ")) }")
	slices.Reverse(p.marks.lines) // k:started goes last, since whatever is left is found by it
	u.data("DELETE", "KEPT{", p.marks)
	u.do(fmt.Sprintf("DELETE { KEPT{ ?request ?p ?o } } WHERE { KEPT{ ?request k:started ?time ; ?p ?o } FILTER (?time < %d) }", time.Now().Add(-abandoned).Unix()))
}

package sparql

import (
	"slices"
	"strconv"

	"github.com/sdgate/sdgate/internal/rdf"
)

const (
	// maxTemplate is under the number of statements with blank nodes that Virtuoso takes at once.
	maxTemplate = 900
	// maxBound is how many blank nodes of earlier operations one may look up.
	maxBound = 8
)

// node is a blank node of the batch.
type node struct {
	name    string   // its label, and its variable
	holders []string // the resources that it goes with
	dropped bool     // a later entry of the batch would remove it

	madeIn *template
	key    int64 // by which later operations find it, if any must
}

// template is one operation's statements with blank nodes. A label holds for only that operation.
type template struct {
	triples     []triple
	made, bound []*node
	size        int // with the ties and the keys
}

// addBlanks plans an entry's statements that have blank nodes. Its resource holds them all. So does
// any that owns every way into their group.
func (p *plan) addBlanks(triples []triple, resource string, turn int, ownersOf func(string) []string) {
	groupOf, holders := blankGroups(triples), map[string][]string{}
	for _, t := range triples {
		if !isBlank(t.subject) {
			group, owners := groupOf[t.object], ownersOf(t.subject)
			if others, found := holders[group]; found {
				owners = slices.DeleteFunc(others, func(other string) bool { return !slices.Contains(owners, other) })
			}
			holders[group] = slices.Clone(owners)
		}
	}

	nodes := map[string]*node{}
	for _, t := range depthFirst(triples) {
		var in []*node
		for _, term := range []*string{&t.subject, &t.object} {
			if label := *term; isBlank(label) {
				if nodes[label] == nil {
					held := holders[groupOf[label]]
					nodes[label] = p.newNode(append(slices.Clip(held), resource), p.isOvertaken(held, turn))
				}
				*term, in = "_:"+nodes[label].name, append(in, nodes[label])
			}
		}
		if !in[0].dropped && (isBlank(t.subject) || !p.isOvertaken(ownersOf(t.subject), turn)) {
			p.addToTemplate(t, slices.Compact(in))
		}
	}
}

func (p *plan) newNode(holders []string, dropped bool) *node {
	p.nodes++
	return &node{name: "b" + strconv.Itoa(p.nodes), holders: slices.Compact(slices.Sorted(slices.Values(holders))), dropped: dropped}
}

func (p *plan) addToTemplate(t triple, nodes []*node) {
	if last := len(p.templates) - 1; last < 0 || p.templates[last].size >= maxTemplate || len(p.templates[last].bound) >= maxBound {
		p.templates = append(p.templates, &template{})
	}
	to := p.templates[len(p.templates)-1]
	to.triples, to.size = append(to.triples, t), to.size+1
	for _, n := range nodes {
		switch {
		case n.madeIn == nil:
			n.madeIn, to.made, to.size = to, append(to.made, n), to.size+len(n.holders)+1
			for _, holder := range n.holders {
				p.holders.add(holder)
			}
		case n.madeIn != to && !slices.Contains(to.bound, n):
			if n.key == 0 {
				p.lastKey++
				n.key = p.lastKey
				p.keys.add(strconv.FormatInt(n.key, 10))
			}
			to.bound = append(to.bound, n)
		}
	}
}

// depthFirst orders statements so that those of a blank node lie close together, and so mostly in
// one operation.
func depthFirst(triples []triple) (ordered []triple) {
	// The rest of a list comes last, since nothing leads back from it.
	rank := func(t triple) int {
		if t.predicate == term(rdf.Rest) {
			return 2
		} else if isBlank(t.object) {
			return 1
		}
		return 0
	}
	about := map[string][]triple{}
	for _, t := range triples {
		about[t.subject] = append(about[t.subject], t)
	}
	var visit func(subject string)
	visit = func(subject string) {
		own := about[subject]
		delete(about, subject)
		slices.SortStableFunc(own, func(a, b triple) int { return rank(a) - rank(b) })
		for _, t := range own {
			ordered = append(ordered, t)
			if isBlank(t.object) {
				visit(t.object)
			}
		}
	}
	for _, blanksToo := range []bool{false, true} {
		for _, t := range triples {
			if blanksToo || !isBlank(t.subject) {
				visit(t.subject)
			}
		}
	}
	return ordered
}

// blankGroups returns for each blank node the first of those that it is connected with.
func blankGroups(triples []triple) (groupOf map[string]string) {
	neighbours := map[string][]string{}
	for _, t := range triples {
		if isBlank(t.subject) && isBlank(t.object) {
			neighbours[t.subject], neighbours[t.object] = append(neighbours[t.subject], t.object), append(neighbours[t.object], t.subject)
		}
	}
	groupOf = map[string]string{}
	for _, t := range triples {
		first := t.subject
		if !isBlank(first) {
			first = t.object
		}
		for queue := []string{first}; len(queue) > 0; queue = queue[1:] {
			if label := queue[0]; groupOf[label] == "" {
				groupOf[label], queue = first, append(queue, neighbours[label]...)
			}
		}
	}
	return groupOf
}

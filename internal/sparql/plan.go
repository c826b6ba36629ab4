package sparql

import (
	"crypto/sha256"
	"encoding/base32"
	"math/rand/v2"
	"slices"
	"strings"
)

// plan is what a batch removes and adds. Its terms are those that update.go describes.
type plan struct {
	isResource func(iri string) (bool, error)
	err        error // the first of isResource

	turn   map[string]int      // of each resource in the batch
	owners map[string][]string // as far as they are known

	own, claimed           rows // statements for the user's graph
	marks, ties, claimants rows // statements for the anchors graph

	templates     []*template // the statements with blank nodes
	holders, keys rows
	nodes         int
	lastKey       int64
}

// rows is lines of terms, each once, in the order of their first addition.
type rows struct {
	lines []string
	has   map[string]bool
}

func (r *rows) add(terms ...string) {
	if r.has == nil {
		r.has = map[string]bool{}
	}
	if line := strings.Join(terms, " "); !r.has[line] {
		r.lines, r.has[line] = append(r.lines, line), true
	}
}

func newPlan(entries []Entry, isResource func(string) (bool, error)) (*plan, error) {
	// Requests that run at once must not share a key.
	p := &plan{isResource: isResource, turn: map[string]int{}, owners: map[string][]string{}, lastKey: rand.Int64N(1 << 50)}
	for turn, e := range entries {
		for _, resource := range e.Resources {
			p.turn[term(resource)] = turn
			p.marks.add("r:", "k:replaces", term(resource))
		}
	}
	for turn, e := range entries {
		p.add(e, turn)
	}
	return p, p.err
}

// ownersOf returns the resources whose entries remove a subject's statements: itself, and the
// resource that it is a part of.
func (p *plan) ownersOf(subject string) []string {
	if p.owners[subject] == nil {
		p.owners[subject] = []string{subject}
		if whole, _, found := strings.Cut(subject, "#"); found && p.err == nil {
			var separate bool
			separate, p.err = p.isResource(subject[1 : len(subject)-1])
			if !separate {
				p.owners[subject] = []string{subject, whole + ">"}
			}
		}
	}
	return p.owners[subject]
}

// isOvertaken reports whether a later entry of the batch would remove what these own.
func (p *plan) isOvertaken(owners []string, turn int) bool {
	return slices.ContainsFunc(owners, func(owner string) bool { return p.turn[owner] > turn })
}

func (p *plan) add(e Entry, turn int) {
	self := map[string]bool{}
	for _, resource := range e.Resources {
		self[term(resource)] = true
	}
	ownersOf := func(subject string) []string {
		if self[subject] {
			return []string{subject}
		}
		return p.ownersOf(subject)
	}
	resource := term(e.Resources[0])
	var withBlanks []triple
	for _, t := range triplesOf(e) {
		if isBlank(t.subject) || isBlank(t.object) {
			withBlanks = append(withBlanks, t)
		}
		if isBlank(t.subject) {
			continue
		}
		owners := ownersOf(t.subject)
		if p.isOvertaken(owners, turn) {
			continue
		}
		owner := owners[len(owners)-1]
		if self[owner] && owner != t.subject {
			p.marks.add("r:", "k:replaces", t.subject)
			p.ties.add(owner, "k:has", t.subject)
		}
		switch {
		case isBlank(t.object):
		case self[owner]:
			p.own.add(t.subject, t.predicate, t.object)
		default:
			p.claim(t, resource, owners)
		}
	}
	p.addBlanks(withBlanks, resource, turn, ownersOf)
}

// claim adds a statement that a resource's fragment makes about another subject.
func (p *plan) claim(t triple, by string, owners []string) {
	line := t.subject + " " + t.predicate + " " + t.object
	sum := sha256.Sum256([]byte(t.subject + t.predicate + valueOf(t.object)))
	hash := base32.StdEncoding.EncodeToString(sum[:])[:maxInline]
	claim := "k:" + claimPrefix + hash
	p.marks.add("r:", "k:claims", `"`+hash+`"`)
	p.ties.add(claim, "k:hash", `"`+hash+`"`)
	p.ties.add(claim, "k:subject", t.subject)
	p.ties.add(claim, "k:predicate", t.predicate)
	p.ties.add(claim, "k:object", t.object)
	for _, owner := range owners {
		p.ties.add(owner, "k:has", claim)
	}
	p.claimants.add(claim, "k:by", by)
	if p.own.has[line] {
		p.claimants.add(claim, "k:by", t.subject)
	}
	p.claimed.add(line)
}

package verify

import (
	"crypto/sha256"
	"strconv"
	"strings"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/spool"
)

// side is who gives an account of a subject.
type side string

const (
	own     side = "o" // the log, in the subject's own fragment or deletion
	foreign side = "f" // the log, in another resource's fragment
	held    side = "h" // the subscriber
)

// account is what one fragment, or the subscriber, says of one subject.
type account struct {
	side     side
	subject  fragment.Identifier // of no kind for a blank node that nothing leads to
	resource fragment.Identifier // whose fragment or description it is in
	pieces   []piece
	caveat   string // why there may be more to it

	timing timing // for the subscriber's, underWay if it was read in the middle of a change

	// These are for the log.
	collection int
	deleted    bool
	excuse     string // why a copy may differ, and yet be right
}

// timing is whether the subscriber had been sent a state when its copy was read.
type timing int

const (
	settled  timing = iota
	waiting         // it had been logged by then
	underWay        // it came later
)

// piece stands for an rdf.Piece. Only of one with blank nodes can a graph have several.
type piece struct {
	digest    string
	predicate string // empty for a blank node that nothing leads to
	hasBlanks bool
}

func (a *account) key() spool.Key { return keyOf(a.subject) }

func keyOf(id fragment.Identifier) spool.Key { return spool.Key(id.Key()) }

// accountsOf returns one for each subject of some statements, in the order of their first.
func accountsOf(like account, statements []rdf.Statement) (accounts []*account) {
	for i := range statements {
		statements[i].Object = byValue(statements[i].Object)
	}
	bySubject := map[string]*account{}
	for _, p := range rdf.Pieces(statements) {
		sum, first := rdf.Digest(p.Statements), p.Statements[0]
		found, subject := piece{string(sum[:sha256.Size/2]), first.Predicate, first.Object.Kind == rdf.Blank}, fragment.Identifier{Kind: fragment.Resource, IRI: p.Subject}
		if p.Subject == "" {
			found.predicate, found.hasBlanks, subject = "", true, fragment.Identifier{IRI: "_:" + found.digest}
		}
		if bySubject[subject.IRI] == nil {
			a := like
			a.subject, bySubject[subject.IRI], accounts = subject, &a, append(accounts, &a)
		}
		bySubject[subject.IRI].pieces = append(bySubject[subject.IRI].pieces, found)
	}
	return accounts
}

// wholeOf returns the resource that a subject such as R#bank may be a part of.
func wholeOf(subject fragment.Identifier) (whole fragment.Identifier, isPart bool) {
	iri, _, isPart := strings.Cut(subject.IRI, "#")
	return fragment.Identifier{Kind: fragment.Resource, IRI: iri}, isPart && subject.Kind == fragment.Resource
}

func (a *account) encode() (value []byte) {
	for _, field := range [...]string{
		string(a.side), string(a.subject.Kind), a.subject.IRI, string(a.resource.Kind), a.resource.IRI, a.caveat,
		strconv.Itoa(a.collection), strconv.Itoa(int(a.timing)), flag(a.deleted), a.excuse, strconv.Itoa(len(a.pieces)),
	} {
		value = spool.AppendField(value, field)
	}
	for _, p := range a.pieces {
		value = spool.AppendField(spool.AppendField(spool.AppendField(value, p.digest), p.predicate), flag(p.hasBlanks))
	}
	return value
}

func flag(set bool) string {
	if set {
		return "y"
	}
	return ""
}

func decodeAccounts(values []byte) (accounts []*account) {
	for f := spool.Fields(values); f != ""; {
		a := &account{
			side: side(f.Next()), subject: nextIdentifier(&f), resource: nextIdentifier(&f), caveat: f.Next(),
			collection: nextNumber(&f), timing: timing(nextNumber(&f)), deleted: f.Next() != "", excuse: f.Next(),
		}
		for range nextNumber(&f) {
			a.pieces = append(a.pieces, piece{f.Next(), f.Next(), f.Next() != ""})
		}
		accounts = append(accounts, a)
	}
	return accounts
}

func nextIdentifier(f *spool.Fields) fragment.Identifier {
	return fragment.Identifier{Kind: fragment.Kind(f.Next()), IRI: f.Next()}
}

func nextNumber(f *spool.Fields) int {
	n, _ := strconv.Atoi(f.Next()) // it was written as one
	return n
}

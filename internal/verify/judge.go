package verify

import (
	"cmp"
	"slices"

	"github.com/sdgate/sdgate/internal/rdf"
)

// subject is all the accounts of one, and if it is no resource, those of the one that it may be a part of.
type subject struct {
	*Comparison
	accounts, ofWhole []*account
}

// judge holds the subscriber to what it must have of the subject, and allows what it may have.
//
// It must have the subject's own state. What other fragments say of the subject goes whenever that
// is replaced, so it must have those statements only if no log knows the subject.
func (s subject) judge() (findings []Finding) {
	copies, allowed := map[string]int{}, map[string]int{}
	var theirs *account
	var theirPieces []piece
	isUnreadable := false
	for _, a := range s.accounts {
		if a.side == held {
			theirs, theirPieces = a, append(theirPieces, a.pieces...)
			isUnreadable = isUnreadable || a.caveat != ""
		}
		for _, p := range a.pieces {
			switch {
			case a.side == held && p.hasBlanks:
				copies[p.digest]++
			case a.side == held:
				copies[p.digest] = 1
			case a.side == own:
				allowed[p.digest]++
			default:
				allowed[p.digest] = 1 << 40
			}
		}
	}
	for _, a := range s.accounts {
		if a.side != held && s.requires(a) && (a.caveat != "" || lacks(copies, a.pieces)) {
			kind := Different
			if theirs == nil && (a.side == own || rdf.IsAnonymous(a.resource.IRI)) {
				kind = Missing
			}
			findings = append(findings, s.qualify(Finding{id: a.resource, collection: a.collection, Kind: kind}, nil))
		}
	}
	surplus := slices.DeleteFunc(theirPieces, func(p piece) bool { return copies[p.digest] <= allowed[p.digest] })
	if len(surplus) > 0 || isUnreadable {
		findings = append(findings, s.blame(theirs, surplus)...)
	}
	return findings
}

func lacks(copies map[string]int, pieces []piece) bool {
	needed := map[string]int{}
	return slices.ContainsFunc(pieces, func(p piece) bool {
		if p.hasBlanks && p.predicate != "" {
			needed[p.digest]++
		}
		return copies[p.digest] < max(needed[p.digest], 1)
	})
}

func (s subject) requires(a *account) bool {
	isOwn := func(other *account) bool { return other.side == own }
	switch {
	case !s.collections[a.collection].Compared:
		return false
	case a.side == own:
		return true
	case slices.ContainsFunc(s.accounts, isOwn):
		return false
	}
	return !slices.ContainsFunc(s.ofWhole, func(whole *account) bool { return isOwn(whole) && whole.resource != a.resource })
}

// blame finds the resource that the subscriber has too much of.
func (s subject) blame(theirs *account, surplus []piece) []Finding {
	f := Finding{id: theirs.resource, collection: s.first, Kind: Extra}
	var owner *account
	for _, a := range s.accounts {
		whole, isPart := wholeOf(a.subject)
		switch compared := s.collections[a.collection].Compared; {
		case a.side == held:
		case a.side == own && a.deleted && compared:
			f.id = a.resource
			if f.resend == nil {
				f.collection = a.collection
			}
		case a.side == own && !a.deleted, isPart && a.resource.Key() == whole.Key():
			if owner == nil || compared {
				owner = a
			}
		case a.side == foreign && (!compared || f.resend != nil && f.collection != a.collection):
			f.Kind, f.Reason = Unknown, "another collection says something of it"
		case a.side == foreign:
			f.resend = append(f.resend, a.resource)
			f.collection = a.collection
		}
	}
	if owner != nil && !s.collections[owner.collection].Compared {
		return nil
	} else if owner != nil {
		f = Finding{id: owner.resource, collection: owner.collection, Kind: Different}
	} else if s.mayLack != "" {
		f.Kind, f.Reason = Unknown, s.mayLack
	}
	return []Finding{s.qualify(f, surplus)}
}

// qualify takes back what a change on its way, or something unreadable, may explain.
func (s subject) qualify(f Finding, surplus []piece) Finding {
	latest := settled
	for _, a := range slices.Concat(s.accounts, s.ofWhole) {
		if reason := cmp.Or(a.caveat, a.excuse); reason != "" {
			f.Kind, f.Reason = Unknown, reason
		}
		latest = max(latest, min(a.timing, s.latest))
	}
	// The state that a change replaces is gone, so what that said of other subjects is not known.
	if len(surplus) > 0 && !slices.ContainsFunc(surplus, func(p piece) bool { return !s.saidOfOthers[p.predicate] }) {
		latest = cmp.Or(latest, min(s.latest, waiting))
	}
	switch latest {
	case waiting:
		f.Kind, f.Reason = Unknown, "a change that may explain it had yet to be delivered"
	case underWay:
		f.Kind, f.Reason = UnderWay, ""
	case settled:
	}
	return f
}

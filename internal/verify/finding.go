package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/spool"
	"github.com/sdgate/sdgate/state"
)

// Kind is what is wrong with a resource at the subscriber.
type Kind string

// The kinds of finding. If several apply to a resource, it gets the first.
const (
	Missing   Kind = "missing"
	Different Kind = "different"
	Extra     Kind = "extra"
	Unknown   Kind = "unknown"
	UnderWay  Kind = "under way"
)

var kinds = []Kind{Missing, Different, Extra, Unknown, UnderWay}

// Finding is a resource that is not known to be right.
type Finding struct {
	Collection string `json:"collection"`
	Resource   string `json:"resource"`
	Kind       Kind   `json:"kind"`
	Reason     string `json:"reason,omitempty"` // why it is unknown

	id         fragment.Identifier
	collection int
	// resend is the resources whose statements about an extra one would go with it.
	resend []fragment.Identifier
}

func (f Finding) encode() (value []byte) {
	for _, field := range [...]string{strconv.Itoa(f.collection), string(f.Kind), f.Reason, strconv.Itoa(1 + len(f.resend))} {
		value = spool.AppendField(value, field)
	}
	for _, id := range append([]fragment.Identifier{f.id}, f.resend...) {
		value = spool.AppendField(spool.AppendField(value, string(id.Kind)), id.IRI)
	}
	return value
}

// decodeWorst returns the one of a resource's findings that says the most.
func (c *Comparison) decodeWorst(values []byte) (worst Finding) {
	for fields := spool.Fields(values); fields != ""; {
		f := Finding{collection: nextNumber(&fields), Kind: Kind(fields.Next()), Reason: fields.Next()}
		for range nextNumber(&fields) {
			f.resend = append(f.resend, nextIdentifier(&fields))
		}
		if worst.Kind == "" || slices.Index(kinds, f.Kind) < slices.Index(kinds, worst.Kind) {
			worst = f
		}
	}
	worst.id, worst.resend = worst.resend[0], worst.resend[1:]
	worst.Collection, worst.Resource = c.collections[worst.collection].Name, worst.id.IRI
	return worst
}

func count(r *state.Verification, f Finding) {
	switch f.Kind {
	case Missing:
		r.Missing++
	case Different:
		r.Different++
	case Extra:
		r.Extra++
	case Unknown:
		r.Unknown++
		r.Reason = cmp.Or(r.Reason, fmt.Sprintf("%.300s: %s", f.Resource, f.Reason))
	case UnderWay:
		r.UnderWay++
	}
}

func conclude(r *state.Verification) {
	r.Finished, r.Verdict = time.Now().UTC(), state.Equal
	switch {
	case r.Missing+r.Different+r.Extra > 0:
		r.Verdict = state.NotEqual
	case r.Unknown > 0:
		r.Verdict = state.CannotTell
	case 2*r.UnderWay > r.Resources:
		r.Verdict, r.Reason = state.CannotTell, "most of the collection has changed since the copy was made"
	}
}

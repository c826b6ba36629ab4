package fault

import (
	"fmt"
	"maps"
	"slices"
)

// Kind is a way to break a promise.
type Kind string

// The kinds of violation. The first two may yet be mended while the gateway runs.
const (
	LostChange       Kind = "lost change"
	OlderLeft        Kind = "older state left after newer"
	InventedDeletion Kind = "invented deletion"
	InventedValue    Kind = "invented value"
	Repeated         Kind = "resource twice in a batch"
	FalseClaim       Kind = "acceptance that never was"
	Unrecorded       Kind = "state that the history lacks"
)

// Violation is a broken promise.
type Violation struct {
	Kind                         Kind
	Subscriber, Resource, Detail string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s: %s at %s: %s", v.Kind, v.Resource, v.Subscriber, v.Detail)
}

// Verdict is the judgement of a history.
type Verdict struct {
	Violations []Violation

	Changes, Deletions int // at the sources; a deletion is a change too
	Applied            int // entries, at the subscribers
	Late               int // of those, states that were applied after a newer one
	Claims             int // acceptances, in the gateway's history
}

// Check judges the history as if it had ended. Each subscriber should hold every resource.
func (h *History) Check(subscribers ...string) Verdict {
	j := judge{source: map[string][]string{}, copies: map[place]replica{}, accepted: map[acceptance]int{}}
	for _, e := range h.soFar() {
		if e.subscriber == "" {
			j.change(e.states[0])
		} else {
			j.push(e)
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(j.source)) {
		for _, subscriber := range subscribers {
			j.compare(place{subscriber, resource})
			if claims, asked := h.claims[resource]; asked {
				j.audit(place{subscriber, resource}, claims)
			}
		}
	}
	return j.Verdict
}

type judge struct {
	Verdict
	source   map[string][]string // each resource's values so far; a version is an index
	copies   map[place]replica
	accepted map[acceptance]int
}

type acceptance struct {
	place
	value string
}

type place struct{ subscriber, resource string }

// replica is a subscriber's copy of a resource.
type replica struct {
	value           string
	version, newest int // the one held, and the highest ever held
}

func (j *judge) report(kind Kind, p place, format string, args ...any) {
	j.Violations = append(j.Violations, Violation{kind, p.subscriber, p.resource, fmt.Sprintf(format, args...)})
}

func (j *judge) change(s State) {
	j.source[s.Resource] = append(j.source[s.Resource], s.Value)
	j.Changes++
	if s.Value == "" {
		j.Deletions++
	}
}

// push holds even a refused entry against the source.
func (j *judge) push(e event) {
	for i, s := range e.states {
		p := place{e.subscriber, s.Resource}
		if slices.ContainsFunc(e.states[:i], func(earlier State) bool { return earlier.Resource == s.Resource }) {
			j.report(Repeated, p, "again as entry %d", i+1)
		}
		held := j.copies[p]
		version := versionOf(s.Value, j.source[s.Resource], held.newest)
		switch {
		case version < 0 && s.Value == "":
			j.report(InventedDeletion, p, "the source had held only %q", j.source[s.Resource])
		case version < 0:
			j.report(InventedValue, p, "the source never held %.80q", s.Value)
		}
		if i >= e.applied {
			continue
		}
		j.Applied++
		if !e.refused {
			j.accepted[acceptance{p, s.Value}]++
		}
		if version >= 0 && version < held.newest {
			j.Late++
		}
		j.copies[p] = replica{s.Value, version, max(version, held.newest)}
	}
}

// versionOf returns which of the values was pushed, or -1. Deletions look alike, so one is
// taken for the first that keeps the order, and failing that for a late one.
func versionOf(value string, values []string, newest int) int {
	if i := slices.Index(values[newest:], value); i >= 0 {
		return newest + i
	}
	return slices.Index(values, value)
}

func (j *judge) compare(p place) {
	values, held := j.source[p.resource], j.copies[p]
	switch want := values[len(values)-1]; {
	case held.value == want:
	case held.version >= 0 && held.version < held.newest:
		j.report(OlderLeft, p, "holds %s after %s", describe(held.value), describe(values[held.newest]))
	default:
		j.report(LostChange, p, "holds %s, and the source %s", describe(held.value), describe(want))
	}
}

// audit holds the gateway's history against the subscriber's. A subscriber that was never sent a
// resource ends with no state of it.
func (j *judge) audit(p place, claims []Claim) {
	held, wasSent := j.copies[p]
	for _, claim := range claims {
		if claim.Subscriber != p.subscriber {
			continue
		}
		j.Claims++
		j.accepted[acceptance{p, claim.Value}]--
		if j.accepted[acceptance{p, claim.Value}] < 0 {
			j.report(FalseClaim, p, "it did not accept %s so often", describe(claim.Value))
		}
	}
	if wasSent && !slices.Contains(claims, Claim{p.subscriber, held.value}) {
		j.report(Unrecorded, p, "it ends with %s", describe(held.value))
	}
}

func describe(value string) string {
	if value == "" {
		return "nothing"
	}
	return fmt.Sprintf("%.80q", value)
}

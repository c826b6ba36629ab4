package fault

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// script makes a history of the collection c from steps, each of which takes a second:
//
//	source a=1       a change, which the gateway can have seen a second and a half later
//	offer a=1        a push to the gateway, and "200 a=1" its answer
//	x a=1 b= | c=1   a push to x that deletes b, and is applied up to the bar
//	current x        a status that says that x is up to date
//	claims a=1 a=2   what the gateway's history says that x has accepted
func script(steps string) *History {
	h, now := &History{}, time.Unix(0, 0)
	for step := range strings.SplitSeq(steps, ";") {
		now = now.Add(time.Second)
		who, rest, _ := strings.Cut(strings.TrimSpace(step), " ")
		applied, _, refused := strings.Cut(rest, "|")
		var states []State
		var values []string
		for word := range strings.FieldsSeq(strings.Replace(rest, "|", "", 1)) {
			iri, value, _ := strings.Cut(word, "=")
			states, values = append(states, State{In("c", iri), value}), append(values, value)
		}
		switch {
		case who == "source":
			for _, s := range states {
				h.ChangedBy(s, now.Add(1500*time.Millisecond))
			}
		case who == "offer":
			h.Offered(states[0])
		case who == "200":
			h.Acknowledged(states[0].Resource, now)
		case who == "current":
			h.SaidUpToDate(rest, "c", now)
		case who == "claims":
			h.Claimed("x", states[0].Resource, values)
		case refused:
			h.Pushed(who, states, len(strings.Fields(applied)))
		default:
			h.Accepted(who, states)
		}
	}
	return h
}

func TestCheckerJudgesHistories(t *testing.T) {
	for name, c := range map[string]struct {
		steps string
		want  []Kind
		late  int
	}{
		"every change delivered":      {steps: "source a=1; x a=1; source a=2; x a=2; source a=; x a="},
		"a version skipped":           {steps: "source a=1 a=2 a=3; x a=1; x a=3"},
		"a batch repeated":            {steps: "source a=1 b=1 b=; x a=1 b=; x a=1 b="},
		"made and deleted unseen":     {steps: "source a=1 a="},
		"deleted twice, in order":     {steps: "source a=1 a= a=2 a=; x a=; x a=2; x a="},
		"a part applied, then all":    {steps: "source a=1 b=1; x a=1 | b=1; x a=1 b=1"},
		"a late value mended":         {steps: "source a=1 a=2; x a=2; x a=1; x a=2", late: 1},
		"a late deletion mended":      {steps: "source a=1 a= a=2; x a=2; x a=; x a=2", late: 1},
		"never delivered":             {steps: "source a=1 b=1; x a=1", want: []Kind{LostChange}},
		"an update lost":              {steps: "source a=1; x a=1; source a=2", want: []Kind{LostChange}},
		"a deletion lost":             {steps: "source a=1; x a=1; source a=", want: []Kind{LostChange}},
		"a part applied, and no more": {steps: "source a=1 b=1; x a=1 | b=1", want: []Kind{LostChange}},
		"delivered to another":        {steps: "source a=1; y a=1", want: []Kind{LostChange}},
		"a late value left":           {steps: "source a=1 a=2; x a=2; x a=1", want: []Kind{OlderLeft}, late: 1},
		"a late deletion left":        {steps: "source a=1 a= a=2; x a=2; x a=", want: []Kind{OlderLeft}, late: 1},
		"brought back to life":        {steps: "source a=1 a=; x a=; x a=1", want: []Kind{OlderLeft}, late: 1},
		"invented and left":           {steps: "source a=1; x a=1; x a=", want: []Kind{InventedDeletion, LostChange}},
		"invented and mended":         {steps: "source a=1; x a=; x a=1", want: []Kind{InventedDeletion}},
		"invented and refused":        {steps: "source a=1; x a=1; x | a=", want: []Kind{InventedDeletion}},
		"invented before it was true": {steps: "source a=1; x a=; source a=", want: []Kind{InventedDeletion}},
		"of an unknown resource":      {steps: "source a=1; x a=1 b=", want: []Kind{InventedDeletion}},
		"an error page pushed":        {steps: "source a=1; x a=<html>; x a=1", want: []Kind{InventedValue}},
		"twice in a batch":            {steps: "source a=1 a=2; x a=1 a=2", want: []Kind{Repeated}},

		"a push that arrives":             {steps: "offer a=1; 200 a; x a=1"},
		"a push that is replaced":         {steps: "offer a=1; 200 a; offer a=2; 200 a; x a=2"},
		"replaced by one with no 200":     {steps: "offer a=1; 200 a; offer a=2; x a=2"},
		"not replaced by one with no 200": {steps: "offer a=1; 200 a; offer a=2; x a=1"},
		"only offered":                    {steps: "offer a=1"},
		"a push lost":                     {steps: "offer a=1; 200 a", want: []Kind{LostPush}},
		"a pushed deletion lost":          {steps: "offer a=1; x a=1; offer a=; 200 a", want: []Kind{LostPush}},
		"undone by an earlier push":       {steps: "offer a=1; offer a=2; 200 a; x a=1", want: []Kind{LostPush}},

		"up to date":                       {steps: "source a=1; x a=1; current x"},
		"up to date with what can be seen": {steps: "source a=1; current x; x a=1"},
		"up to date with a later state":    {steps: "source a=1; source a=2; x a=2; current x"},
		"up to date with a later deletion": {steps: "offer a=1; 200 a; offer a=; current x"},
		"lacks a first state":              {steps: "source a=1; y a=1; current x; x a=1", want: []Kind{NotUpToDate}},
		"lacks a deletion":                 {steps: "source a=1 a=; x a=1; current x; x a=", want: []Kind{NotUpToDate}},
		"lacks a push":                     {steps: "offer a=1; x a=1; offer a=2; 200 a; current x; x a=2", want: []Kind{NotUpToDate}},

		"all claims true":         {steps: "source a=1 a=2 a=3; x a=1; x a=2 |; x a=3; claims a=1 a=3"},
		"an earlier one left out": {steps: "source a=1 a=2; x a=1; x a=2; claims a=2"},
		"the last one left out":   {steps: "source a=1 a=2; x a=1; x a=2; claims a=1", want: []Kind{Unrecorded}},
		"a refused one claimed":   {steps: "source a=1 a=2; x a=1 |; x a=2; claims a=1 a=2", want: []Kind{FalseClaim}},
		"one claimed twice":       {steps: "source a=1; x a=1; claims a=1 a=1", want: []Kind{FalseClaim}},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := script(c.steps).Check("x")
			var got []Kind
			for _, v := range verdict.Violations {
				got = append(got, v.Kind)
			}
			if !cmp.Equal(got, c.want) || verdict.Late != c.late {
				t.Errorf("got %v and %d late, want %v and %d", verdict.Violations, verdict.Late, c.want, c.late)
			}
		})
	}
}

func TestCheckerSaysWhereAndCounts(t *testing.T) {
	got := script("source a=1 b=1 b=; x a=1 b=; y b=1 | a=1; y a=1").CheckEach(map[string][]string{"x": {"c"}, "y": {"c"}, "z": {"other"}})
	want := Verdict{
		Violations: []Violation{{LostChange, "y", In("c", "b"), `holds "1", and the source nothing`}},
		Changes:    3, Deletions: 1, Applied: 4,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

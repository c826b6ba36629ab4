package fault

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// script makes a history from steps such as "source a=1", and "x a=1 b= | c=1" for a push
// to x that deletes b and is applied up to the bar.
func script(steps string) *History {
	h := &History{}
	for step := range strings.SplitSeq(steps, ";") {
		who, rest, _ := strings.Cut(strings.TrimSpace(step), " ")
		applied, _, _ := strings.Cut(rest, "|")
		var states []State
		for word := range strings.FieldsSeq(strings.Replace(rest, "|", "", 1)) {
			resource, value, _ := strings.Cut(word, "=")
			states = append(states, State{resource, value})
		}
		if who != "source" {
			h.Pushed(who, states, len(strings.Fields(applied)))
			continue
		}
		for _, s := range states {
			h.Changed(s)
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
	got := script("source a=1 b=1 b=; x a=1 b=; y b=1 | a=1; y a=1").Check("x", "y")
	want := Verdict{
		Violations: []Violation{{LostChange, "y", "b", `holds "1", and the source nothing`}},
		Changes:    3, Deletions: 1, Applied: 4,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCheckHoldsClaimsAgainstWhatWasAccepted(t *testing.T) {
	for name, c := range map[string]struct {
		claims []Claim
		want   []Kind
	}{
		"all true":             {[]Claim{{"s", "1"}, {"s", "3"}}, nil},
		"an earlier one lacks": {[]Claim{{"s", "3"}}, nil},
		"the last one lacks":   {[]Claim{{"s", "1"}}, []Kind{Unrecorded}},
		"a refused one":        {[]Claim{{"s", "2"}, {"s", "3"}}, []Kind{FalseClaim}},
		"one twice":            {[]Claim{{"s", "3"}, {"s", "3"}}, []Kind{FalseClaim}},
	} {
		var h History
		for _, value := range []string{"1", "2", "3"} {
			h.Changed(State{"r", value})
		}
		h.Pushed("s", []State{{"r", "1"}}, 1)
		h.Refused("s", []State{{"r", "2"}}, 1)
		h.Pushed("s", []State{{"r", "3"}}, 1)
		h.Claimed("r", c.claims)
		var got []Kind
		for _, v := range h.Check("s").Violations {
			got = append(got, v.Kind)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

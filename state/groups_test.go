package state

import (
	"fmt"
	"slices"
	"testing"
)

func TestAGroupNeverRunsOnTwoReplicas(t *testing.T) {
	jobs, running := []string{"a", "b", "c", "x", "y", "z"}, map[string][]string{}
	r := &roster{Members: map[string]member{"1": {Jobs: jobs}, "2": {Jobs: jobs}}, Holders: map[string]string{"a": "1", "b": "2", "c": "1"}}
	running["1"], running["2"] = []string{"a", "c"}, []string{"b"}
	r.Members["2"] = member{Jobs: jobs, Groups: map[string]string{"a": "g", "b": "g", "c": "g"}}
	for range 3 {
		for _, replica := range []string{"1", "2"} {
			running[replica] = r.claim(replica, running[replica])
			if slices.Contains(running["2"], "b") && slices.Contains(running["1"], "a") {
				t.Fatalf("a runs on 1 while b runs on 2: %v", r.Holders)
			}
		}
	}
	if got := fmt.Sprint(running); got != "map[1:[a b c y] 2:[x z]]" {
		t.Errorf("what runs is %s", got)
	}
}

package config

import (
	"fmt"
	"slices"
	"strings"
)

// closest returns the choice that a mistyped word may have meant, or "".
func closest(word string, choices []string) string {
	word = strings.ToLower(word[:min(len(word), 100)])
	best, least := "", min(len(word)/3, 2)+2
	for _, choice := range choices {
		if d := distance(word, strings.ToLower(choice)); d < least && d < len(choice) {
			best, least = choice, d
		}
	}
	return best
}

// suggest names the closest choice, or else lists them.
func suggest(word string, choices []string) string {
	switch best := closest(word, choices); {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(choices) == 0:
		return "none is defined"
	}
	return "use " + oneOf(choices)
}

func oneOf(choices []string) string {
	last := len(choices) - 1
	if last == 0 {
		return choices[0]
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}

// distance counts the letters to add, drop or change to turn a into b. The right letters in
// the wrong order count as one.
func distance(a, b string) int {
	if a != b && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
		return 1
	}
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

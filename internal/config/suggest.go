package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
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
	return levenshtein.ComputeDistance(a, b)
}

// among returns the choice that a word is, in any letter case.
func among(choices []string, word string) (string, bool) {
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, word) })
	if i < 0 {
		return "", false
	}
	return choices[i], true
}

// Package subject puts names into NATS subjects, stream names and keys.
package subject

import (
	"fmt"
	"strings"
	"unicode"
)

// Token returns each name as one token, with full stops between them. A full stop in a name is
// written as =. It refuses a name that NATS would read as a pattern, or as more than a subject.
func Token(names ...string) (string, error) {
	tokens := make([]string, len(names))
	for i, name := range names {
		if name == "" || len(name) > 1000 || strings.ContainsFunc(name, isReserved) {
			return "", notAName(name)
		}
		tokens[i] = strings.ReplaceAll(name, ".", "=")
	}
	return strings.Join(tokens, "."), nil
}

// Key is Token for a key in a bucket, which takes fewer characters.
func Key(names ...string) (string, error) {
	for _, name := range names {
		if strings.Trim(name, keyCharacters) != "" {
			return "", notAName(name)
		}
	}
	return Token(names...)
}

const keyCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/="

func notAName(name string) error {
	return fmt.Errorf("%.100q is not a name; use ASCII letters, digits, and . _ -", name)
}

func isReserved(r rune) bool { return r == '*' || r == '>' || r == ' ' || unicode.IsControl(r) }

// Name undoes Token for one name.
func Name(token string) string { return strings.ReplaceAll(token, "=", ".") }

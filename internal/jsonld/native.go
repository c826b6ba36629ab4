package jsonld

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/sdgate/sdgate/internal/rdf"
)

// native is a number or a boolean, as JSON writes it.
type native string

// A JSON-LD processor writes a double with up to 16 digits.
var canonicalDouble = regexp.MustCompile(`^-?[1-9]\.(0|[0-9]{0,14}[1-9])E(0|-?[1-9][0-9]*)$`)

// nativeOf returns a literal as a JSON value, if reading that back gives the very same literal,
// also to a program that keeps all numbers as doubles.
func nativeOf(literal rdf.Term) (native, bool) {
	text := literal.Value
	switch literal.Datatype {
	case rdf.XSD + "boolean":
		return native(text), text == "true" || text == "false"
	case rdf.XSD + "integer":
		n, err := strconv.ParseInt(text, 10, 64)
		return native(text), err == nil && strconv.FormatInt(n, 10) == text && n > -1<<53 && n < 1<<53
	case rdf.XSD + "double":
		// A whole number is read as an integer. So is a tiny one, by some.
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || !canonicalDouble.MatchString(text) || f == math.Trunc(f) || math.Abs(f) < 1e-6 {
			return "", false
		}
		given, _, _ := strings.Cut(text, "E")
		written, _, _ := strings.Cut(strconv.FormatFloat(f, 'E', 15, 64), "E")
		return native(strconv.FormatFloat(f, 'f', -1, 64)), strings.TrimRight(given, "0") == strings.TrimRight(written, "0")
	}
	return "", false
}

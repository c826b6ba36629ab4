package table

import (
	"cmp"
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var (
	// These set thousands apart in any country.
	spacers = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "’", " ", "−", "-")

	withPoint = regexp.MustCompile(`^([+-]?)(\d*|[1-9]\d{0,2}(?:[, ]\d{3})+)(?:\.(\d*))?$`)
	withComma = regexp.MustCompile(`^([+-]?)(\d*|[1-9]\d{0,2}(?:[. ]\d{3})+)(?:,(\d*))?$`)
	withPower = regexp.MustCompile(`^[+-]?\d(?:[.,](\d{1,20}))?[eE]([+-]?\d\d?)$`)
)

// marks is which decimal marks a column has shown, in numbers that can be read in only one way.
type marks struct {
	point, comma bool
	pointIsUsual bool // in a file like this
}

// readings returns a number as it is with a decimal point, and with a decimal comma. One that it cannot be is "".
func readings(text string) (point, comma string) {
	if text != "" && text[0] != '0' && strings.Trim(text, "0123456789") == "" {
		return text, text
	}
	text = spacers.Replace(strings.TrimSpace(text))
	if parts := withPower.FindStringSubmatch(text); parts != nil {
		if power, _ := strconv.Atoi(parts[2]); power > len(parts[1]) {
			return "", "" // its last digits are not given
		}
		exact, _ := new(big.Rat).SetString(strings.Replace(text, ",", ".", 1)) // the pattern has checked it
		plain := read(withPoint, exact.FloatString(120))
		return plain, plain
	}
	return read(withPoint, text), read(withComma, text)
}

func read(form *regexp.Regexp, text string) string {
	parts := form.FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3] == "" {
		return ""
	}
	whole := strings.Map(func(r rune) rune {
		if r < '0' {
			return -1
		}
		return r
	}, parts[2])
	number := strings.TrimSuffix(cmp.Or(strings.TrimLeft(whole, "0"), "0")+"."+strings.TrimRight(parts[3], "0"), ".")
	if parts[1] == "-" && number != "0" {
		return "-" + number
	}
	return number
}

func (m *marks) learn(text string) {
	point, comma := readings(text)
	m.point, m.comma = m.point || point != "" && comma == "", m.comma || comma != "" && point == ""
}

func (m marks) parse(text string, isWhole bool) (number string, err error) {
	// Where a number can be read in two ways, its one mark is a decimal one or sets thousands apart.
	isPoint := strings.Contains(text, ".")
	asDecimal, asThousands := m.point && !m.comma, m.comma && !m.point
	if !isPoint {
		asDecimal, asThousands = asThousands, asDecimal
	} else if m.pointIsUsual {
		asDecimal, asThousands = !m.comma, false
	}
	switch point, comma := readings(text); {
	case point == "" && comma == "" && withPower.MatchString(text):
		return "", errors.New("has an exponent, as when a spreadsheet has dropped digits; write it in full")
	case point == "" && comma == "":
		return "", errors.New("is not a number")
	case point == "" || comma == "" || point == comma:
		number = cmp.Or(point, comma)
	case !asThousands && (isWhole || !asDecimal):
		return "", errors.New("is ambiguous: it may be " + point + " or " + comma + "; write it with no thousands mark, or with another number of decimals")
	case m.comma:
		number = comma
	default:
		number = point
	}
	if isWhole && strings.Contains(number, ".") {
		return "", errors.New("is not a whole number")
	}
	return number, nil
}

package verify

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/rdf"
)

const (
	wellKnownText = "http://www.opengis.net/ont/geosparql#wktLiteral"
	geometry      = "http://www.openlinksw.com/schemas/virtrdf#Geometry" // what Virtuoso makes of it
)

// families has the datatypes of XML Schema that stores keep by value, each with the one that it may come back as.
var families = map[string]string{
	"integer": "integer", "long": "integer", "int": "integer", "short": "integer", "byte": "integer",
	"nonNegativeInteger": "integer", "positiveInteger": "integer", "nonPositiveInteger": "integer", "negativeInteger": "integer",
	"unsignedLong": "integer", "unsignedInt": "integer", "unsignedShort": "integer", "unsignedByte": "integer",
	"decimal": "decimal", "double": "double", "float": "float", "boolean": "boolean", "hexBinary": "hexBinary",
	"dateTime": "dateTime", "dateTimeStamp": "dateTime", "duration": "duration", "dayTimeDuration": "duration", "yearMonthDuration": "duration",
	"date": "date", "time": "time", "gYear": "gYear", "gYearMonth": "gYearMonth", "gMonthDay": "gMonthDay", "gMonth": "gMonth", "gDay": "gDay",
}

var (
	decimalForm  = regexp.MustCompile(`^[+-]?(\d{1,500}\.?\d{0,500}|\.\d{1,500})$`)
	dateTimeForm = regexp.MustCompile(`^(-?\d{1,9})-(\d\d)-(\d\d)(?:T(\d\d):(\d\d):(\d\d)(?:\.(\d{1,6})\d*)?)?(Z|[+-]\d\d:\d\d)?$`)
	durationForm = regexp.MustCompile(`^(-?)P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?$`)
	fractionForm = regexp.MustCompile(`\.\d+`)
	yearForm     = regexp.MustCompile(`^(-?)0+(\d)`)
	wordOrNumber = regexp.MustCompile(`[^\s(),]+|[(),]`)
)

// byValue returns one term for all the ways in which stores write a literal back. It is as exact as
// the least exact of them: 16 digits of a double, 15 decimals, and microseconds.
func byValue(t rdf.Term) rdf.Term {
	family, text := families[strings.TrimPrefix(t.Datatype, rdf.XSD)], strings.TrimSpace(t.Value)
	switch t.Datatype {
	case rdf.Namespace + "XMLLiteral":
		t.Value = plainXML(t.Value)
	case wellKnownText, geometry:
		t.Datatype, t.Value = wellKnownText, plainGeometry(text)
	}
	switch family {
	case "":
		return t
	case "integer", "decimal":
		if decimalForm.MatchString(text) {
			n, _ := new(big.Rat).SetString(text)
			text = strings.Replace(n.FloatString(15), "-0.000000000000000", "0.000000000000000", 1)
		}
	case "double":
		text = plainFloat(text, 64)
	case "float":
		text = plainFloat(text, 32)
	case "boolean":
		text = cmp.Or(map[string]string{"1": "true", "0": "false"}[text], text)
	case "hexBinary":
		text = strings.ToUpper(text)
	case "dateTime":
		text = plainDateTime(text)
	case "duration":
		text = plainDuration(text)
	default:
		text = plainDate(text, family != "time")
	}
	return rdf.Term{Kind: rdf.Literal, Value: text, Datatype: rdf.XSD + family}
}

func plainFloat(text string, bits int) string {
	n, err := strconv.ParseFloat(text, bits)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return text
	}
	return strconv.FormatFloat(cmp.Or(n, 0), 'e', 15, 64) // with no sign on a zero
}

func plainDateTime(text string) string {
	m := dateTimeForm.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	number := func(text string) int { n, _ := strconv.Atoi(text); return n } // what is left out is zero
	t := time.Date(number(m[1]), time.Month(number(m[2])), number(m[3]), number(m[4]), number(m[5]), number(m[6]), number((m[7] + "000000000")[:9]), time.UTC)
	if zone := m[8]; zone == "" {
		return t.Format("2006-01-02T15:04:05.999999")
	} else if zone != "Z" {
		t = t.Add(-time.Duration(number(zone[:3]))*time.Hour - time.Duration(number(zone[:1]+zone[4:]))*time.Minute)
	}
	return t.Format(time.RFC3339Nano)
}

func plainDate(text string, hasYear bool) string {
	text = fractionForm.ReplaceAllStringFunc(text, func(fraction string) string {
		return strings.TrimRight(fraction[:min(len(fraction), 7)], ".0")
	})
	if hasYear {
		text = yearForm.ReplaceAllString(text, "$1$2")
	}
	return strings.NewReplacer("+00:00", "Z", "-00:00", "Z").Replace(text)
}

func plainDuration(text string) string {
	m := durationForm.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	number := func(i int) float64 { n, _ := strconv.ParseFloat(m[1]+m[i], 64); return n } // what is left out is zero
	return fmt.Sprintf("%.0f %.6f", cmp.Or(12*number(2)+number(3), 0), cmp.Or(((24*number(4)+number(5))*60+number(6))*60+number(7), 0))
}

func plainGeometry(text string) string {
	parts := wordOrNumber.FindAllString(strings.ToUpper(text), -1)
	for i, part := range parts {
		parts[i] = plainFloat(part, 32)
	}
	return strings.Join(parts, " ")
}

// plainXML leaves what is not well-formed as it is.
func plainXML(text string) string {
	var plain strings.Builder
	for d := xml.NewDecoder(strings.NewReader(text)); ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return plain.String()
		} else if err != nil {
			return text
		}
		switch t := token.(type) {
		case xml.StartElement:
			attrs := slices.DeleteFunc(t.Attr, func(a xml.Attr) bool { return a.Name.Space == "xmlns" || a.Name == xml.Name{Local: "xmlns"} })
			slices.SortFunc(attrs, func(a, b xml.Attr) int {
				return cmp.Or(cmp.Compare(a.Name.Space, b.Name.Space), cmp.Compare(a.Name.Local, b.Name.Local))
			})
			fmt.Fprintf(&plain, "\x00%q%q", t.Name, attrs)
		case xml.EndElement:
			plain.WriteString("\x01")
		case xml.CharData:
			plain.Write(t)
		}
	}
}

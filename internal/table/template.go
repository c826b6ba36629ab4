package table

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/rdf"
)

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// template is an IRI with columns in it, such as http://example.org/meter/{id}.
type template struct {
	texts   []string // before, between and after the columns
	columns []string
	places  []int // of those in a row, once the header is known
}

func parseTemplate(text string) (template, error) {
	text = strings.TrimSpace(text)
	t := template{texts: placeholder.Split(text, -1)}
	for _, match := range placeholder.FindAllString(text, -1) {
		t.columns = append(t.columns, match[1:len(match)-1])
	}
	if t.columns == nil || !iri.IsAbsolute(t.texts[0]+"x") || !rdf.IsPlainIRI(strings.Join(t.texts, "x")) {
		return template{}, errors.New("must be an absolute IRI with a column's name in braces, such as http://example.org/meter/{id}")
	}
	return t, nil
}

// expand returns the IRI for a row, or else a column that the row has no value in.
func (t template) expand(cells []string) (iri, empty string) {
	var b strings.Builder
	for i, place := range t.places {
		if place >= len(cells) || strings.TrimSpace(cells[place]) == "" {
			return "", t.columns[i]
		}
		b.WriteString(t.texts[i] + escape(strings.TrimSpace(cells[place])))
	}
	return b.String() + t.texts[len(t.places)], ""
}

// escape percent-encodes all but letters and digits of ASCII, and -._~.
func escape(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }

package history

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sdgate/sdgate/fragment"
	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/sdshare"
)

// Difference is what a state changed: statements in N-Triples or, if it is not RDF, lines.
type Difference struct {
	Removed []string `json:"removed,omitempty"`
	Added   []string `json:"added,omitempty"`
}

// part is what is compared as a whole.
type part struct {
	digest [sha256.Size]byte
	text   string
}

// differenceOf returns nil if one of the states is not text.
func differenceOf(before []*fragment.Fragment, after *fragment.Fragment) *Difference {
	blanks := 0
	removed, wasText := partsOf(&blanks, before...)
	added, isText := partsOf(&blanks, after)
	if !wasText || !isText {
		return nil
	}
	return &Difference{without(removed, added), without(added, removed)}
}

func without(parts, others []part) (lines []string) {
	counts := map[[sha256.Size]byte]int{}
	for _, p := range others {
		counts[p.digest]++
	}
	for _, p := range parts {
		counts[p.digest]--
		if counts[p.digest] < 0 {
			lines = slices.AppendSeq(lines, strings.SplitSeq(strings.TrimSuffix(p.text, "\n"), "\n"))
		}
	}
	return lines
}

// betweenTags is where XML is cut, since it need have no line breaks.
var betweenTags = regexp.MustCompile(`>\s*<`)

// partsOf numbers the pieces that have blank nodes, so that no two share a label.
func partsOf(blanks *int, states ...*fragment.Fragment) (parts []part, isText bool) {
	for _, f := range states {
		statements, notRDF := sdshare.LiveStatements(f)
		for _, p := range rdf.Pieces(statements) {
			if first := p.Statements[0]; p.Subject == "" || first.Object.Kind == rdf.Blank {
				*blanks++
			}
			labels := &rdf.Labels{Prefix: "b" + strconv.Itoa(*blanks) + "n"}
			parts = append(parts, part{rdf.Digest(p.Statements), string(rdf.AppendNTriples(nil, p.Statements, labels))})
		}
		if notRDF == nil {
			continue
		} else if !utf8.Valid(f.Body) {
			return nil, false
		}
		text := string(f.Body)
		if sdshare.SyntaxOf(f.MediaType).IsXML() {
			text = betweenTags.ReplaceAllString(text, ">\n<")
		}
		for line := range strings.Lines(text) {
			line = strings.TrimRight(line, "\r\n")
			parts = append(parts, part{sha256.Sum256([]byte(line)), line})
		}
	}
	return parts, true
}

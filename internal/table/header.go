package table

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxPreamble is how many rows may come before the header.
const maxPreamble = 50

var separatorLine = regexp.MustCompile(`(?i)^"?sep=([^"\r\n])"?[,;\t]*\r?\n`)

// header is how a file is laid out.
type header struct {
	names     []string // trimmed; one may be empty
	width     int      // with any empty cells at its end
	separator rune
	spaced    bool // blanks follow its separators, so they are no part of the cells
	from, end int  // its offsets
}

// candidates returns the first rows of a file as headers, once for each separator that it may have.
func candidates(start []byte) (all [][]header) {
	separators, skip := ",;\t", 0
	if match := separatorLine.FindSubmatch(start); match != nil {
		separators, skip = string(match[1]), len(match[0])
	}
	for _, separator := range separators {
		var rows []header
		from := skip
		// Each line is read afresh, since a title may have a stray quote.
		for line := range bytes.Lines(start[skip:]) {
			if len(bytes.Trim(line, " \t\r\n\""+string(separator))) > 0 {
				rows = append(rows, readHeader(start, from, separator))
			}
			from += len(line)
			if len(rows) == maxPreamble {
				break
			}
		}
		all = append(all, rows)
	}
	return all
}

func readHeader(start []byte, from int, separator rune) header {
	r := csv.NewReader(bytes.NewReader(start[from:]))
	r.Comma, r.LazyQuotes, r.TrimLeadingSpace = separator, true, separator != '\t'
	cells, _ := r.Read() // it fails only at the end, with no cells
	h := header{width: len(cells), separator: separator, from: from, end: from + int(r.InputOffset())}
	h.spaced = separator != '\t' && bytes.Count(start[from:h.end], []byte(string(separator)+" ")) >= len(cells)-1
	for _, cell := range cells[:filledTo(cells)] {
		h.names = append(h.names, strings.TrimSpace(cell))
	}
	return h
}

// filledTo returns the number of cells up to the last that has a value.
func filledTo(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}

// findHeader returns the first row that has all the wanted columns. A lone name may be a title, so it comes last.
func findHeader(start []byte, wanted []string) (header, error) {
	all := slices.Concat(candidates(start)...)
	if len(all) == 0 {
		return header{}, errors.New("it is empty, with not even a header")
	}
	lacking := func(h header) []string {
		return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return h.place(name) >= 0 })
	}
	best := slices.MinFunc(all, func(a, b header) int {
		return cmp.Or(len(lacking(a))-len(lacking(b)), min(len(b.names), 2)-min(len(a.names), 2), a.from-b.from, len(b.names)-len(a.names))
	})
	lacks := lacking(best)
	if len(lacks) == len(wanted) {
		best = guessHeader(start)
	}
	switch text := strings.Join(best.names, ", "); {
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return best, fmt.Errorf("its header %w", errEncoding)
	case len(lacks) > 0:
		return best, fmt.Errorf("it has no column %q, which the configuration names; its columns are %.500q", lacks[0], text)
	}
	for i, name := range best.names {
		if name != "" && best.place(name) != i {
			return best, fmt.Errorf("it has two columns called %.100q", name)
		}
	}
	return best, nil
}

// guessHeader goes by shape alone. It takes the width that most rows share, and the first row of
// that width that is mostly filled.
func guessHeader(start []byte) (best header) {
	most := -1
	for _, rows := range candidates(start) {
		widths := map[int]int{}
		for _, h := range rows {
			widths[h.width]++
		}
		for _, h := range rows {
			filled := len(slices.DeleteFunc(slices.Clone(h.names), func(name string) bool { return name == "" }))
			score := 0
			if h.width > 1 && 2*filled > h.width {
				score = widths[h.width]*1000 + h.width
			}
			if score > most {
				best, most = h, score
			}
		}
	}
	return best
}

// place returns where a column is, or -1.
func (h header) place(name string) int {
	name = fold(name)
	return slices.IndexFunc(h.names, func(own string) bool { return fold(own) == name })
}

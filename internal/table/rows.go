package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sdgate/sdgate/internal/strictxml"
)

const (
	// The header must lie within these first bytes.
	maxStart = 256 << 10
	// maxRow keeps a quote that is never closed from taking the whole file into memory.
	maxRow = 32 << 20
)

var (
	errEncoding = errors.New("is not valid text in the table's encoding; save the file as UTF-8, or set table.encoding, such as to windows-1252")
	errLongRow  = fmt.Errorf("it is over %d bytes, so a quote may be left open", maxRow)
)

// row is one that has some value.
type row struct {
	cells []string
	line  int
	fault error // why its cells may not be in their columns
}

// rows reads what follows a file's header.
type rows struct {
	header
	input     *input
	csv       *csv.Reader
	linesSeen int // before the reader's first
}

// input is a file's text, with line feeds for the carriage returns of a file that has only those.
type input struct {
	io.Reader
	returnsOnly bool
	last        byte
	unread      []byte // from the start of the row that is being read
}

func (in *input) Read(p []byte) (int, error) {
	n, err := in.Reader.Read(p)
	for i := 0; in.returnsOnly && i < n; i++ {
		if p[i] == '\r' {
			p[i] = '\n'
		}
	}
	if n > 0 {
		in.last, in.unread = p[n-1], append(in.unread, p[:n]...)
	}
	if len(in.unread) > maxRow {
		return n, errLongRow
	}
	return n, err
}

// openText returns a file as text, and its start.
func openText(file io.Reader, encoding string) (in *input, start []byte, err error) {
	decoded, err := strictxml.UTF8(file, encoding)
	if err != nil {
		return nil, nil, err
	}
	text := bufio.NewReaderSize(decoded, maxStart)
	start, err = text.Peek(maxStart)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	first, _, _ := bytes.Cut(start, []byte("\n"))
	in = &input{Reader: text, returnsOnly: bytes.Contains(bytes.TrimSuffix(first, []byte("\r")), []byte("\r"))}
	if in.returnsOnly {
		start = bytes.ReplaceAll(start, []byte("\r"), []byte("\n"))
	}
	return in, start, nil
}

// openRows finds the header, which has the wanted columns.
func openRows(file io.Reader, encoding string, wanted []string) (*rows, error) {
	in, start, err := openText(file, encoding)
	if err != nil {
		return nil, err
	}
	h, err := findHeader(start, wanted)
	if err != nil {
		return nil, err
	}
	r := &rows{header: h, input: in, csv: csv.NewReader(in), linesSeen: bytes.Count(start[:h.end], []byte("\n"))}
	r.csv.Comma, r.csv.FieldsPerRecord, r.csv.ReuseRecord, r.csv.TrimLeadingSpace = h.separator, -1, true, h.spaced && h.width > 1
	_, err = io.CopyN(io.Discard, in, int64(h.end))
	in.unread = nil
	return r, err
}

// all yields each row. An error means that the rest of the file cannot be trusted.
func (r *rows) all(yield func(row, error) bool) {
	var last row
	for {
		cells, line, err := r.read()
		next := row{cells: cells, line: line}
		_, badQuote := errors.AsType[*csv.ParseError](err)
		switch {
		case errors.Is(err, io.EOF) && last.fault != nil && !r.endsLine():
			err = fmt.Errorf("it seems to be cut off in row %d: %w", last.line, last.fault)
		case errors.Is(err, io.EOF):
			return
		case badQuote:
			err = fmt.Errorf("row %d has a quote that is not closed, or text after one, so the file may be cut off", line)
		case err != nil:
			err = fmt.Errorf("after row %d: %w", max(last.line, r.linesSeen), err)
		case filledTo(cells) == 0 || r.repeatsHeader(cells):
			continue
		case len(cells) < len(r.names) || len(cells) > r.width || filledTo(cells) > len(r.names):
			next.fault = fmt.Errorf("it has %d cells, where the header has %d", len(cells), len(r.names))
		}
		if err == nil && slices.ContainsFunc(cells, func(cell string) bool { return !utf8.ValidString(cell) }) {
			err = fmt.Errorf("row %d %w", next.line, errEncoding)
		}
		if !yield(next, err) || err != nil {
			return
		}
		last = next
	}
}

// read takes a quote inside a plain cell, as in 5" pipe, for text. Were all quotes read so leniently,
// one that is never closed would swallow the rest of the file.
func (r *rows) read() (cells []string, line int, err error) {
	from := r.csv.InputOffset()
	cells, err = r.csv.Read()
	text := r.input.unread[:r.csv.InputOffset()-from]
	r.input.unread = r.input.unread[len(text):]
	parse, failed := errors.AsType[*csv.ParseError](err)
	if err == nil {
		line, _ = r.csv.FieldPos(0)
	}
	if !failed {
		return cells, r.linesSeen + line, err
	}
	lenient := csv.NewReader(io.MultiReader(bytes.NewReader(text), strings.NewReader("\nend\n")))
	lenient.Comma, lenient.TrimLeadingSpace, lenient.LazyQuotes, lenient.FieldsPerRecord = r.csv.Comma, r.csv.TrimLeadingSpace, true, -1
	if records, _ := lenient.ReadAll(); errors.Is(err, csv.ErrBareQuote) && len(records) == 2 { // no quote is left open
		cells, err = records[0], nil
	}
	return cells, r.linesSeen + parse.StartLine, err
}

// repeatsHeader is true where files have been joined. A lone name may as well be a value.
func (r *rows) repeatsHeader(cells []string) bool {
	return len(r.names) > 1 && slices.EqualFunc(cells[:filledTo(cells)], r.names, func(cell, name string) bool {
		return strings.TrimSpace(strings.TrimPrefix(cell, "\uFEFF")) == name
	})
}

// endsLine reports, once all is read, whether the file ends with a line break.
func (r *rows) endsLine() bool { return r.input.last == '\n' }

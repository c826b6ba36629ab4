package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/sdgate/sdgate/internal/rdf"
)

// maxNamed is how many rows with no resource a Summary names.
const maxNamed = 100

// Sink takes what a table says, in no order.
type Sink interface {
	AddStatement(rdf.Statement) error
	// Spoil says why a resource cannot be had from this file.
	Spoil(resource string, cause error) error
}

// Summary is what else a table showed.
type Summary struct {
	Columns     []string
	First, Last string // the resources of those rows
	EndsLine    bool

	// Unsure says why a resource that the file seems to lack may yet be in it.
	Unsure string
	// Unknown counts the rows that name no resource. Faults names the first.
	Unknown int
	Faults  []string
}

// column is one that makes statements.
type column struct {
	Column
	name  string
	place int
	link  template
	marks marks
}

// reader turns rows into statements.
type reader struct {
	*Settings
	width    int
	resource template
	columns  []column
	made     []rdf.Statement
}

// Read gives a sink all that a file says. It may open the file twice. After an error, nothing of
// the file can be trusted.
func (s *Settings) Read(ctx context.Context, open func() (io.Reader, error), sink Sink) (Summary, error) {
	rows, err := s.open(open)
	if err != nil {
		return Summary{}, err
	}
	r := s.newReader(rows.header)
	if slices.ContainsFunc(r.columns, column.isNumber) {
		if err := r.learnMarks(ctx, rows); err != nil {
			return Summary{}, err
		}
		rows, err = s.open(open)
		if err != nil {
			return Summary{}, err
		}
	}
	summary := Summary{Columns: rows.names}
	for row, err := range rows.all {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return summary, err
		}
		if err := r.add(row, sink, &summary); err != nil {
			return summary, err
		}
	}
	summary.EndsLine = rows.endsLine()
	return summary, nil
}

func (s *Settings) open(open func() (io.Reader, error)) (*rows, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	return openRows(file, s.Encoding, s.named())
}

func (s *Settings) newReader(h header) *reader {
	placed := func(text string) template {
		t, _ := parseTemplate(text) // Check has passed
		for _, name := range t.columns {
			t.places = append(t.places, h.place(name))
		}
		return t
	}
	r, listed := &reader{Settings: s, width: len(h.names), resource: placed(s.Resource)}, map[int]string{}
	for name := range s.Columns {
		listed[h.place(name)] = name
	}
	for place, name := range h.names {
		c := column{name: name, place: place}
		if given, found := listed[place]; found {
			c.Column, name = s.Columns[given], strings.TrimSpace(given)
		} else if name == "" || slices.Contains(r.resource.places, place) {
			continue
		}
		c.Property, c.link = cmp.Or(c.Property, s.Vocabulary+escapeName(name)), placed(c.Link)
		c.marks.pointIsUsual = h.separator != ';' && c.Datatype == "decimal"
		if !c.Skip {
			r.columns = append(r.columns, c)
		}
	}
	return r
}

// escapeName keeps the letters of any alphabet, as a property's name may.
func escapeName(name string) string {
	var b strings.Builder
	for _, r := range name {
		if r > unicode.MaxASCII && unicode.In(r, unicode.L, unicode.N, unicode.M) {
			b.WriteRune(r)
		} else {
			b.WriteString(escape(string(r)))
		}
	}
	return b.String()
}

func (c column) isNumber() bool { return c.Datatype == "integer" || c.Datatype == "decimal" }

// learnMarks sees how each column writes its numbers, before any is read, so that the order of
// the rows makes no difference.
func (r *reader) learnMarks(ctx context.Context, rows *rows) error {
	for row, err := range rows.all {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for i := range r.columns {
			if c := &r.columns[i]; c.isNumber() && row.fault == nil {
				c.marks.learn(row.cells[c.place])
			}
		}
	}
	return nil
}

func (r *reader) add(row row, sink Sink, summary *Summary) error {
	resource, empty := r.resource.expand(row.cells)
	summary.First, summary.Last = cmp.Or(summary.First, resource), resource
	if row.fault != nil || empty != "" {
		return r.addUnsure(row, cmp.Or(row.fault, fmt.Errorf("its column %q is empty, so it names no resource", empty)), sink, summary)
	}
	if err := r.describe(resource, row); err != nil {
		return sink.Spoil(resource, err)
	}
	for _, statement := range r.made {
		if err := sink.AddStatement(statement); err != nil {
			return err
		}
	}
	return nil
}

// addUnsure takes in a row whose key cannot be trusted. A stray separator may lie on either side
// of the key, so both resources that it could name are spoiled.
func (r *reader) addUnsure(row row, fault error, sink Sink, summary *Summary) error {
	fault = fmt.Errorf("row %d: %w", row.line, fault)
	summary.Unsure = cmp.Or(summary.Unsure, fault.Error())
	fromLeft, _ := r.resource.expand(row.cells)
	var fromRight string
	if extra := len(row.cells) - r.width; row.fault != nil && slices.Min(r.resource.places) > 0 {
		fromRight, _ = r.resource.expand(slices.Concat(make([]string, max(-extra, 0)), row.cells[max(extra, 0):]))
	}
	if fromLeft+fromRight == "" {
		summary.Unknown++
		summary.Faults = append(summary.Faults, fault.Error())[:min(summary.Unknown, maxNamed)]
	}
	for _, resource := range []string{fromLeft, fromRight} {
		if resource != "" {
			if err := sink.Spoil(resource, fault); err != nil {
				return err
			}
		}
	}
	return nil
}

// describe makes a row's statements.
func (r *reader) describe(resource string, row row) error {
	r.made = r.made[:0]
	state := func(property string, object rdf.Term) {
		r.made = append(r.made, rdf.Statement{Subject: rdf.Term{Kind: rdf.IRI, Value: resource}, Predicate: property, Object: object})
	}
	if r.Type != "" {
		state(rdf.Type, rdf.Term{Kind: rdf.IRI, Value: r.Type})
	}
	for _, c := range r.columns {
		cell := row.cells[c.place]
		switch {
		case strings.TrimSpace(cell) == "":
		case c.Link != "":
			if link, _ := c.link.expand(row.cells); link != "" {
				state(c.Property, rdf.Term{Kind: rdf.IRI, Value: link})
			}
		case c.isTyped():
			value, err := c.parse(strings.TrimSpace(cell))
			if err != nil {
				return fmt.Errorf("row %d, column %q: %.100q %w", row.line, c.name, cell, err)
			}
			state(c.Property, rdf.Term{Kind: rdf.Literal, Value: value, Datatype: rdf.XSD + c.Datatype})
		default:
			state(c.Property, rdf.Term{Kind: rdf.Literal, Value: cell, Language: c.Language})
		}
	}
	return nil
}

// parse returns a value in the one form that XML Schema prefers for it.
func (c column) parse(text string) (string, error) {
	switch c.Datatype {
	case "boolean":
		return parseBoolean(text)
	case "date":
		return parseDate(text)
	case "dateTime":
		return parseDateTime(text)
	}
	return c.marks.parse(text, c.Datatype == "integer")
}

func parseBoolean(text string) (string, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1":
		return "true", nil
	case "false", "f", "no", "n", "0":
		return "false", nil
	}
	return "", errors.New("is not true or false, t or f, yes or no, or 1 or 0")
}

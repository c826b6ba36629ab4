package dump

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sdgate/sdgate/internal/export"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/table"
	"github.com/sdgate/sdgate/state"
)

const (
	probeMaxBody = 8 << 20
	maxShown     = 30 // lines of the first resource
	maxFaults    = 5
)

// Probe implements origin.Origin.
func (s *Settings) Probe(ctx context.Context, env origin.Env) ([]origin.Finding, error) {
	f, err := s.fetchOnce(ctx, env)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return describe(ctx, env.Export, f.Export)
}

// Suggest probes an export that no collection has yet. If it is a table, it also returns settings
// and the columns, even with an error.
func (s *Settings) Suggest(ctx context.Context, env origin.Env, name string) (t *table.Settings, columns []string, findings []origin.Finding, err error) {
	f, err := s.fetchOnce(ctx, env)
	if err != nil {
		return nil, nil, nil, err
	}
	defer func() { _ = f.Close() }()
	findings, err = describe(ctx, env.Export, f.Export)
	if !errors.Is(err, export.ErrTable) {
		return nil, nil, findings, err
	}
	content, _, err := env.Export.Open(f.Export)
	if err != nil {
		return nil, nil, nil, err
	}
	env.Export.Table, columns, err = table.Suggest(content, name)
	if err != nil {
		return nil, nil, nil, err
	}
	findings, err = describe(ctx, env.Export, f.Export)
	return env.Export.Table, columns, findings, err
}

// fetchOnce does not wait for a file to settle, since nothing is changed by it.
func (s *Settings) fetchOnce(ctx context.Context, env origin.Env) (*fetched, error) {
	place, err := s.open(env)
	if err != nil {
		return nil, err
	}
	if f, ok := place.(*file); ok {
		f.quiet = 0
	}
	f, err := place.fetch(ctx, state.Export{}, func(int64, int64) {})
	if err == nil {
		s.declare(f)
	}
	return f, err
}

func describe(ctx context.Context, settings export.Settings, e export.Export) (findings []origin.Finding, err error) {
	d, err := settings.Split(ctx, e, probeMaxBody)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	add := func(label, text string) { findings = append(findings, origin.Finding{Label: label, Text: text}) }
	add("type", d.Type)
	if d.Columns != nil {
		add("columns", strings.Join(d.Columns, ", "))
	}
	add("resources", strconv.Itoa(d.Resources))

	var first []byte
	faults, bad := d.Faults, d.Unknown
	for part, err := range d.Parts() {
		switch {
		case err != nil:
			return findings, err
		case part.Problem != nil:
			faults, bad = append(faults[:min(len(faults), maxFaults)], fmt.Sprintf("%s: %s", part.Identifiers[0].IRI, part.Problem)), bad+1
		case first == nil || part.Identifiers[0].IRI == d.First:
			first = part.Fragment.Body
		}
	}
	label, lines := "first", strings.Split(strings.TrimSpace(string(first)), "\n")
	for _, line := range lines[:min(len(lines), maxShown, len(first))] {
		add(label, line)
		label = ""
	}
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		add("left out", fault)
	}
	if bad > 0 {
		return findings, fmt.Errorf("%d of its resources or rows would be left out", bad)
	}
	return findings, nil
}

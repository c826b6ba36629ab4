package table

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
)

// sampleRows is how many rows a key is chosen from.
const sampleRows = 10_000

// Suggest returns settings for a file, under a namespace that the user will want to change. The key
// is a column called id, or else the first whose values all differ.
func Suggest(file io.Reader, name string) (s *Settings, columns []string, err error) {
	rows, err := openRows(file, "", nil)
	if err != nil {
		return nil, nil, err
	}
	seen := make([]map[string]bool, len(rows.names)) // nil once a column cannot be the key
	for place, column := range rows.names {
		if column != "" && !strings.ContainsAny(column, "{}") {
			seen[place] = map[string]bool{}
		}
	}
	first := slices.IndexFunc(seen, func(values map[string]bool) bool { return values != nil })
	if first < 0 {
		return nil, nil, errors.New("none of its columns has a name that a template can take")
	}
	for row, err := range rows.all {
		if err != nil || row.line > sampleRows {
			break // reading it will tell
		}
		for place, values := range seen {
			if row.fault != nil || values == nil {
				continue
			}
			value := strings.TrimSpace(row.cells[place])
			if values[value] || value == "" {
				seen[place] = nil
			}
			values[value] = true
		}
	}
	unique := slices.IndexFunc(seen, func(values map[string]bool) bool { return values != nil })
	key := cmp.Or(rows.place("id")+1, unique+1, first+1) - 1
	return &Settings{Resource: "http://example.org/" + name + "/{" + rows.names[key] + "}", Vocabulary: "http://example.org/ns#"}, rows.names, nil
}

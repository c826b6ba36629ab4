// Package table turns the rows of a CSV file into statements.
package table

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sdgate/sdgate/internal/rdf"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// Settings is the table block of a collection.
type Settings struct {
	Resource   string            `key:"resource,required,shown"`
	Type       string            `key:"type,shown" is:"iri"`
	Vocabulary string            `key:"vocabulary,required,shown" is:"iri"`
	Encoding   string            `key:"encoding,shown" default:"utf-8"`
	Columns    map[string]Column `key:"columns,shown"`
}

// Column says what becomes of a column's cells. By default they are plain text.
type Column struct {
	Property string `key:"property,shown" is:"iri"`
	Link     string `key:"link,shown"`
	Datatype string `key:"datatype,shown" oneOf:"text integer decimal boolean date dateTime"`
	Language string `key:"language,shown"`
	Skip     bool   `key:"skip,shown"`
}

// Check refuses what could make no statements, or ambiguous ones.
func (s Settings) Check() error {
	if _, err := parseTemplate(s.Resource); err != nil {
		return fmt.Errorf("resource %w", err)
	}
	if _, err := strictxml.UTF8(nil, s.Encoding); err != nil {
		return fmt.Errorf("%w; use a name such as utf-8, windows-1252 or utf-16le", err)
	}
	seen := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.Columns)) {
		if other, twice := seen[fold(name)]; twice {
			return fmt.Errorf("columns has both %q and %q, which are one column", other, name)
		}
		seen[fold(name)] = name
	}
	return nil
}

// Check refuses keys that do not go together.
func (c Column) Check() error {
	kinds := slices.DeleteFunc([]bool{c.Link != "", c.isTyped(), c.Language != ""}, func(given bool) bool { return !given })
	switch {
	case len(kinds) > 1:
		return errors.New("takes only one of link, datatype and language")
	case c.Skip && (len(kinds) > 0 || c.Property != ""):
		return errors.New("has skip: true, so it takes no other key")
	case c.Language != "" && !rdf.IsLanguageTag(c.Language):
		return errors.New("language must be a tag such as en or nb-NO")
	case c.Link != "":
		if _, err := parseTemplate(c.Link); err != nil {
			return fmt.Errorf("link %w", err)
		}
	}
	return nil
}

func (c Column) isTyped() bool { return c.Datatype != "" && c.Datatype != "text" }

// named returns every column that the settings name, with those of the resource first.
func (s *Settings) named() []string {
	resource, _ := parseTemplate(s.Resource) // Check has passed
	names := resource.columns
	for _, name := range slices.Sorted(maps.Keys(s.Columns)) {
		link, _ := parseTemplate(s.Columns[name].Link) // it has no columns if there is none
		names = append(append(names, name), link.columns...)
	}
	return names
}

// fold is the same for two names that differ only in letter case or blanks.
func fold(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), "")) }

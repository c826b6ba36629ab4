package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The two sections of a file.
const (
	collections = "collections"
	subscribers = "subscribers"
)

// definition is one collection or subscriber as it was written, with its secrets unresolved.
type definition struct {
	entry
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	Tree *node  `json:"tree"`

	fromEnv bool
}

// entry names a collection or a subscriber.
type entry struct {
	Section string `json:"section"`
	Name    string `json:"name"`
}

func (e entry) String() string { return e.Section + "." + e.Name }

// A name goes into subjects, keys, URLs and labels as it is.
var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)

// IsName reports whether a collection or a subscriber may be called this.
func IsName(name string) bool { return validName.MatchString(name) }

const nameRule = "a name has up to 63 letters a to z, digits, and . _ - and starts with a letter or digit"

// definitionsIn returns what a file defines. If there are problems, it may be meant to define more.
func definitionsIn(file string, content []byte) (defs []definition, problems []Problem) {
	documents, problem := parse(content)
	if problem != nil {
		problem.File = file
		return nil, []Problem{*problem}
	}
	d := &decoder{file: file}
	for _, document := range documents {
		d.path = nil
		for _, section := range d.known(document, []string{collections, subscribers}) {
			d.path = []string{section.Key}
			for _, f := range d.fields(section.Value) {
				if IsName(f.Key) {
					defs = append(defs, definition{entry: entry{section.Key, f.Key}, File: file, Line: f.Line, Tree: f.Value})
				} else {
					d.fail(f.Line, fmt.Sprintf("%q cannot be used: %s", keyOnly(f.Key), nameRule))
				}
			}
		}
	}
	return defs, d.problems
}

// A URL may hold commas too, above all in its query, so what follows one must tell.
var (
	surePair   = regexp.MustCompile(`^\s*[^\s,=/?&]+\s*=\s*(?:\w+://|\$\{)`)
	likelyPair = regexp.MustCompile(`^\s*(?:[^\s,=/?&]+\s*=|\w+://)`)
)

// pairsOf splits name=url,name=url.
func pairsOf(list string) (pairs []string) {
	for part := range strings.SplitSeq(strings.Trim(list, ", \t\r\n"), ",") {
		last := len(pairs) - 1
		if last < 0 || surePair.MatchString(part) || likelyPair.MatchString(part) && !strings.Contains(pairs[last], "?") {
			pairs = append(pairs, part)
		} else {
			pairs[last] += "," + part
		}
	}
	return slices.DeleteFunc(pairs, func(pair string) bool { return pair == "" })
}

// definitionsOf returns what SDGATE_SOURCES or SDGATE_SUBSCRIBERS defines.
func definitionsOf(variable, section, list string) (defs []definition, problems []Problem) {
	for _, pair := range pairsOf(list) {
		name, address, found := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if !found || !IsName(name) {
			problems = append(problems, Problem{File: variable, Message: "must be name=url,name=url, where " + nameRule})
			continue
		}
		tree := &node{Fields: []field{{Key: "url", Value: &node{Text: &address}}}}
		if section == collections {
			tree = &node{Fields: []field{{Key: "poll", Value: tree}}}
		} else {
			tree.Fields = append(tree.Fields, field{Key: collections, Value: &node{Text: new(everyCollection)}})
		}
		defs = append(defs, definition{entry: entry{section, name}, File: variable, Tree: tree, fromEnv: true})
	}
	return defs, problems
}

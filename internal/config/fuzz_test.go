package config

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Whatever a file holds, each problem has its place, and a definition means the same once
// it has been stored.
func FuzzParse(f *testing.F) {
	example, err := os.ReadFile("testdata/example.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(example))
	f.Add("subscribers:\n  s:\n    url: http://s/\n    collections:\n    - '*'\n    auth: &a {bearer: !!str x}\n    headers:\n      <<: [*a]\n      ? k\n      : >-\n        v\n")
	f.Add("%YAML 1.2\n---\ncollections: {a: &a {receive: {token: \"\\u00e9\"}}}\n...\n---\ncollections: {b: *a}\n")
	f.Fuzz(func(t *testing.T, content string) {
		defs, problems := definitionsIn("a.yaml", []byte(content))
		for _, def := range defs {
			var stored definition
			if data, err := json.Marshal(def); err != nil || json.Unmarshal(data, &stored) != nil {
				t.Fatalf("%s cannot be stored: %v", def, err)
			}
			want := decodeUnresolved(def)
			if diff := cmp.Diff(want, decodeUnresolved(stored)); diff != "" {
				t.Errorf("%s differs once stored (-want +got):\n%s", def, diff)
			}
			problems = append(problems, want.Problems...)
		}
		for _, p := range problems {
			if p.File == "" || p.Line < 1 || strings.TrimSpace(p.Message) == "" {
				t.Errorf("a problem lacks its place or cause: %#v", p)
			}
		}
	})
}

// decodeUnresolved leaves references alone, since a made-up one could name any file.
func decodeUnresolved(def definition) Config {
	d, tree := &decoder{file: def.File, expand: func(text string) (string, error) { return text, nil }}, *def.Tree
	tree.Line = def.Line
	var c Config
	if def.Section == collections {
		var collection Collection
		d.block(reflect.ValueOf(&collection).Elem(), &tree)
		c.Collections = map[string]Collection{def.Name: collection}
	} else {
		var subscriber Subscriber
		d.block(reflect.ValueOf(&subscriber).Elem(), &tree)
		c.Subscribers = map[string]Subscriber{def.Name: subscriber}
	}
	c.Problems = d.problems
	return c
}

package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// Loader reads the configuration as often as it changes, and remembers the last good
// definition of each entry. It is not safe for concurrent use.
type Loader struct {
	env  Env
	good map[entry]decoded

	loaded, lastSeen inputs
}

// decoded is a definition with its value.
type decoded struct {
	definition
	collection Collection
	subscriber Subscriber
	resolved   bool // false if it was restored, and has not been decoded since
}

// NewLoader returns a loader of the files and the entries that env names.
func NewLoader(env Env) *Loader { return &Loader{env: env, good: map[entry]decoded{}} }

// Changed reports whether a file or a secret differs from what was loaded, and is as it
// was at the last call. So a file that is being written is left until it is whole.
func (l *Loader) Changed() bool {
	before := l.lastSeen
	l.lastSeen = l.loaded.again(l.env.Config)
	return !maps.Equal(l.lastSeen, l.loaded) && maps.Equal(l.lastSeen, before)
}

// load is the state of one Load.
type load struct {
	*Config
	inputs  inputs
	written map[entry][]definition
	damaged map[string]bool // by file; true if some of its entries could not be read
}

// Load reads everything anew. It always returns a configuration that can be run.
func (l *Loader) Load() *Config {
	ld := &load{
		Config: &Config{Collections: map[string]Collection{}, Subscribers: map[string]Subscriber{}},
		inputs: inputs{}, written: map[entry][]definition{}, damaged: map[string]bool{},
	}
	ld.gather(l.env)

	// An entry is gone only if its file is sound without it.
	anyDamage := len(ld.Problems) > 0
	declared := map[string]bool{}
	maps.DeleteFunc(l.good, func(e entry, last decoded) bool {
		damaged, present := ld.damaged[last.File]
		return ld.written[e] == nil && !damaged && (present || !anyDamage)
	})
	for _, e := range slices.Concat(slices.Collect(maps.Keys(ld.written)), slices.Collect(maps.Keys(l.good))) {
		if e.Section == collections {
			declared[e.Name] = true
		}
	}

	fresh := map[entry]decoded{}
	for e, defs := range ld.written {
		for _, again := range defs[1:] {
			first := strings.TrimSuffix(Problem{defs[0].File, defs[0].Line, ""}.Error(), ": ")
			ld.Problems = append(ld.Problems, Problem{again.File, again.Line, fmt.Sprintf("%s is also defined at %s; rename or remove one", e, first)})
		}
		value, problems := ld.decode(defs[0], declared)
		ld.Problems = append(ld.Problems, problems...)
		if len(problems) == 0 && len(defs) == 1 {
			fresh[e] = value
		}
	}
	ld.dropCycles(fresh, l.good)
	maps.Copy(l.good, fresh)
	for e, last := range l.good {
		if _, isFresh := fresh[e]; !isFresh {
			// Its secrets may have been rotated meanwhile. If they are gone, the old ones serve.
			if value, problems := ld.decode(last.definition, nil); len(problems) == 0 {
				l.good[e] = value
			}
		}
		ld.add(l.good[e])
	}
	ld.linkViews()

	slices.SortFunc(ld.Problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	l.loaded = ld.inputs
	return ld.Config
}

// gather finds every definition, in the environment and the files.
func (ld *load) gather(env Env) {
	take := func(defs []definition, problems []Problem) {
		for _, def := range defs {
			ld.written[def.entry] = append(ld.written[def.entry], def)
		}
		for _, problem := range problems {
			ld.Problems, ld.damaged[problem.File] = append(ld.Problems, problem), true
		}
	}
	take(definitionsOf(envPrefix+"SOURCES", collections, env.Sources))
	take(definitionsOf(envPrefix+"SUBSCRIBERS", subscribers, env.Subscribers))

	files, err := ld.inputs.list(env.Config)
	if err != nil {
		take(nil, []Problem{{File: envPrefix + "CONFIG", Message: err.Error()}})
	}
	for _, file := range files {
		ld.damaged[file] = false
		if content, err := ld.inputs.read(file); err != nil {
			take(nil, []Problem{{File: file, Message: "cannot read the configuration: " + err.Error()}})
		} else {
			take(definitionsIn(file, content))
		}
	}
}

func (ld *load) decode(def definition, declared map[string]bool) (decoded, []Problem) {
	d := &decoder{file: def.File, path: []string{def.Section, def.Name}, declared: declared}
	d.expand = func(text string) (string, error) { return ld.inputs.expand(text, filepath.Dir(def.File)) }
	tree := *def.Tree
	tree.Line = def.Line // where a missing key is reported

	value := decoded{definition: def, resolved: true}
	if def.Section == collections {
		d.block(reflect.ValueOf(&value.collection).Elem(), &tree)
	} else {
		d.block(reflect.ValueOf(&value.subscriber).Elem(), &tree)
	}
	return value, d.problems
}

func (ld *load) add(value decoded) {
	switch {
	case !value.resolved:
	case value.Section == collections:
		ld.Collections[value.Name] = value.collection
	default:
		ld.Subscribers[value.Name] = value.subscriber
	}
}

// Remembered returns the last good definitions from files, with their secrets unresolved.
func (l *Loader) Remembered() (json.RawMessage, error) {
	defs := []definition{}
	for _, last := range l.good {
		if !last.fromEnv {
			defs = append(defs, last.definition)
		}
	}
	slices.SortFunc(defs, func(a, b definition) int { return cmp.Compare(a.String(), b.String()) })
	return json.Marshal(defs)
}

// Restore takes in what Remembered returned before a restart, for the next Load to fall back on.
func (l *Loader) Restore(remembered json.RawMessage) error {
	if len(remembered) == 0 {
		return nil
	}
	var defs []definition
	if err := json.Unmarshal(remembered, &defs); err != nil {
		return fmt.Errorf("read the last good configuration: %w", err)
	}
	for _, def := range defs {
		if _, known := l.good[def.entry]; !known && def.Tree != nil {
			l.good[def.entry] = decoded{definition: def}
		}
	}
	return nil
}

package config

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const quoteValues = "put quotes around a value that holds a comma, or starts with a sign such as # or !"

// decoder reads one entry into its tagged fields, and collects every problem with it.
type decoder struct {
	file     string
	path     []string // the keys that lead to the node being read
	expand   func(string) (string, error)
	declared map[string]bool // the collections that may be named; nil allows any
	problems []Problem
}

func (d *decoder) fail(line int, message string) {
	if len(d.path) > 0 {
		message = strings.Join(d.path, ".") + ": " + message
	}
	d.problems = append(d.problems, Problem{d.file, line, message})
}

// decode stores a node's value in a key.
func (d *decoder) decode(k key, n *node) {
	d.path = append(d.path, k.name)
	before := len(d.problems)
	switch kind := k.value.Kind(); {
	case k.has("json") && n.Text == nil:
		d.scalar(k, &node{Line: n.Line, Text: new(string(n.asJSON("")))})
	case kind == reflect.Pointer:
		k.value.Set(reflect.New(k.value.Type().Elem()))
		d.block(k.value.Elem(), n)
	case kind == reflect.Struct:
		d.block(k.value, n)
	case kind == reflect.Map && k.value.Type().Elem().Kind() == reflect.Struct:
		d.blocks(k.value, n)
	case kind == reflect.Map:
		k.value.Set(reflect.ValueOf(d.headers(n)))
	case kind == reflect.Slice && n.Items != nil:
		for _, item := range n.Items {
			d.scalar(k, item)
		}
	default:
		d.scalar(k, n) // for a list, it is a list of one
	}
	for _, f := range n.Fields {
		if k.has("credentials") && f.Value.isNull() && len(d.problems) == before {
			d.fail(f.Line, "a key has no value; "+quoteValues)
		}
	}
	d.path = d.path[:len(d.path)-1]
}

// block reads a struct. A key with no value is as if absent, except where that would
// quietly close a door that it was meant to open, or leave one open.
func (d *decoder) block(block reflect.Value, n *node) {
	setDefaults(block)
	before, keys, given := len(d.problems), map[string]key{}, map[string]bool{}
	for _, k := range keysOf(block) {
		keys[k.name] = k
	}
	for _, f := range d.known(n, slices.Sorted(maps.Keys(keys))) {
		if k := keys[f.Key]; !f.Value.isNull() {
			given[f.Key] = true
			d.decode(k, f.Value)
		} else if k.value.Type() == reflect.TypeFor[*Access]() {
			d.fail(f.Line, f.Key+" "+needsAccess)
		} else if k.has("needsValue") {
			d.fail(f.Line, f.Key+" has no value; list what it is for, or remove it")
		}
	}
	for _, k := range keysOf(block) {
		if k.has("required") && !given[k.name] && len(d.problems) == before {
			d.fail(n.Line, k.name+" is required")
		}
	}
	if whole, ok := reflect.TypeAssert[interface{ Check() error }](block); ok && len(d.problems) == before {
		if err := whole.Check(); err != nil {
			d.fail(n.Line, err.Error())
		}
	}
}

// blocks reads a map of structs, under names of the user's.
func (d *decoder) blocks(to reflect.Value, n *node) {
	to.Set(reflect.MakeMap(to.Type()))
	for _, f := range d.fields(n) {
		name, block := reflect.ValueOf(f.Key), reflect.New(to.Type().Elem()).Elem()
		if to.MapIndex(name).IsValid() {
			d.fail(f.Line, f.Key+" is given twice")
		}
		d.decode(key{name: f.Key, value: block}, f.Value)
		to.SetMapIndex(name, block)
	}
}

// fields returns those of a block, and reports any other node.
func (d *decoder) fields(n *node) []field {
	if n.Fields == nil && !n.isNull() {
		d.fail(n.Line, "must be a block of key: value lines; check the indentation, and the space after each colon")
	}
	return n.Fields
}

// known returns the fields that have one of these names in any letter case, and reports the rest.
func (d *decoder) known(n *node, names []string) (fields []field) {
	seen := map[string]bool{}
	for _, f := range d.fields(n) {
		switch name, ok := among(names, f.Key); {
		case !ok && f.Value.isNull() && closest(f.Key, names) == "":
			// It may be a secret, or what follows a comma in one.
			d.fail(f.Line, "unknown key with no value; use "+oneOf(names)+"; "+quoteValues)
		case !ok:
			d.fail(f.Line, fmt.Sprintf("unknown key %q; %s", keyOnly(f.Key), suggest(f.Key, names)))
		case seen[name]:
			d.fail(f.Line, name+" is given twice")
		default:
			seen[name] = !f.Value.isNull()
			fields = append(fields, field{name, f.Line, f.Value})
		}
	}
	return fields
}

// keyOnly cuts off the value that a missing space, as in {token:secret}, makes part of a key.
func keyOnly(key string) string {
	if i := strings.IndexAny(key, ":= "); i >= 0 {
		return key[:i+1] + "…"
	}
	return key
}

// scalar reads one value, with its references resolved.
func (d *decoder) scalar(k key, n *node) {
	if n.Text == nil {
		d.fail(n.Line, "must be a single value")
		return
	}
	text, err := d.expand(*n.Text)
	if err != nil {
		d.fail(n.Line, err.Error())
		return
	}
	problem := k.set(text)
	if k.tags.Get("is") == "path" && !filepath.IsAbs(text) {
		k.value.SetString(filepath.Join(filepath.Dir(d.file), text))
	}
	if k.tags.Get("is") == "collection" && text != everyCollection && d.declared != nil && !d.declared[text] {
		problem = fmt.Sprintf("there is no collection %q; %s", text, suggest(text, slices.Sorted(maps.Keys(d.declared))))
	}
	if problem != "" {
		d.fail(n.Line, problem)
	}
}

func (d *decoder) headers(n *node) map[string]string {
	headers := map[string]string{}
	for _, f := range d.fields(n) {
		name, value := http.CanonicalHeaderKey(f.Key), ""
		switch _, twice := headers[name]; {
		case !httpguts.ValidHeaderFieldName(name):
			d.fail(f.Line, "a header's name may hold no space or colon; write Name: value")
		case f.Value.isNull(): // decode reports it without the name, which may be part of a secret
		case twice:
			d.fail(f.Line, name+" is given twice")
		default:
			d.decode(key{name, `is:"credential"`, reflect.ValueOf(&value).Elem()}, f.Value)
			headers[name] = value
		}
	}
	return headers
}

package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/iri"
)

// key is a field of a block of settings: a bool, int, time.Duration, string or []string, or a
// further block. Its tags say all there is to say of it:
//
//	key:"NAME,OPTION…"  required; shown, in the status; words, if each item of a list may be
//	                    several; credentials, if a key inside it may not be left without a value;
//	                    needsValue, if it may not itself; json, if a block stands for its text in JSON
//	default:"30s"       the value, as it would be written
//	oneOf:"park block"  the choices, of which the first is the default
//	min:"10ms"          for a duration
//	max:"1000"          for a whole number, which is at least 1
//	is:"url"            one of the checks in checks.go
//
// What concerns several keys goes in a method of their block, Check() error.
type key struct {
	name  string
	tags  reflect.StructTag
	value reflect.Value
}

func keysOf(block reflect.Value) (keys []key) {
	for _, f := range reflect.VisibleFields(block.Type()) {
		if name, _, _ := strings.Cut(f.Tag.Get("key"), ","); name != "" {
			keys = append(keys, key{name, f.Tag, block.FieldByIndex(f.Index)})
		}
	}
	return keys
}

func (k key) has(option string) bool {
	return slices.Contains(strings.Split(k.tags.Get("key"), ",")[1:], option)
}

func setDefaults(block reflect.Value) {
	for _, k := range keysOf(block) {
		first, _, _ := strings.Cut(k.tags.Get("oneOf"), " ")
		if text := cmp.Or(k.tags.Get("default"), first); text != "" {
			k.set(text)
		} else if k.value.Kind() == reflect.Struct {
			setDefaults(k.value)
		}
	}
}

// set stores a single value. It returns what is wrong with it, or "", and never repeats it:
// it may be a secret.
func (k key) set(text string) (problem string) {
	switch to := k.value.Addr().Interface().(type) {
	case *bool:
		*to, problem = parseFlag(text)
	case *int:
		most, _ := strconv.Atoi(cmp.Or(k.tags.Get("max"), "1000000000"))
		*to, problem = parseNumber(text, most)
	case *time.Duration:
		least, _ := time.ParseDuration(k.tags.Get("min"))
		*to, problem = parseDuration(text, least)
	case *string:
		*to, problem = k.check(text)
	case *[]string:
		text, problem = k.check(text)
		if k.has("words") {
			*to = append(*to, strings.Fields(text)...)
		} else {
			*to = append(*to, text)
		}
	default:
		panic(fmt.Sprintf("key %s has the type %T, which needs a case here", k.name, to))
	}
	return problem
}

func (k key) check(text string) (value, problem string) {
	choices := strings.Fields(k.tags.Get("oneOf"))
	if len(choices) == 0 {
		return checks[k.tags.Get("is")](text)
	}
	value, ok := among(choices, text)
	return value, unless(ok, "must be "+oneOf(choices))
}

func parseFlag(text string) (on bool, problem string) {
	_, on = among([]string{"true", "yes", "on"}, text)
	_, off := among([]string{"false", "no", "off"}, text)
	return on, unless(on || off, "must be true or false")
}

func parseNumber(text string, most int) (int, string) {
	// Helm writes a million as 1e+06. Some people write a thousand as 1.000.
	ambiguous := strings.Contains(text, ".") && !strings.ContainsAny(text, "eE")
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	n := int(f)
	return n, unless(err == nil && !ambiguous && float64(n) == f && n >= 1 && n <= most, fmt.Sprintf("must be a whole number from 1 to %d", most))
}

func parseDuration(text string, least time.Duration) (time.Duration, string) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err != nil {
		return 0, "must be a number with the unit ms, s, m or h, such as 30s or 24h"
	}
	return d, unless(d >= least, fmt.Sprintf("must be at least %s", least))
}

// show returns the value for the status. Of a block it has only the keys that are tagged as
// shown, so that a new one stays hidden until someone has thought about it.
func (k key) show() (text json.RawMessage) {
	switch value := reflect.Indirect(k.value); {
	case value.Kind() == reflect.Struct:
		members := map[string]json.RawMessage{}
		for _, inner := range keysOf(value) {
			isNumber := inner.value.CanInt() || inner.value.Kind() == reflect.Bool
			if inner.has("shown") && (isNumber || !inner.value.IsZero()) {
				members[inner.name] = inner.show()
			}
		}
		text, _ = json.Marshal(members) // none of these types can fail
	case value.Kind() == reflect.Map:
		members := map[string]json.RawMessage{}
		for name, inner := range value.Seq2() {
			members[name.String()] = key{value: inner}.show()
		}
		text, _ = json.Marshal(members)
	case k.tags.Get("is") == "url":
		text, _ = json.Marshal(iri.Public(value.String()))
	case value.Type() == reflect.TypeFor[time.Duration]():
		text, _ = json.Marshal(time.Duration(value.Int()).String())
	default:
		text, _ = json.Marshal(value.Interface())
	}
	return text
}

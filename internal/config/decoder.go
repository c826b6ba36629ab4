package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// decoder reads one entry, and collects every problem with it.
type decoder struct {
	file     string
	path     []string // the keys that lead to the node being read
	expand   func(string) (string, error)
	problems []Problem
}

// A reader stores a node's value, or reports why it cannot.
type reader func(*node)

// keys is what a block may hold.
type keys map[string]reader

func (d *decoder) fail(line int, message string) {
	if len(d.path) > 0 {
		message = strings.Join(d.path, ".") + ": " + message
	}
	d.problems = append(d.problems, Problem{d.file, line, message})
}

// each visits the fields of a block.
func (d *decoder) each(n *node, visit func(field)) {
	if n.Fields == nil && !n.isNull() {
		d.fail(n.Line, "must be a block of key: value lines; check the indentation, and the space after each colon")
	}
	for _, f := range n.Fields {
		visit(f)
	}
}

// block reads a block with known keys, in any letter case. A key with no value is as if absent.
func (d *decoder) block(known keys, required ...string) reader {
	return func(n *node) {
		names, seen, before := slices.Sorted(maps.Keys(known)), map[string]bool{}, len(d.problems)
		d.each(n, func(f field) {
			switch key, ok := among(names, f.Key); {
			case !ok && f.Value.isNull() && closest(f.Key, names) == "":
				// It may be a secret, or what follows a comma in one.
				d.fail(f.Line, "unknown key with no value; use "+oneOf(names)+"; "+quoteValues)
			case !ok:
				d.fail(f.Line, fmt.Sprintf("unknown key %q; %s", keyOnly(f.Key), suggest(f.Key, names)))
			case seen[key]:
				d.fail(f.Line, key+" is given twice")
			case !f.Value.isNull():
				seen[key] = true
				d.within(key, known[key], f.Value)
			}
		})
		for _, key := range required {
			if !seen[key] && len(d.problems) == before {
				d.fail(n.Line, key+" is required")
			}
		}
	}
}

const quoteValues = "put quotes around a value that holds a comma, or starts with a sign such as # or !"

// filled reads a block of credentials, in which a key with no value is a mistake.
func (d *decoder) filled(read reader) reader {
	return func(n *node) {
		before := len(d.problems)
		read(n)
		for _, f := range n.Fields {
			if f.Value.isNull() && len(d.problems) == before {
				d.fail(f.Line, "a key has no value; "+quoteValues)
			}
		}
	}
}

// keyOnly cuts off the value that a missing space, as in {token:secret}, makes part of a key.
func keyOnly(key string) string {
	if i := strings.IndexAny(key, ":= "); i >= 0 {
		return key[:i+1] + "…"
	}
	return key
}

func (d *decoder) within(key string, read reader, n *node) {
	d.path = append(d.path, key)
	read(n)
	d.path = d.path[:len(d.path)-1]
}

// scalar reads one value, with its references resolved. use returns what is wrong with
// it, or "", and must not repeat it: it may be a secret.
func (d *decoder) scalar(use func(string) (problem string)) reader {
	return func(n *node) {
		if n.Text == nil {
			d.fail(n.Line, "must be a single value")
		} else if value, err := d.expand(*n.Text); err != nil {
			d.fail(n.Line, err.Error())
		} else if problem := use(value); problem != "" {
			d.fail(n.Line, problem)
		}
	}
}

// list reads each item of a list. A single value is a list of one.
func (d *decoder) list(read reader) reader {
	return func(n *node) {
		if n.Items == nil {
			read(n)
		}
		for _, item := range n.Items {
			read(item)
		}
	}
}

func (d *decoder) text(to *string) reader {
	return d.scalar(func(value string) string {
		if *to = value; strings.TrimSpace(value) == "" {
			return "is empty"
		}
		return ""
	})
}

func (d *decoder) choice(to *string, choices ...string) reader {
	*to = choices[0]
	return d.scalar(func(value string) string {
		var ok bool
		if *to, ok = among(choices, value); !ok {
			return "must be " + oneOf(choices)
		}
		return ""
	})
}

func (d *decoder) flag(to *bool) reader {
	return d.scalar(func(value string) string {
		_, *to = among([]string{"true", "yes", "on"}, value)
		if _, off := among([]string{"false", "no", "off"}, value); !*to && !off {
			return "must be true or false"
		}
		return ""
	})
}

func (d *decoder) number(to *int, standard, most int) reader {
	*to = standard
	return d.scalar(func(value string) string {
		// Helm writes a million as 1e+06. Some people write a thousand as 1.000.
		ambiguous := strings.Contains(value, ".") && !strings.ContainsAny(value, "eE")
		n, err := strconv.ParseFloat(strings.ReplaceAll(value, "_", ""), 64)
		if *to = int(n); err != nil || ambiguous || float64(*to) != n || *to < 1 || *to > most {
			return fmt.Sprintf("must be a whole number from 1 to %d", most)
		}
		return ""
	})
}

func (d *decoder) duration(to *time.Duration, standard, least time.Duration) reader {
	*to = standard
	return d.scalar(func(value string) string {
		var err error
		if *to, err = time.ParseDuration(strings.ToLower(strings.ReplaceAll(value, " ", ""))); err != nil {
			return "must be a number with the unit ms, s, m or h, such as 30s or 24h"
		}
		if *to < least {
			return fmt.Sprintf("must be at least %s", least)
		}
		return ""
	})
}

// among returns the choice that a word is, in any letter case.
func among(choices []string, word string) (string, bool) {
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, word) })
	if i < 0 {
		return "", false
	}
	return choices[i], true
}

// Package config reads what a gateway is told to do: the process's settings from the
// environment, and its collections and subscribers from files that may change at any time.
package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/sdgate/sdgate/internal/export"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/origin/dump"
	"github.com/sdgate/sdgate/internal/origin/poll"
	"github.com/sdgate/sdgate/internal/origin/view"
	"github.com/sdgate/sdgate/internal/table"
)

// Config is the collections and subscribers in force, with their secrets resolved.
type Config struct {
	Collections map[string]Collection
	Subscribers map[string]Subscriber

	// Problems is what is wrong with the files. An entry with a problem is in force as it
	// last was without one, if it ever was.
	Problems []Problem
}

// Collection has one origin. See key for what the tags mean.
type Collection struct {
	Poll *poll.Settings `key:"poll,shown"`
	Dump *dump.Settings `key:"dump,shown"`
	View *view.Settings `key:"view,shown"`

	// Receive is an origin too, but every server takes pushes, so it has no worker.
	Receive *Access `key:"receive,shown"`
	Serve   *Access `key:"serve,shown"`

	Table     *table.Settings `key:"table,shown"`
	MaxDelete string          `key:"maxDelete,shown" is:"percent"`

	History   time.Duration `key:"history,shown"`
	Deletions time.Duration `key:"deletions,shown"`
}

// Origin returns the origin that a worker runs, or nil if the collection is received.
func (c Collection) Origin() origin.Origin {
	for _, k := range keysOf(reflect.ValueOf(c)) {
		if o, ok := reflect.TypeAssert[origin.Origin](k.value); ok && !k.value.IsNil() {
			return o
		}
	}
	return nil
}

// Exports returns some limits with what the collection says of whole documents.
func (c Collection) Exports(limits export.Settings) export.Settings {
	limits.Table = c.Table
	if percent, given := parsePercent(c.MaxDelete); given {
		limits.MaxDelete = cmp.Or(percent, -1)
	}
	return limits
}

// Origins returns the keys of its origins, of which a valid collection has one.
func (c Collection) Origins() (given []string) {
	for _, k := range keysOf(reflect.ValueOf(c)) {
		if _, ok := reflect.TypeAssert[origin.Origin](k.value); (ok || k.name == "receive") && !k.value.IsNil() {
			given = append(given, k.name)
		}
	}
	return given
}

// Check requires exactly one origin.
func (c Collection) Check() error {
	switch given := c.Origins(); {
	case len(given) == 0:
		return errors.New("needs poll, with the url of a source, or dump, view or receive")
	case len(given) > 1:
		return fmt.Errorf("has both %s and %s, but a collection has one origin; make two collections", given[0], given[1])
	case c.Table != nil && c.Dump == nil && c.Receive == nil:
		return errors.New("table is only for dump or receive")
	}
	return nil
}

// Subscriber says what is sent where.
type Subscriber struct {
	httpclient.Settings
	Collections []string `key:"collections,shown" is:"collection"`
	Format      string   `key:"format,shown" oneOf:"atom json resource sparql"`
	Graph       string   `key:"graph,shown" is:"iri"`
	QueryURL    string   `key:"queryUrl,shown" is:"url"`
	Context     string   `key:"context,shown,json" is:"context"`
	Rate        string   `key:"rate,shown" is:"rate"`
	Gzip        bool     `key:"gzip,shown"`
	SigningKeys []string `key:"signingKeys,words" is:"signingKeys"`
	Start       string   `key:"start,shown" oneOf:"beginning now"`
	Batch       Batch    `key:"batch,shown"`
	OnReject    string   `key:"onReject,shown" oneOf:"park block"`
	Paused      bool     `key:"paused,shown"`
}

// Batch is the bounds of one request.
type Batch struct {
	Entries int           `key:"entries,shown" default:"100" max:"100000"`
	Bytes   int           `key:"bytes,shown" default:"1000000" max:"1073741824"`
	Wait    time.Duration `key:"wait,shown"`
}

// Check refuses keys that do not go together.
func (s Subscriber) Check() error {
	switch {
	case len(s.Collections) == 0:
		return errors.New(`collections is required; for all of them, write collections: ["*"]`)
	case s.Graph != "" && s.Format != "sparql" && s.Format != "resource":
		return errors.New("graph is only for format: sparql or resource")
	case s.QueryURL != "" && s.Format != "sparql":
		return errors.New("queryUrl is only for format: sparql")
	case s.Context != "" && s.Format != "json":
		return errors.New("context is only for format: json")
	}
	return nil
}

// everyCollection stands for all of them in a subscriber's list.
const everyCollection = "*"

func (s Subscriber) takes(collection string) bool {
	return slices.Contains(s.Collections, collection) || slices.Contains(s.Collections, everyCollection)
}

// CollectionsOf returns the collections in force that a subscriber takes, sorted.
func (c *Config) CollectionsOf(s Subscriber) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Collections)), func(name string) bool { return !s.takes(name) })
}

// SubscribersOf returns the subscribers that take a collection, sorted.
func (c *Config) SubscribersOf(collection string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Subscribers)), func(name string) bool { return !c.Subscribers[name].takes(collection) })
}

// Lineage returns a collection and, if it is a view, each that it is made from in turn.
func (c *Config) Lineage(collection string) []string {
	if view := c.Collections[collection].View; view != nil {
		return append([]string{collection}, c.Lineage(view.Of)...)
	}
	return []string{collection}
}

// Err returns all the problems as one error, a line each, or nil.
func (c *Config) Err() error {
	var errs []error
	for _, problem := range c.Problems {
		errs = append(errs, problem)
	}
	return errors.Join(errs...)
}

// Summary is a configuration without its secrets, under the keys of the file.
type Summary struct {
	Collections map[string]json.RawMessage `json:"collections"`
	Subscribers map[string]json.RawMessage `json:"subscribers"`
}

// Summary returns what may be shown of the configuration.
func (c *Config) Summary() Summary { return Summary{showAll(c.Collections), showAll(c.Subscribers)} }

func showAll[T Collection | Subscriber](entries map[string]T) map[string]json.RawMessage {
	shown := map[string]json.RawMessage{}
	for name, entry := range entries {
		shown[name] = key{value: reflect.ValueOf(entry)}.show()
	}
	return shown
}

// Problem is one mistake. It holds no secret.
type Problem struct {
	File    string // or the name of a variable
	Line    int    // zero if it has none
	Message string
}

func (p Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return p.File + ":" + strconv.Itoa(p.Line) + ": " + p.Message
}

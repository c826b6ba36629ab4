// Package config reads what a gateway is told to do: the process's settings from the
// environment, and its collections and subscribers from files that may change at any time.
package config

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/sdgate/sdgate/internal/httpclient"
)

// Config is the collections and subscribers in force, with their secrets resolved.
type Config struct {
	Collections map[string]Collection
	Subscribers map[string]Subscriber

	// Problems is what is wrong with the files. An entry with a problem is in force as it
	// last was without one, if it ever was.
	Problems []Problem
}

// Collection has either Poll or Receive.
type Collection struct {
	Poll    *Poll
	Receive *Access
	Serve   *Access
}

// Poll says how a source is polled.
type Poll struct {
	httpclient.Settings
	Collection string
	Types      []string
	AllowHosts []string

	Interval    time.Duration
	Concurrency int
	Overlap     time.Duration
	Snapshot    string // first or never
	Resync      time.Duration
	NotFound    string // retry or delete
}

// Subscriber says what is sent where.
type Subscriber struct {
	httpclient.Settings
	Collections []string

	Format      string
	Graph       string
	Gzip        bool
	SigningKeys []string

	Start    string // beginning or now
	Batch    Batch
	OnReject string // park or block
	Paused   bool
}

// Batch is the bounds of one request.
type Batch struct {
	Entries, Bytes int
	Wait           time.Duration
}

// everyCollection stands for all of them in a subscriber's list.
const everyCollection = "*"

// CollectionsOf returns the collections in force that a subscriber takes, sorted.
func (c *Config) CollectionsOf(s Subscriber) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Collections)), func(name string) bool {
		return !slices.Contains(s.Collections, name) && !slices.Contains(s.Collections, everyCollection)
	})
}

// Err returns all the problems as one error, a line each, or nil.
func (c *Config) Err() error {
	var errs []error
	for _, problem := range c.Problems {
		errs = append(errs, problem)
	}
	return errors.Join(errs...)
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

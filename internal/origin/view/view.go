// Package view is the origin that derives a log from that of another collection, its base.
//
// A view's log has only what may be seen, so nothing downstream knows of filters. After an edit
// that is untrue for a while, so each definition has an edition. Nothing leaves the log until
// it is marked with the edition that is configured.
package view

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sdgate/sdgate/internal/origin"
)

// Settings is the view block of a collection. Each list that has items narrows it.
type Settings struct {
	Of         string   `key:"of,required,shown" is:"collection"`
	Types      []string `key:"types,shown,needsValue" is:"fullIRI"`
	Prefixes   []string `key:"prefixes,shown,needsValue" is:"fullIRI"`
	Properties []string `key:"properties,shown,needsValue" is:"fullIRI"`
	Omit       []string `key:"omit,shown,needsValue" is:"fullIRI"`

	Base Base // which the loader fills in
}

// Base is what a view must know of its base's definition.
type Base struct {
	Edition  string // if it is a view too
	Received bool   // so it has no first load to wait for
}

// Check requires one base.
func (s Settings) Check() error {
	if s.Of == "*" {
		return errors.New("of must name one collection")
	}
	return nil
}

const editionPrefix = "view-"

// Edition stands for all that decides what the view shows. It is part of the storage format.
func (s *Settings) Edition() string {
	text := fmt.Appendf(nil, "%q %q", s.Of, s.Base.Edition)
	for _, list := range [][]string{s.Types, s.Prefixes, s.Properties, s.Omit} {
		text = fmt.Appendf(text, " %q", slices.Compact(slices.Sorted(slices.Values(list))))
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%s%x", editionPrefix, sum[:16])
}

// Source implements origin.Origin.
func (s *Settings) Source() string { return s.Of }

// MaxSilence implements origin.Origin. How far a view has read its base says more.
func (s *Settings) MaxSilence() time.Duration { return math.MaxInt64 }

// Probe implements origin.Origin. A view has no source outside the gateway.
func (s *Settings) Probe(context.Context, origin.Env) ([]origin.Finding, error) {
	return []origin.Finding{{Label: "view", Text: "it is made from the log of " + s.Of}}, nil
}

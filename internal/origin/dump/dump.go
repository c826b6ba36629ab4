// Package dump is the origin that reads a whole export at intervals, and logs only the difference.
package dump

import (
	"cmp"
	"context"
	"errors"
	"io"
	"reflect"
	"time"

	"github.com/sdgate/sdgate/internal/export"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/state"
)

// Settings is the dump block of a collection.
type Settings struct {
	httpclient.Settings
	URL        string        `key:"url,shown" is:"url"` // which is optional here
	File       string        `key:"file,shown" is:"path"`
	Interval   time.Duration `key:"interval,shown" min:"10ms"`
	Type       string        `key:"type,shown" is:"mediaType"`
	AllowHosts []string      `key:"allowHosts,shown" is:"host"`
}

// Check requires a URL or a file.
func (s Settings) Check() error {
	switch {
	case (s.URL == "") == (s.File == ""):
		return errors.New("takes either url or file")
	case s.File != "" && (s.AllowHosts != nil || !reflect.DeepEqual(s.Settings, httpclient.Settings{Timeout: s.Timeout})):
		return errors.New("has a file, so it takes no auth, headers, tls or allowHosts")
	}
	return nil
}

// Source implements origin.Origin.
func (s *Settings) Source() string { return cmp.Or(s.File, iri.Public(s.URL)) }

// MaxSilence implements origin.Origin.
func (s *Settings) MaxSilence() time.Duration { return origin.Silence(s.interval(), s.Timeout) }

func (s *Settings) interval() time.Duration {
	if s.File != "" {
		return cmp.Or(s.Interval, 10*time.Second)
	}
	return cmp.Or(s.Interval, time.Hour)
}

// A place is where exports turn up.
type place interface {
	// fetch returns nil if the export is known to be the one that was seen. It returns an
	// unsettledError if there is one that may still be being written.
	fetch(ctx context.Context, seen state.Export, progress func(read, total int64)) (*fetched, error)
}

// fetched is an export, and how to know it again.
type fetched struct {
	export.Export
	io.Closer
	tag, modified string
	check         func() error // whether it is still as it was fetched, if it can change
}

func (s *Settings) open(env origin.Env) (place, error) {
	if s.File != "" {
		return &file{path: s.File, settings: env.Export, quiet: min(max(s.interval(), 2*time.Second), 10*time.Second)}, nil
	}
	settings := s.Settings
	settings.URL = s.URL
	client, err := httpclient.New(settings, 1, s.AllowHosts)
	if err != nil {
		return nil, err
	}
	client.KeepCookies()
	return &remote{client: client, settings: env.Export, timeout: cmp.Or(s.Timeout, 30*time.Second)}, nil
}

// declare gives an export the type that the settings name.
func (s *Settings) declare(f *fetched) {
	if s.Type != "" {
		f.Type, f.Name = s.Type, ""
	}
}

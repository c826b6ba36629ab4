// Package poll is the origin that polls an SDShare source.
package poll

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/source"
	"github.com/sdgate/sdgate/poller"
)

// Settings is the poll block of a collection.
type Settings struct {
	httpclient.Settings
	Collection  string        `key:"collection,shown"`
	Types       []string      `key:"types,shown" is:"mediaType"`
	AllowHosts  []string      `key:"allowHosts,shown" is:"host"`
	Interval    time.Duration `key:"interval,shown" default:"10s" min:"10ms"`
	Concurrency int           `key:"concurrency,shown" default:"16" max:"1000"`
	Overlap     time.Duration `key:"overlap,shown" default:"5m"`
	Snapshot    string        `key:"snapshot,shown" oneOf:"first never"`
	Resync      time.Duration `key:"resync,shown"`
	Rate        string        `key:"rate,shown" is:"rate"`
	NotFound    string        `key:"notFound,shown" oneOf:"retry delete"`
}

// Source implements origin.Origin.
func (s *Settings) Source() string { return iri.Public(s.URL) }

// MaxSilence implements origin.Origin.
func (s *Settings) MaxSilence() time.Duration { return origin.Silence(s.Interval, s.Timeout) }

// NewWorker implements origin.Origin.
func (s *Settings) NewWorker(env origin.Env) (origin.Worker, error) {
	client, err := httpclient.New(s.Settings, s.Concurrency+1, s.AllowHosts)
	if err != nil {
		return nil, err
	}
	limiter := httpclient.NewLimiter(httpclient.ParseRate(s.Rate))
	client.KeepCookies()
	client.Limit(limiter)
	return limitedPoller{limiter: limiter, Poller: poller.New(poller.Config{
		Collection: env.Collection, Logger: env.Logger,
		URL: client.URL, Select: s.Collection, Types: s.Types,
		Client: client.Client, Timeout: s.Timeout, Redact: client.Redact,
		Interval: s.Interval, Overlap: cmp.Or(s.Overlap, -1), Concurrency: s.Concurrency,
		Snapshot: s.Snapshot == "first", Resync: s.Resync, ScratchDir: env.Export.ScratchDir, MaxDelete: env.Export.MaxDelete,
		NotFoundDeletes: s.NotFound == "delete", MaxPageBytes: env.MaxPageBytes, MaxXMLDepth: env.Export.MaxXMLDepth,
	}, env.Conn, env.Store)}, nil
}

type limitedPoller struct {
	*poller.Poller
	limiter *httpclient.Limiter
}

func (p limitedPoller) Status() poller.Status {
	s := p.Poller.Status()
	s.RateLimited = p.limiter.IsHolding()
	return s
}

// Probe implements origin.Origin.
func (s *Settings) Probe(ctx context.Context, env origin.Env) ([]origin.Finding, error) {
	cfg, err := s.SourceConfig(env)
	if err != nil {
		return nil, err
	}
	return Findings(ctx, cfg)
}

// SourceConfig returns how to read the source without a poller.
func (s *Settings) SourceConfig(env origin.Env) (source.Config, error) {
	client, err := httpclient.New(s.Settings, 1, s.AllowHosts)
	if err != nil {
		return source.Config{}, err
	}
	client.KeepCookies()
	return source.Config{
		URL: client.URL, Select: s.Collection, Types: s.Types, Client: client.Client, Timeout: s.Timeout, Redact: client.Redact,
		NotFoundDeletes: s.NotFound == "delete", MaxPageBytes: env.MaxPageBytes, MaxXMLDepth: env.Export.MaxXMLDepth,
	}, nil
}

// Findings probes a source.
func Findings(ctx context.Context, cfg source.Config) ([]origin.Finding, error) {
	f, err := source.New(cfg).Probe(ctx)
	if err != nil {
		return nil, err
	}
	return []origin.Finding{
		{Label: "dialect", Text: f.Dialect},
		{Label: "formats", Text: cmp.Or(strings.Join(f.Formats, ", "), "none stated")},
		{Label: "fragment", Text: f.Fragment},
		{Label: "snapshot", Text: f.Snapshot},
		{Label: "since", Text: f.Since},
	}, nil
}

package config

import "github.com/sdgate/sdgate/internal/iri"

// Summary is a configuration without its secrets, under the keys of the file.
type Summary struct {
	Collections map[string]collectionSummary `json:"collections"`
	Subscribers map[string]subscriberSummary `json:"subscribers"`
}

type collectionSummary struct {
	Poll    *pollSummary   `json:"poll,omitempty"`
	Receive *accessSummary `json:"receive,omitempty"`
	Serve   *accessSummary `json:"serve,omitempty"`
}

type pollSummary struct {
	URL         string   `json:"url"`
	Collection  string   `json:"collection,omitempty"`
	Types       []string `json:"types,omitempty"`
	AllowHosts  []string `json:"allowHosts,omitempty"`
	Interval    string   `json:"interval"`
	Concurrency int      `json:"concurrency"`
	Overlap     string   `json:"overlap"`
	Snapshot    string   `json:"snapshot"`
	Resync      string   `json:"resync"`
	NotFound    string   `json:"notFound"`
	Timeout     string   `json:"timeout"`
}

type accessSummary struct {
	Anonymous bool `json:"anonymous"`
}

type subscriberSummary struct {
	URL         string       `json:"url"`
	Collections []string     `json:"collections"`
	Format      string       `json:"format"`
	Graph       string       `json:"graph,omitempty"`
	Gzip        bool         `json:"gzip"`
	Start       string       `json:"start"`
	Batch       batchSummary `json:"batch"`
	Timeout     string       `json:"timeout"`
	OnReject    string       `json:"onReject"`
	Paused      bool         `json:"paused"`
}

type batchSummary struct {
	Entries int    `json:"entries"`
	Bytes   int    `json:"bytes"`
	Wait    string `json:"wait"`
}

// Summary returns what may be shown of the configuration. It names each thing that it
// shows, so that a new key stays hidden until it is added here.
func (c *Config) Summary() Summary {
	summary := Summary{map[string]collectionSummary{}, map[string]subscriberSummary{}}
	for name, collection := range c.Collections {
		summary.Collections[name] = collectionSummary{collection.Poll.summary(), collection.Receive.summary(), collection.Serve.summary()}
	}
	for name, s := range c.Subscribers {
		summary.Subscribers[name] = subscriberSummary{
			URL: iri.Public(s.URL), Collections: s.Collections, Format: s.Format, Graph: s.Graph, Gzip: s.Gzip, Start: s.Start,
			Batch:   batchSummary{s.Batch.Entries, s.Batch.Bytes, s.Batch.Wait.String()},
			Timeout: s.Timeout.String(), OnReject: s.OnReject, Paused: s.Paused,
		}
	}
	return summary
}

func (p *Poll) summary() *pollSummary {
	if p == nil {
		return nil
	}
	return &pollSummary{
		URL: iri.Public(p.URL), Collection: p.Collection, Types: p.Types, AllowHosts: p.AllowHosts,
		Interval: p.Interval.String(), Concurrency: p.Concurrency, Overlap: p.Overlap.String(),
		Snapshot: p.Snapshot, Resync: p.Resync.String(), NotFound: p.NotFound, Timeout: p.Timeout.String(),
	}
}

func (a *Access) summary() *accessSummary {
	if a == nil {
		return nil
	}
	return &accessSummary{a.Anonymous}
}

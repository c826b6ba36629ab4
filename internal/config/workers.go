package config

import (
	"strings"

	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/pusher"
)

// Poller returns what the block says to a poller.
func (p *Poll) Poller(env Env, client *httpclient.Client) poller.Config {
	return poller.Config{
		URL: client.URL, Select: p.Collection, Types: p.Types,
		Client: client.Client, Timeout: p.Timeout, Redact: client.Redact,
		Interval: p.Interval, Overlap: p.Overlap, Concurrency: p.Concurrency,
		Snapshot: p.Snapshot == "first", Resync: p.Resync, ScratchDir: env.DataDir,
		NotFoundDeletes: p.NotFound == "delete",
		MaxPageBytes:    env.MaxPageBytes, MaxXMLDepth: env.MaxXMLDepth,
	}
}

// Pusher returns what the block says to a pusher.
func (s Subscriber) Pusher(client *httpclient.Client) pusher.Config {
	// The client never sees the signing keys, but the subscriber has them to repeat.
	redact := func(text string) string {
		for _, key := range s.SigningKeys {
			text = strings.ReplaceAll(text, strings.TrimPrefix(key, "whsec_"), "[redacted]")
		}
		return client.Redact(text)
	}
	return pusher.Config{
		URL: client.URL, Client: client.Client, Timeout: s.Timeout, Redact: redact,
		Format: pusher.Format(s.Format), Graph: s.Graph, Gzip: s.Gzip, SigningKeys: s.SigningKeys,
		MaxEntries: s.Batch.Entries, MaxBytes: s.Batch.Bytes, Wait: s.Batch.Wait,
		StartNow: s.Start == "now", Block: s.OnReject == "block", Paused: s.Paused,
	}
}

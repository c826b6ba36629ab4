package gateway

import (
	"log/slog"
	"reflect"
	"strings"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/pusher"
)

// job is the polling of a collection, or its delivery to one subscriber. It holds just the
// settings that its worker uses, so that no other edit interrupts that.
type job struct {
	collection string
	poll       *config.Poll

	subscriber string // empty for polling
	push       config.Subscriber
	polled     bool
}

func pollJob(collection string) string { return "poll/" + collection }

func pushJob(subscriber, collection string) string { return "push/" + subscriber + "/" + collection }

func jobsOf(cfg *config.Config) map[string]job {
	jobs := map[string]job{}
	for name, c := range cfg.Collections {
		if c.Poll != nil {
			jobs[pollJob(name)] = job{collection: name, poll: c.Poll}
		}
	}
	for name, s := range cfg.Subscribers {
		taken := cfg.CollectionsOf(s)
		s.Collections = nil
		for _, c := range taken {
			jobs[pushJob(name, c)] = job{collection: c, subscriber: name, push: s, polled: cfg.Collections[c].Poll != nil}
		}
	}
	return jobs
}

func (j job) equal(other job) bool { return reflect.DeepEqual(j, other) }

func (j job) role() config.Role {
	if j.poll != nil {
		return config.Poller
	}
	return config.Pusher
}

func (j job) logger(base *slog.Logger) *slog.Logger {
	if j.poll != nil {
		return base.With("collection", j.collection)
	}
	return base.With("subscriber", j.subscriber, "collection", j.collection)
}

func (j job) client() (*httpclient.Client, error) {
	if j.poll != nil {
		return httpclient.New(j.poll.Settings, j.poll.Concurrency+1, j.poll.AllowHosts)
	}
	return httpclient.New(j.push.Settings, 1, nil)
}

func (j job) pollerConfig(env config.Env, client *httpclient.Client, logger *slog.Logger) poller.Config {
	p := j.poll
	return poller.Config{
		Collection: j.collection, Logger: logger,
		URL: client.URL, Select: p.Collection, Types: p.Types,
		Client: client.Client, Timeout: p.Timeout, Redact: client.Redact,
		Interval: p.Interval, Overlap: p.Overlap, Concurrency: p.Concurrency,
		Snapshot: p.Snapshot == "first", Resync: p.Resync, ScratchDir: env.DataDir,
		NotFoundDeletes: p.NotFound == "delete", MaxPageBytes: env.MaxPageBytes, MaxXMLDepth: env.MaxXMLDepth,
	}
}

func (j job) pusherConfig(client *httpclient.Client, logger *slog.Logger) pusher.Config {
	s := j.push
	// The client never sees the signing keys, but the subscriber has them to repeat.
	redact := func(text string) string {
		for _, key := range s.SigningKeys {
			text = strings.ReplaceAll(text, strings.TrimPrefix(key, "whsec_"), "[redacted]")
		}
		return client.Redact(text)
	}
	return pusher.Config{
		Subscriber: j.subscriber, Collection: j.collection, Logger: logger,
		URL: client.URL, Client: client.Client, Timeout: s.Timeout, Redact: redact,
		Format: pusher.Format(s.Format), Graph: s.Graph, Gzip: s.Gzip, SigningKeys: s.SigningKeys,
		MaxEntries: s.Batch.Entries, MaxBytes: s.Batch.Bytes, Wait: s.Batch.Wait,
		StartNow: s.Start == "now", AwaitLoad: j.polled, Block: s.OnReject == "block", Paused: s.Paused,
	}
}

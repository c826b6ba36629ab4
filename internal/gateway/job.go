package gateway

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/pusher"
)

// job is what a lease is held for: filling a collection from its origin, or delivering it to
// one subscriber. It has just the settings that its worker uses, so no other edit interrupts that.
type job struct {
	role       config.Role
	collection string
	origin     origin.Origin
	exports    config.Collection // only what concerns those

	subscriber      string
	push            config.Subscriber
	awaitLoad       bool
	history         time.Duration
	sharesGraphWith []string
}

func originJob(collection string) string { return "poll/" + collection }

func pushJob(subscriber, collection string) string { return "push/" + subscriber + "/" + collection }

func jobsOf(cfg *config.Config) map[string]job {
	jobs, writers := map[string]job{}, graphWriters(cfg)
	for name, c := range cfg.Collections {
		if o := c.Origin(); o != nil {
			jobs[originJob(name)] = job{role: config.Poller, collection: name, origin: o, exports: config.Collection{Table: c.Table, MaxDelete: c.MaxDelete}}
		}
	}
	for name, s := range cfg.Subscribers {
		taken := cfg.CollectionsOf(s)
		s.Collections, s.QueryURL = nil, ""
		for _, c := range taken {
			jobs[pushJob(name, c)] = job{
				role: config.Pusher, collection: c, subscriber: name, push: s, awaitLoad: cfg.Collections[c].Origin() != nil, history: cfg.Collections[c].History,
				sharesGraphWith: slices.DeleteFunc(slices.Clone(writers[graph{s.URL, s.Graph}]), func(other string) bool { return other == c }),
			}
		}
	}
	return jobs
}

// groupsOf keeps the jobs of a subscriber with a rate on one replica, where they share a limiter.
func groupsOf(jobs map[string]job) map[string]string {
	groups := map[string]string{}
	for name, j := range jobs {
		if j.push.Rate != "" {
			groups[name] = "rate/" + j.subscriber
		}
	}
	return groups
}

type graph struct{ url, name string }

// graphWriters returns the collections that go to each named graph. By default each has its own.
func graphWriters(cfg *config.Config) map[graph][]string {
	writers := map[graph][]string{}
	for _, s := range cfg.Subscribers {
		if g := (graph{s.URL, s.Graph}); g.name != "" {
			writers[g] = slices.Compact(slices.Sorted(slices.Values(append(writers[g], cfg.CollectionsOf(s)...))))
		}
	}
	return writers
}

// runner is the worker of either kind of job.
type runner interface {
	// run works until ctx ends, and may then tidy up until closing does.
	run(ctx, closing context.Context) error
	// drain starts no further round, and reports whether the one under way needs time to finish.
	drain() bool
	Err() error
	// answer gives the status, and passes on the command if there is one.
	answer(context.Context, worker.Command) answer
}

func (j job) newRunner(env origin.Env, current func() *config.Config, limiter *httpclient.Limiter) (runner, error) {
	if j.origin != nil {
		env.Export = j.exports.Exports(env.Export)
		w, err := j.origin.NewWorker(env)
		return intake{w}, err
	}
	s := j.push
	client, err := httpclient.New(s.Settings, 1, nil)
	if err != nil {
		return nil, err
	}
	var pace func(context.Context) (func(), error)
	if limiter != nil {
		client.Limit(limiter)
		pace = client.Reserve
	}
	// The client never sees the signing keys, but the subscriber has them to repeat.
	redact := func(text string) string {
		for _, key := range s.SigningKeys {
			text = strings.ReplaceAll(text, strings.TrimPrefix(key, "whsec_"), "[redacted]")
		}
		return client.Redact(text)
	}
	return delivery{pusher.New(pusher.Config{
		Subscriber: j.subscriber, Collection: j.collection, Logger: env.Logger,
		URL: client.URL, Client: client.Client, Timeout: s.Timeout, Redact: redact, Pace: pace,
		Format: pusher.Format(s.Format), Context: s.Context, Graph: s.Graph, SharesGraphWith: j.sharesGraphWith, Gzip: s.Gzip, SigningKeys: s.SigningKeys,
		MaxEntries: s.Batch.Entries, MaxBytes: s.Batch.Bytes, Wait: s.Batch.Wait,
		StartNow: s.Start == "now", AwaitLoad: j.awaitLoad, Block: s.OnReject == "block", Paused: s.Paused, History: j.history,
		Edition: func() string {
			if c, configured := current().Collections[j.collection]; configured {
				return c.Edition()
			}
			return "removed" // which no log has, since it may have been a view that was held back
		},
	}, env.Conn, env.Store)}, nil
}

type intake struct{ origin.Worker }

func (w intake) run(ctx, _ context.Context) error { return w.Run(ctx) }

func (w intake) drain() bool { return false }

func (w intake) answer(_ context.Context, c worker.Command) answer {
	a := answer{Poll: new(w.Status()), Error: textOf(w.Err()), Done: c.Action != ""}
	switch c.Action {
	case worker.Retry:
		w.Retry()
	case worker.GiveUp:
		a.Done = w.GiveUp(c.Resource)
	case worker.Resync, worker.Confirm:
		w.Resync(c.Action == worker.Confirm)
	}
	return a
}

type delivery struct{ *pusher.Pusher }

func (w delivery) run(ctx, closing context.Context) error {
	defer w.Close(closing) // Run waits only briefly for a store that is away
	return w.Run(ctx)
}

// drain asks for time, since a request to a subscriber cannot be recalled.
func (w delivery) drain() bool {
	w.Stop()
	return true
}

func (w delivery) answer(ctx context.Context, c worker.Command) answer {
	a := answer{Push: new(w.Status(ctx)), Error: textOf(w.Err()), Done: c.Action != ""}
	switch c.Action {
	case worker.Retry:
		w.Retry()
	case worker.GiveUp:
		a.Done = w.GiveUp(c.Resource)
	}
	return a
}

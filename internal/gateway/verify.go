package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/export"
	"github.com/sdgate/sdgate/internal/httpclient"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/sparql"
	"github.com/sdgate/sdgate/internal/verify"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/pusher"
	"github.com/sdgate/sdgate/state"
)

// VerifyRequest says what to compare, and who is told how it goes.
type VerifyRequest struct {
	Subscriber, Collection string // the second is optional
	Repair, Prune          bool

	// Dump is an export of all that the subscriber holds, or nil to query its store.
	Dump               io.Reader
	DumpName, DumpType string
	Exported           time.Time // when that began

	Progress func(verify.Progress)
	Found    func(verify.Finding) error
}

// Verified is the result for one collection.
type Verified struct {
	Collection string `json:"collection"`
	state.Verification
}

// verification is one run of Verify.
type verification struct {
	VerifyRequest
	*Operator
	cfg        *config.Config
	store      *state.Store
	subscriber config.Subscriber
	dump       export.Export
}

// Verify compares what a subscriber holds with the logs. Whatever keeps it from that is a result, and
// not an error.
func (o *Operator) Verify(ctx context.Context, request VerifyRequest) (results []Verified, err error) {
	v := &verification{VerifyRequest: request, Operator: o, cfg: o.current.config()}
	names, err := o.deliveriesOf(v.Subscriber, v.Collection)
	if err != nil {
		return nil, err
	}
	v.subscriber = v.cfg.Subscribers[v.Subscriber]
	if v.Dump == nil && pusher.Format(v.subscriber.Format) != pusher.SPARQL {
		return nil, fmt.Errorf("%w: only a triple store can be asked what it holds; give an export of %s with --dump", ErrRefused, v.Subscriber)
	}
	v.store, err = o.current.readyStore()
	if err != nil {
		return nil, err
	}
	if _, busy := o.verifying.LoadOrStore(v.Subscriber, true); busy {
		return nil, fmt.Errorf("%w: %s is being verified already", ErrRefused, v.Subscriber)
	}
	defer o.verifying.Delete(v.Subscriber)
	if v.Dump != nil {
		file, content, err := o.env.Limits().Export.Spool(v.Dump)
		if err != nil {
			return nil, fmt.Errorf("%w: the export is not taken: %w", ErrRefused, err)
		}
		defer func() { _ = file.Close() }()
		v.dump = export.Export{Content: content, Type: v.DumpType, Name: v.DumpName}
	}

	// An export is one copy of all the collections, and so is a graph that they share.
	size := 1
	if v.Dump != nil || v.subscriber.Graph != "" {
		size = max(len(names), 1)
	}
	for together := range slices.Chunk(names, size) {
		some, err := v.run(ctx, together)
		if err != nil {
			return nil, err
		}
		results = append(results, some...)
	}
	return results, nil
}

func (v *verification) run(ctx context.Context, names []string) (results []Verified, err error) {
	var collections []*verify.Collection
	for _, name := range v.sharing(names) {
		collections = append(collections, &verify.Collection{Name: name, Compared: slices.Contains(names, name), Target: v.targetOf(name)})
	}
	failure := v.compare(ctx, collections)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for _, c := range collections {
		if !c.Compared {
			continue
		} else if failure != nil {
			c.Result = state.Verification{Finished: time.Now().UTC(), Verdict: state.CannotTell, Reason: fmt.Sprintf("%.1000s", failure), Repairs: c.Result.Repairs}
		}
		c.Result.Of = c.Target
		if err := v.store.SaveVerification(ctx, v.Subscriber, c.Name, &c.Result); err != nil {
			return nil, err
		}
		r := c.Result
		v.logger.Info("verified a subscriber", "subscriber", v.Subscriber, "collection", c.Name, "verdict", r.Verdict,
			"missing", r.Missing, "different", r.Different, "extra", r.Extra, "unknown", r.Unknown, "repairs", r.Repairs)
		_, _ = v.send(ctx, pushJob(v.Subscriber, c.Name), worker.Command{Action: worker.Retry}) // it is stored, so this only hastens it
		results = append(results, Verified{c.Name, r})
	}
	return results, nil
}

func (v *verification) targetOf(collection string) state.Target {
	return state.Target{URL: iri.Public(v.subscriber.URL), Graph: cmp.Or(v.subscriber.Graph, sparql.GraphOf(collection))}
}

// sharing returns all the collections that go into the same copy as some.
func (v *verification) sharing(names []string) []string {
	all := slices.Concat(names, graphWriters(v.cfg)[graph{v.subscriber.URL, v.subscriber.Graph}])
	for _, other := range v.cfg.Subscribers {
		if v.Dump != nil && other.URL == v.subscriber.URL {
			all = append(all, v.cfg.CollectionsOf(other)...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (v *verification) compare(ctx context.Context, collections []*verify.Collection) error {
	asOf := v.Exported
	if v.Dump == nil || asOf.IsZero() {
		asOf = time.Now()
	}
	var runs []string
	for _, c := range collections {
		run, err := v.prepare(ctx, c, asOf)
		if err != nil {
			return err
		}
		runs = append(runs, run)
	}
	comparison := verify.New(v.env.DataDir, collections, asOf, v.Progress)
	defer comparison.Close()
	if err := v.readCopy(ctx, comparison, collections); err != nil {
		return err
	}
	for i, c := range collections {
		if now, err := v.store.Checkpoint(ctx, v.Subscriber, c.Name); err != nil {
			return err
		} else if c.Compared && v.Dump == nil && (now.Run != runs[i] || now.Rewind != nil) {
			return fmt.Errorf("%s began to be sent again while the store was read", c.Name)
		}
	}

	repairs := verify.Repairs{Store: v.store, Subscriber: v.Subscriber, Comparison: comparison, Repair: v.Repair, Prune: v.Prune}
	err := comparison.Finish(ctx, func(f verify.Finding) error { return cmp.Or(v.Found(f), repairs.Add(ctx, f)) })
	if err != nil {
		return err
	}
	return repairs.Flush(ctx)
}

func (v *verification) readCopy(ctx context.Context, into *verify.Comparison, collections []*verify.Collection) error {
	first := collections[slices.IndexFunc(collections, func(c *verify.Collection) bool { return c.Compared })]
	if v.Dump != nil {
		return v.readDump(ctx, into, first)
	}
	settings := v.subscriber.Settings
	settings.URL = cmp.Or(v.subscriber.QueryURL, settings.URL)
	client, err := httpclient.New(settings, 1, nil)
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if w := v.replicas.workers.get(pushJob(v.Subscriber, first.Name)); w != nil {
		client.Limit(w.limiter)
	} else if v.subscriber.Rate != "" {
		client.Limit(httpclient.NewLimiter(httpclient.ParseRate(v.subscriber.Rate)))
	}
	return into.ReadStore(ctx, sparql.Endpoint{Client: client, Timeout: settings.Timeout}, first.Target.Graph)
}

// readDump takes a table as the collection's own would be read, and relative identifiers as the log has them.
func (v *verification) readDump(ctx context.Context, into *verify.Comparison, c *verify.Collection) error {
	v.Progress(verify.Progress{Phase: "splitting the export"})
	end, err := c.Log.End(ctx)
	if err != nil {
		return err
	}
	if recent, err := c.Log.Recent(ctx, end); err != nil {
		return err
	} else if recent != nil {
		v.dump.Address = recent.Prefix
	}
	settings := v.env.Limits().Export
	d, err := settings.Split(ctx, v.dump, int(c.Log.MaxBody()))
	settings.Table = v.cfg.Collections[c.Name].Table
	if errors.Is(err, export.ErrTable) && settings.Table != nil {
		d, err = settings.Split(ctx, v.dump, int(c.Log.MaxBody()))
	}
	if err != nil {
		return fmt.Errorf("the export cannot be read: %w", err)
	}
	defer d.Close()
	return into.ReadExport(ctx, d)
}

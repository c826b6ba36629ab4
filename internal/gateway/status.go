package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/disk"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/receiver"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/pusher"
	"github.com/sdgate/sdgate/state"
)

// Status is how the whole gateway is doing, as one replica sees it. It holds no secret.
type Status struct {
	Healthy  bool      `json:"healthy"`
	UpToDate bool      `json:"upToDate"` // every collection and every delivery is
	Time     time.Time `json:"time"`
	Replica  string    `json:"replica"`
	Replicas []string  `json:"replicas"`
	Error    string    `json:"error,omitempty"` // why this replica is not ready

	FailingSince time.Time  `json:"failingSince,omitzero"`
	Disk         disk.Space `json:"disk,omitzero"` // of this replica's SDGATE_DATA_DIR

	Collections []CollectionStatus `json:"collections"`
	Deliveries  []DeliveryStatus   `json:"deliveries"`
	Config      ConfigStatus       `json:"config"`
}

// CollectionStatus is how a collection comes in.
type CollectionStatus struct {
	Name    string `json:"name"`
	Origin  string `json:"origin"`           // poll, dump, view or receive
	Source  string `json:"source,omitempty"` // a view's base; empty if it is received
	Served  bool   `json:"served"`
	Healthy bool   `json:"healthy"`
	Replica string `json:"replica,omitempty"`
	Error   string `json:"error,omitempty"`
	Currency
	poller.Status

	FailingSince time.Time `json:"failingSince,omitzero"` // for an error, a failed snapshot or a stopped resync
	WarningSince time.Time `json:"warningSince,omitzero"`
	Silent       bool      `json:"silent,omitempty"` // the source has not answered for longer than it should
	Pushes       *Pushes   `json:"pushes,omitempty"` // if it is received
}

// Pushes sums up what all replicas have been sent for a collection since they started.
type Pushes struct {
	Servers      int              `json:"servers"` // the replicas that take them
	Accepted     int              `json:"accepted"`
	Refused      int              `json:"refused"`
	LastAccepted time.Time        `json:"lastAccepted,omitzero"`
	LastRefusal  receiver.Refusal `json:"lastRefusal,omitzero"`

	unheard int       // replicas
	inexact bool      // the log may go on past where it is said to end
	refused time.Time // the last, also from before they started
}

// DeliveryStatus is how one collection goes out to one subscriber.
type DeliveryStatus struct {
	Subscriber string `json:"subscriber"`
	Collection string `json:"collection"`
	URL        string `json:"url"`
	Healthy    bool   `json:"healthy"`
	Replica    string `json:"replica,omitempty"`
	Error      string `json:"error,omitempty"` // the present one
	Currency
	pusher.Status

	FailingSince time.Time `json:"failingSince,omitzero"`
}

// ConfigStatus is the configuration in force on the replica that answers.
type ConfigStatus struct {
	Loaded time.Time `json:"loaded"`
	Errors []string  `json:"errors,omitempty"`
	config.Summary

	FailingSince time.Time `json:"failingSince,omitzero"`
}

// Status asks every worker, wherever it runs.
func (g *Gateway) Status(ctx context.Context) Status { return g.status(ctx, g.replicas.ask) }

// LocalStatus asks no other replica. It lists all that is configured, but only what
// runs here has figures, and a Replica or Servers. Its Healthy says nothing of the rest.
func (g *Gateway) LocalStatus(ctx context.Context) Status {
	return g.status(ctx, g.replicas.askOnlyThis)
}

func (g *Gateway) status(ctx context.Context, ask asker) Status {
	k := g.current.Get()
	s := Status{Time: time.Now().UTC(), Replica: g.replicas.name, Error: textOf(g.Ready()), Config: ConfigStatus{Loaded: k.loaded, Summary: k.summary}}
	s.Replicas = append([]string{}, k.share.Replicas...)
	s.Disk, s.Config.FailingSince = disk.Of(g.env.DataDir), g.replicas.failures.dateConfig(k.config)
	s.FailingSince = g.current.nats.Since()
	s.describe(k.config)

	var asking errgroup.Group
	asking.SetLimit(64)
	for i := range s.Collections {
		asking.Go(func() error { s.Collections[i].fill(ctx, ask, k.share); return nil })
	}
	for i := range s.Deliveries {
		asking.Go(func() error { s.Deliveries[i].fill(ctx, ask, k.share); return nil })
	}
	_ = asking.Wait()
	s.inheritWarnings(k.config)

	s.Healthy = s.Error == "" && len(s.Config.Errors) == 0 &&
		!slices.ContainsFunc(s.Collections, func(c CollectionStatus) bool { return !c.Healthy }) &&
		!slices.ContainsFunc(s.Deliveries, func(d DeliveryStatus) bool { return !d.Healthy })
	s.judgeCurrency(k.config)
	return s
}

// describe lists what is configured.
func (s *Status) describe(cfg *config.Config) {
	s.Collections, s.Deliveries = []CollectionStatus{}, []DeliveryStatus{}
	for _, problem := range cfg.Problems {
		s.Config.Errors = append(s.Config.Errors, problem.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Collections)) {
		c := CollectionStatus{Name: name, Origin: cfg.Collections[name].Origins()[0], Served: cfg.Collections[name].Serve != nil}
		if o := cfg.Collections[name].Origin(); o != nil {
			c.Source = o.Source()
		}
		s.Collections = append(s.Collections, c)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Subscribers)) {
		subscriber := cfg.Subscribers[name]
		for _, collection := range cfg.CollectionsOf(subscriber) {
			s.Deliveries = append(s.Deliveries, DeliveryStatus{Subscriber: name, Collection: collection, URL: iri.Public(subscriber.URL)})
		}
	}
}

// inheritWarnings has each view lack whatever its base may lack.
func (s *Status) inheritWarnings(cfg *config.Config) {
	own := map[string]CollectionStatus{}
	for _, c := range s.Collections {
		own[c.Name] = c
	}
	for i, c := range s.Collections {
		for _, from := range cfg.Lineage(c.Name)[1:] {
			if base := own[from]; base.Warning != "" {
				s.Collections[i].Warning, s.Collections[i].WarningSince = "it is made from "+from+", which warns: "+base.Warning, base.WarningSince
			}
		}
	}
}

func (c *CollectionStatus) fill(ctx context.Context, ask asker, share state.Share) {
	if c.Source == "" {
		c.fillReceived(ctx, ask, share.Replicas)
		return
	}
	a := ask.holder(ctx, share, question{Job: originJob(c.Name)})
	c.Replica, c.Error, c.FailingSince, c.WarningSince, c.Silent = a.Replica, a.Error, a.FailingSince, a.WarningSince, a.Silent
	if a.Poll != nil {
		c.Status = *a.Poll
	}
	c.warnOfRestore("its restored states are held back until it has caught up with " + c.Source)
	// What a snapshot leaves out may still come by the feed, but a dump has no other way.
	last := cmp.Or(c.LastResync, &state.Resync{})
	c.Healthy = c.Error == "" && c.FailingCount == 0 && c.Snapshot.Error == "" && last.Stopped == "" && (last.LeftOut == 0 || c.Origin == "poll")
}

// fillReceived counts a refused push against the sender, and not against the gateway's health.
func (c *CollectionStatus) fillReceived(ctx context.Context, ask asker, replicas []string) {
	c.Pushes = &Pushes{}
	p := c.Pushes
	for _, replica := range replicas {
		a := ask(ctx, replica, question{Received: c.Name})
		r := a.Receive
		if r == nil {
			if a.Error != "" {
				p.unheard++
			}
			continue
		}
		c.FailingSince, c.WarningSince = cmp.Or(c.FailingSince, a.FailingSince), cmp.Or(c.WarningSince, a.WarningSince)
		if a.Refused.After(p.refused) {
			p.refused = a.Refused
		}
		if r.Log.Last >= c.Log.Last {
			c.Log = r.Log
		}
		p.Servers, p.inexact = p.Servers+1, p.inexact || a.Inexact
		c.Resources, c.Logged = max(c.Resources, r.Resources), c.Logged+r.Logged
		c.Error, c.Warning = cmp.Or(c.Error, r.Error), cmp.Or(c.Warning, r.Warning)
		if r.LastExport != nil && (c.LastResync == nil || r.LastExport.Finished.After(c.LastResync.Finished)) {
			c.LastResync = r.LastExport
		}
		p.Accepted += r.Accepted
		if r.LastAccepted.After(p.LastAccepted) {
			p.LastAccepted = r.LastAccepted
		}
		p.Refused += r.Refused
		if r.LastRefusal.Time.After(p.LastRefusal.Time) {
			p.LastRefusal = r.LastRefusal
		}
	}
	if c.LastResync != nil {
		c.Warning = cmp.Or(c.Warning, c.LastResync.Lacks)
	}
	if p.Servers == 0 {
		c.Error = "no replica receives it; if this lasts, check SDGATE_ROLES and NATS"
	}
	c.warnOfRestore("its restored states are held back; have its senders push all that has changed since, and then run sdgate resync " + c.Name + " --confirm")
	c.Healthy = c.Error == "" && c.Warning == ""
}

func (c *CollectionStatus) warnOfRestore(advice string) {
	if r := c.Log.Restore; r.Held {
		c.Warning = strings.TrimSuffix("it was restored from a backup of "+r.Taken.Format(time.RFC3339)+", and "+advice+"; "+c.Warning, "; ")
		c.WarningSince = r.At.Logged
	}
}

func (d *DeliveryStatus) fill(ctx context.Context, ask asker, share state.Share) {
	a := ask.holder(ctx, share, question{Job: pushJob(d.Subscriber, d.Collection)})
	d.Replica, d.Error, d.FailingSince = a.Replica, a.Error, a.FailingSince
	if a.Push != nil {
		d.Status = *a.Push
	}
	d.State = cmp.Or(d.State, pusher.Starting)
	if d.Error != "" && d.State != pusher.Blocked {
		d.State = pusher.Failing
	}
	d.Healthy = d.State != pusher.Failing && d.State != pusher.Blocked && d.ParkedCount+d.SuspectCount == 0
}

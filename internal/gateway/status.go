package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/iri"
	"github.com/sdgate/sdgate/internal/receiver"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/pusher"
	"github.com/sdgate/sdgate/state"
)

// Status is how the whole gateway is doing, as one replica sees it. It holds no secret.
type Status struct {
	Healthy  bool      `json:"healthy"`
	Time     time.Time `json:"time"`
	Replica  string    `json:"replica"`
	Replicas []string  `json:"replicas"`
	Error    string    `json:"error,omitempty"` // why this replica is not ready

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
	poller.Status
	Pushes *Pushes `json:"pushes,omitempty"` // if it is received
}

// Pushes sums up what all replicas have been sent for a collection since they started.
type Pushes struct {
	Servers      int              `json:"servers"` // the replicas that take them
	Accepted     int              `json:"accepted"`
	Refused      int              `json:"refused"`
	LastAccepted time.Time        `json:"lastAccepted,omitzero"`
	LastRefusal  receiver.Refusal `json:"lastRefusal,omitzero"`
}

// DeliveryStatus is how one collection goes out to one subscriber.
type DeliveryStatus struct {
	Subscriber string `json:"subscriber"`
	Collection string `json:"collection"`
	URL        string `json:"url"`
	Healthy    bool   `json:"healthy"`
	Replica    string `json:"replica,omitempty"`
	Error      string `json:"error,omitempty"` // the present one
	pusher.Status
}

// ConfigStatus is the configuration in force on the replica that answers.
type ConfigStatus struct {
	Loaded time.Time `json:"loaded"`
	Errors []string  `json:"errors,omitempty"`
	config.Summary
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
	own := map[string]string{}
	for _, c := range s.Collections {
		own[c.Name] = c.Warning
	}
	for i, c := range s.Collections {
		for view := cfg.Collections[c.Name].View; view != nil; view = cfg.Collections[view.Of].View {
			if warning := own[view.Of]; warning != "" {
				s.Collections[i].Warning = "it is made from " + view.Of + ", which warns: " + warning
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
	c.Replica, c.Error = a.Replica, a.Error
	if a.Poll != nil {
		c.Status = *a.Poll
	}
	// What a snapshot leaves out may still come by the feed, but a dump has no other way.
	last := cmp.Or(c.LastResync, &state.Resync{})
	c.Healthy = c.Error == "" && c.FailingCount == 0 && c.Snapshot.Error == "" && last.Stopped == "" && (last.LeftOut == 0 || c.Origin == "poll")
}

// fillReceived counts a refused push against the sender, and not against the gateway's health.
func (c *CollectionStatus) fillReceived(ctx context.Context, ask asker, replicas []string) {
	c.Pushes = &Pushes{}
	p := c.Pushes
	for _, replica := range replicas {
		r := ask(ctx, replica, question{Received: c.Name}).Receive
		if r == nil {
			continue
		}
		p.Servers++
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
	c.Healthy = c.Error == "" && c.Warning == ""
}

func (d *DeliveryStatus) fill(ctx context.Context, ask asker, share state.Share) {
	a := ask.holder(ctx, share, question{Job: pushJob(d.Subscriber, d.Collection)})
	d.Replica, d.Error = a.Replica, a.Error
	if a.Push != nil {
		d.Status = *a.Push
	}
	d.State = cmp.Or(d.State, pusher.Starting)
	if d.Error != "" && d.State != pusher.Blocked {
		d.State = pusher.Failing
	}
	d.Healthy = d.State != pusher.Failing && d.State != pusher.Blocked && d.ParkedCount+d.SuspectCount == 0
}

package main

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
)

type replayCommand struct {
	client
	Subscriber string `arg:"" help:"The subscriber."`
	Collection string `short:"c" help:"Only this collection."`
	Since      string `placeholder:"TIME" help:"Only what was logged since then: 2024-05-17T12:00:00Z, 2024-05-17, or how long ago, as in 90m."`
}

func (c replayCommand) Run(ctx context.Context) error {
	return c.act(ctx, http.MethodPost, "subscribers", c.Subscriber, "replay", url.Values{"collection": {c.Collection}, "since": {c.Since}})
}

type resyncCommand struct {
	client
	Collection string `arg:"" help:"The collection."`
	Confirm    bool   `help:"Go on even if the snapshot deletes over half of the collection."`
}

func (c resyncCommand) Run(ctx context.Context) error {
	return c.act(ctx, http.MethodPost, "collections", c.Collection, "resync", url.Values{"confirm": {strconv.FormatBool(c.Confirm)}})
}

// target is a subscriber, one of its collections, or a collection's source.
type target struct {
	client
	Subscriber string `arg:"" optional:"" help:"The subscriber."`
	Collection string `short:"c" help:"Only this collection of the subscriber or, with no subscriber, this collection's source."`
}

func (t target) post(ctx context.Context, action string, query url.Values) error {
	switch {
	case t.Subscriber != "":
		query.Set("collection", t.Collection)
		return t.act(ctx, http.MethodPost, "subscribers", t.Subscriber, action, query)
	case t.Collection != "":
		return t.act(ctx, http.MethodPost, "collections", t.Collection, action, query)
	}
	return errors.New("name a subscriber, or a collection with --collection")
}

type retryCommand struct{ target }

func (c retryCommand) Run(ctx context.Context) error {
	return c.post(ctx, "retry", url.Values{})
}

type giveUpCommand struct {
	target
	Resource string `short:"r" required:"" placeholder:"URI" help:"The resource, as the status shows it."`
}

func (c giveUpCommand) Run(ctx context.Context) error {
	return c.post(ctx, "give-up", url.Values{"resource": {c.Resource}})
}

type removeCommand struct {
	client
	Kind string `arg:"" enum:"subscriber,collection" help:"subscriber or collection."`
	Name string `arg:"" help:"Its name."`
}

func (c removeCommand) Run(ctx context.Context) error {
	return c.act(ctx, http.MethodDelete, c.Kind+"s", c.Name, "", nil)
}

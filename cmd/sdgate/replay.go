package main

import (
	"context"
	"net/http"
	"net/url"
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

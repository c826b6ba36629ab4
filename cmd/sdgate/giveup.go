package main

import (
	"context"
	"net/url"
)

type giveUpCommand struct {
	client
	target
	Resource string `short:"r" required:"" placeholder:"URI" help:"The resource, as the status shows it."`
}

func (c giveUpCommand) Run(ctx context.Context) error {
	return c.target.act(ctx, c.client, "give-up", url.Values{"resource": {c.Resource}})
}

package main

import (
	"context"
	"net/url"
)

type retryCommand struct {
	client
	target
}

func (c retryCommand) Run(ctx context.Context) error {
	return c.target.act(ctx, c.client, "retry", url.Values{})
}

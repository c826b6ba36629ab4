package main

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
)

type resyncCommand struct {
	client
	Collection string `arg:"" help:"The collection."`
	Confirm    bool   `help:"Go on even if the snapshot deletes over half of the collection."`
}

func (c resyncCommand) Run(ctx context.Context) error {
	return c.act(ctx, http.MethodPost, "collections", c.Collection, "resync", url.Values{"confirm": {strconv.FormatBool(c.Confirm)}})
}

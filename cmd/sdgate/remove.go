package main

import (
	"context"
	"net/http"
)

type removeCommand struct {
	client
	Kind string `arg:"" enum:"subscriber,collection" help:"subscriber or collection."`
	Name string `arg:"" help:"Its name."`
}

func (c removeCommand) Run(ctx context.Context) error {
	return c.act(ctx, http.MethodDelete, c.Kind+"s", c.Name, "", nil)
}

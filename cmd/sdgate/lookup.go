package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/gateway"
)

type lookupCommand struct {
	client
	URI  string `arg:"" help:"Any of the resource's identifiers."`
	JSON bool   `help:"Print JSON."`
}

func (c lookupCommand) Run(ctx context.Context) error {
	result, err := call[gateway.Lookup](ctx, c.client, http.MethodGet, "lookup", url.Values{"uri": {c.URI}})
	switch {
	case err != nil:
		return err
	case c.JSON:
		printJSON(result)
	default:
		for _, s := range result.Stuck {
			fmt.Println(plain(fmt.Sprintf("a change is stuck on its way into %s, since %s: %s", s.Collection, s.Since.Format(time.RFC3339), s.Reason)))
		}
		for _, found := range result.Found {
			printFound(found)
		}
	}
	if len(result.Found)+len(result.Stuck) == 0 {
		return fmt.Errorf("no collection holds %s", plain(c.URI))
	}
	return nil
}

func printFound(f gateway.Found) {
	t := &table{}
	t.row("collection", f.Collection)
	for _, id := range f.Identifiers {
		t.row("identifier", id.IRI)
	}
	change := "changed"
	if f.Deleted {
		change = "deleted"
	}
	t.row(change, fmt.Sprintf("%s, by %s", f.Logged.Format(time.RFC3339), f.Origin))
	t.row("type", f.MediaType)
	for _, s := range f.Subscribers {
		t.row("subscriber", strings.TrimSuffix(s.Name+": "+s.State+": "+s.Reason, ": "))
	}
	fmt.Println(t)
	printBody("", f.State)
	fmt.Println()
}

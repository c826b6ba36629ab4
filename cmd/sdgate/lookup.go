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
		for _, found := range result.Found {
			printFound(found)
		}
	}
	if len(result.Found) == 0 {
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
	if f.BodyBase64 != nil {
		fmt.Printf("%d bytes that are not text; --json has them in Base64\n", len(f.BodyBase64))
	}
	for line := range strings.Lines(f.Body) {
		fmt.Println(plain(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	fmt.Println()
}

package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/history"
	"github.com/sdgate/sdgate/internal/receipt"
)

// timeLayout tells apart the events of one second.
const timeLayout = "2006-01-02T15:04:05.000Z07:00"

type historyCommand struct {
	client
	URI   string `arg:"" help:"Any identifier that the resource has or had."`
	Since string `placeholder:"TIME" help:"Only the states that it has been in since then: 2024-05-17T12:00:00Z, 2024-05-17, or how long ago, as in 90m."`
	Until string `placeholder:"TIME" help:"Only those that it was in until then."`
	JSON  bool   `help:"Print JSON, with the whole content of every state."`
}

func (c historyCommand) Run(ctx context.Context) error {
	result, err := call[gateway.History](ctx, c.client, http.MethodGet, "history", url.Values{"uri": {c.URI}, "since": {c.Since}, "until": {c.Until}})
	switch {
	case err != nil:
		return err
	case c.JSON:
		printJSON(result)
	default:
		for _, t := range result.Timelines {
			printTimeline(t)
		}
	}
	if len(result.Timelines) == 0 {
		return fmt.Errorf("no collection has a state of %s from that time", plain(c.URI))
	}
	return nil
}

func printTimeline(t history.Timeline) {
	if t.Kept == "" {
		fmt.Printf("%s keeps no history; set history on it to keep replaced states and deliveries\n", t.Collection)
	} else {
		fmt.Printf("%s keeps its history for %s\n", t.Collection, t.Kept)
	}
	if t.More {
		fmt.Println("there are earlier states; ask for them with --until")
	}
	for _, r := range t.States {
		fmt.Printf("\n%s  %s, by %s\n", r.Logged.Format(timeLayout), changeOf(r), plain(string(r.Origin)))
		printEvents(r.Deliveries)
		if d := r.Difference; d == nil {
			fmt.Println("  what changed is not known")
		} else if len(d.Removed)+len(d.Added) == 0 && !r.Deleted {
			fmt.Println("  it says the same as the state before it")
		} else if !r.First {
			printLines("  - ", strings.Join(d.Removed, "\n"))
			printLines("  + ", strings.Join(d.Added, "\n"))
		}
		printBody("  | ", r.State)
	}
	if len(t.Pruned) > 0 {
		fmt.Println("\ndeleted by verify --prune, while the log did not know it")
		printEvents(t.Pruned)
	}
	fmt.Println()
}

func changeOf(r history.Revision) string {
	switch {
	case r.Deleted:
		return "deleted"
	case r.First:
		return "created"
	}
	return "changed"
}

func printEvents(events []receipt.Event) {
	t := &table{}
	for _, e := range events {
		when := ""
		if !e.Time.IsZero() {
			when = e.Time.Format(timeLayout)
		}
		t.row("  "+e.Subscriber, string(e.Outcome), strings.Join(strings.Fields(when+" "+e.URL), " at "), e.Reason)
	}
	fmt.Print(t)
}

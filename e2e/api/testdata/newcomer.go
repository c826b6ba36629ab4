// This program sets only what is required. It appends two states of a resource, and prints
// what its subscriber is sent.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/pusher"
	"github.com/sdgate/sdgate/state"
	"github.com/sdgate/sdgate/subscriber"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	conn := must(bridge.Connect(bridge.Options{}))
	defer conn.Close()
	store := must(state.Open(ctx, conn))

	writer := must(must(conn.Log(ctx, "notes")).Writer(ctx))
	for _, text := range []string{"first", "second"} {
		note := &bridge.Fragment{Identifiers: []bridge.Identifier{{IRI: "urn:note"}}, Body: []byte(text)}
		must(writer.Append(ctx, []*bridge.Fragment{note}))
	}

	server := httptest.NewServer(must(subscriber.NewHandler(subscriber.Config{
		Apply: func(_ context.Context, changes []subscriber.Change) error {
			for _, c := range changes {
				fmt.Printf("%s: %s\n", c.Resource, c.Body)
			}
			stop()
			return nil
		},
	})))
	defer server.Close()
	must(0, pusher.New(pusher.Config{Subscriber: "printer", Collection: "notes", URL: server.URL}, conn, store).Run(ctx))
}

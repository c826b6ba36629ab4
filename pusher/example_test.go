package pusher_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/pusher"
	"github.com/sdgate/sdgate/state"
)

// A pusher sends a log to one subscriber, here in the format Resource.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	dir, err := os.MkdirTemp("", "sdgate")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	conn, err := bridge.Connect(bridge.Options{Dir: dir})
	check(err)
	defer conn.Close()
	store, err := state.Open(ctx, conn)
	check(err)

	meters, err := conn.Log(ctx, "meters")
	check(err)
	writer, err := meters.Writer(ctx)
	check(err)
	_, err = writer.Append(ctx, []*bridge.Fragment{{
		Identifiers: []bridge.Identifier{{IRI: "urn:meter:7"}},
		MediaType:   "text/turtle",
		Body:        []byte(`<urn:meter:7> <urn:reading> "42" .`),
	}})
	check(err)

	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Printf("%s: %s", r.URL.Query().Get("resource"), body)
		stop()
	}))
	defer server.Close()

	p := pusher.New(pusher.Config{Subscriber: "printer", Collection: "meters", URL: server.URL, Format: pusher.Resource}, conn, store)
	check(p.Run(ctx))
	// Output: urn:meter:7: <urn:meter:7> <urn:reading> "42" .
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

package poller_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"testing/fstest"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/poller"
	"github.com/sdgate/sdgate/state"
)

// files is a source with one change.
var files = fstest.MapFS{
	"fragments.xml": {Data: []byte(`<feed xmlns="http://www.w3.org/2005/Atom" xmlns:sd="http://www.sdshare.org/2012/core/">
		<entry>
			<id>urn:change:1</id> <updated>2024-05-17T12:00:00Z</updated>
			<sd:resource>http://example.org/meter/7</sd:resource>
			<link rel="alternate" type="application/json" href="7.json"/>
		</entry></feed>`)},
	"7.json": {Data: []byte("42")},
}

// A poller copies a source into a log, from where anyone may read it.
func Example() {
	source := httptest.NewServer(http.FileServerFS(files))
	defer source.Close()

	ctx, stop := context.WithCancel(context.Background())
	dir, err := os.MkdirTemp("", "sdgate")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	conn, err := bridge.Connect(bridge.Options{Dir: dir})
	check(err)
	defer conn.Close()
	store, err := state.Open(ctx, conn)
	check(err)

	p := poller.New(poller.Config{Collection: "meters", URL: source.URL + "/fragments.xml"}, conn, store)
	done := make(chan error)
	go func() { done <- p.Run(ctx) }()

	meters, err := conn.Log(ctx, "meters")
	check(err)
	reader := meters.Reader(bridge.Position{})
	defer reader.Close()
	f, err := reader.Next(ctx, time.Minute)
	check(err)
	fmt.Printf("%s is at %s\n", f.Identifiers[0].IRI, f.Body)

	stop()
	check(<-done)
	// Output: http://example.org/meter/7 is at 42
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

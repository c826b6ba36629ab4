package bridge_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/sdgate/sdgate/bridge"
)

// A log keeps the latest state of each resource, and takes no state that changes nothing.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "sdgate")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	conn, err := bridge.Connect(bridge.Options{Dir: dir})
	check(err)
	defer conn.Close()

	meters, err := conn.Log(ctx, "meters")
	check(err)
	writer, err := meters.Writer(ctx)
	check(err)
	for _, reading := range []string{"41", "42", "42"} {
		logged, err := writer.Append(ctx, []*bridge.Fragment{{
			Identifiers: []bridge.Identifier{{IRI: "http://example.org/meter/7"}},
			MediaType:   "text/plain",
			Body:        []byte(reading),
		}})
		check(err)
		fmt.Println("logged", logged)
	}

	reader := meters.Reader(bridge.Position{})
	defer reader.Close()
	f, err := reader.Next(ctx, 0)
	check(err)
	fmt.Printf("%s is at %s\n", f.Identifiers[0].IRI, f.Body)
	// Output:
	// logged 1
	// logged 1
	// logged 0
	// http://example.org/meter/7 is at 42
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

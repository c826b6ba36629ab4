package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// BenchmarkCatchUpFromASlowSource compares default settings with a serial client, on a source
// that takes 20 ms a request. The gateway is timed from its start until the subscriber has
// every resource. The serial client only fetches: it parses, stores and pushes nothing.
func BenchmarkCatchUpFromASlowSource(b *testing.B) {
	const resources, sample = 5000, 250
	source := sdtest.NewSource(b, sdtest.SourceOptions{Delay: 20 * time.Millisecond})
	for n := range resources {
		// A backlog: one change a second, up to now.
		source.PutAt(sdtest.Resource(n), fmt.Sprint("value ", n), source.Now().Add(time.Duration(n-resources)*time.Second))
	}
	rig.Binary(b)

	var gateway, serial time.Duration
	for b.Loop() {
		gateway += catchUp(b, source, resources)
		serial += fetchSerially(b, source, sample)
	}
	gatewayRate, serialRate := float64(b.N*resources)/gateway.Seconds(), float64(b.N*sample)/serial.Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(gatewayRate, "fragments/s")
	b.ReportMetric(serialRate, "serial-fragments/s")
	b.ReportMetric(gatewayRate/serialRate, "times-serial")
	if gatewayRate < 10*serialRate {
		b.Errorf("%.0f fragments a second is under 10 times the serial client's %.0f", gatewayRate, serialRate)
	}
}

func catchUp(b *testing.B, source *sdtest.Source, resources int) time.Duration {
	search, start := sdtest.NewSubscriber(b), time.Now()
	g := rig.Run(b, "", "SDGATE_SOURCES=things="+source.URL, "SDGATE_SUBSCRIBERS=search="+search.URL)
	sdtest.Eventually(b, "every resource", func() bool { return len(search.Entries()) >= resources })
	took := time.Since(start)
	converge(b, source, search)
	g.Stop()
	return took
}

func fetchSerially(b *testing.B, source *sdtest.Source, resources int) time.Duration {
	start := time.Now()
	for n := range resources {
		resp, err := http.Get(source.Address(sdtest.FragmentData) + "?resource=" + sdtest.Resource(n))
		if err != nil {
			b.Fatal(err)
		}
		_, err = io.Copy(io.Discard, resp.Body)
		if err := errors.Join(err, resp.Body.Close()); err != nil || resp.StatusCode != http.StatusOK {
			b.Fatalf("%s (%v)", resp.Status, err)
		}
	}
	return time.Since(start)
}

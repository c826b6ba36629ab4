package poller_test

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/poller"
)

// BenchmarkFirstLoad loads a snapshot, then one ten times its size, each into a new
// embedded NATS. The CPU time includes that of NATS and of the source.
func BenchmarkFirstLoad(b *testing.B) {
	resources := 100_000
	if testing.Short() {
		resources = 5_000
	}
	for b.Loop() {
		small, smallCPU := timeLoad(b, resources)
		large, largeCPU := timeLoad(b, 10*resources)
		b.ReportMetric(small, "small-s")
		b.ReportMetric(large, "large-s")
		b.ReportMetric(large/small, "ratio")
		b.ReportMetric(smallCPU, "small-cpu-s")
		b.ReportMetric(largeCPU, "large-cpu-s")
		b.ReportMetric(largeCPU/smallCPU, "cpu-ratio")
	}
}

func timeLoad(b *testing.B, resources int) (seconds, cpu float64) {
	source := sdtest.NewSource(b, sdtest.SourceOptions{Snapshot: true})
	source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		return r.Kind == sdtest.SnapshotData && sdtest.WriteLargeSnapshot(w, resources) == nil
	})
	conn, store := sdtest.Embedded(b)
	p := poller.New(poller.Config{
		Collection: collection, URL: source.URL, Client: http.DefaultClient, Snapshot: true, ScratchDir: b.TempDir(),
		Timeout: time.Minute, Interval: time.Second, Overlap: time.Minute, Concurrency: 16, MaxPageBytes: 1 << 20, MaxXMLDepth: 256,
	}, conn, store)
	defer p.Close()

	start, startCPU := time.Now(), cpuSeconds(b)
	if _, err := p.Poll(b.Context()); err != nil || p.Status().Resources != resources {
		b.Fatalf("the load failed (%v): %+v", err, p.Status())
	}
	return time.Since(start).Seconds(), cpuSeconds(b) - startCPU
}

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

package sdshare_test

import (
	"io"
	"runtime"
	"testing"

	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/internal/strictxml"
)

// BenchmarkSplit reports the most memory that the process has held, so run it alone.
func BenchmarkSplit(b *testing.B) {
	resources := 1_000_000
	if testing.Short() {
		resources = 50_000
	}
	for b.Loop() {
		splitLarge(b, resources)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/(1<<20), "peak-MiB")
}

func splitLarge(b *testing.B, resources int) {
	snapshot := &sdshare.Snapshot{Dir: b.TempDir(), MaxBody: 8 << 20}
	defer snapshot.Close()
	r, w := io.Pipe()
	go func() { w.CloseWithError(sdtest.WriteLargeSnapshot(w, resources)) }()
	if err := snapshot.Add(r, sdshare.RDFXMLType, "http://example.org/snapshot", strictxml.Options{}); err != nil {
		b.Fatal(err)
	}
	if _, err := snapshot.Sort(b.Context()); err != nil {
		b.Fatal(err)
	}
	for part, err := range snapshot.Parts() {
		resources--
		if err != nil || part.Problem != nil {
			b.Fatal(err, part.Problem)
		}
	}
	if resources != 0 {
		b.Fatalf("%d resources are missing", resources)
	}
}

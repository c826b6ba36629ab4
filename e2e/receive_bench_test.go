//go:build unix

package e2e

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sdgate/sdgate/e2e/rig"
)

// flood has 16 senders push new resources in batches of 100.
func flood(b *testing.B, g *rig.Gateway, from, to int) {
	var next atomic.Int64
	var running errgroup.Group
	for range 16 {
		running.Go(func() (err error) {
			for err == nil {
				n := from + int(next.Add(100)) - 100
				if n >= to {
					break
				}
				err = pushTo(g.Public, feedOf(n, n+100, fmt.Sprint("the value of resource ", n)))
			}
			return err
		})
	}
	if err := running.Wait(); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkAcceptPushes times pushes until their 200, on the embedded NATS, which syncs
// every append. The senders share the machine.
func BenchmarkAcceptPushes(b *testing.B) {
	const resources = 100_000
	g, total := rig.Run(b, received), 0
	for b.Loop() {
		flood(b, g, total, total+resources)
		total += resources
	}
	if got := g.Status().Collection("things").Resources; got != total {
		b.Fatalf("%d resources are logged, want %d", got, total)
	}
	before := childrensCPU(b)
	g.Stop()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(total)/b.Elapsed().Seconds(), "fragments/s")
	b.ReportMetric(float64((childrensCPU(b)-before).Microseconds())/float64(total), "gateway-cpu-µs/fragment")
}

// childrensCPU returns the time used by the processes that have ended.
func childrensCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

var nextLink = regexp.MustCompile(`rel="next"[^>]* href="([^"]*)"`)

// BenchmarkFragmentsPage compares a full page of a large collection with one of a small. It
// asks the two in turn, for the first page, one found by since, and the one after that.
func BenchmarkFragmentsPage(b *testing.B) {
	sizes := []int{10_000, 1_000_000}
	var pages [2][]string
	for i, size := range sizes {
		g := rig.Run(b, received)
		flood(b, g, 0, size/2)
		base, middle := g.Public+"/sdshare/things/", time.Now().UTC().Format(time.RFC3339Nano)
		flood(b, g, size/2, size)
		since := base + "fragments?since=" + middle
		pages[i] = []string{base + "fragments", since, base + html.UnescapeString(nextLink.FindStringSubmatch(pull(b, since))[1])}
	}

	const rounds = 20
	var took [3][2]time.Duration
	for b.Loop() {
		for n := range rounds * 6 {
			kind, size, began := n/2%3, n%2, time.Now()
			if entries := strings.Count(pull(b, pages[size][kind]), "<entry>"); entries != 500 {
				b.Fatalf("%s has %d entries", pages[size][kind], entries)
			}
			took[kind][size] += time.Since(began)
		}
	}
	b.ReportMetric(0, "ns/op")
	for kind, name := range []string{"first", "since", "next"} {
		b.ReportMetric(took[kind][0].Seconds()*1000/float64(b.N*rounds), name+"-small-ms")
		b.ReportMetric(took[kind][1].Seconds()/took[kind][0].Seconds(), name+"-large/small")
	}
}

package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

// figure is one line of the table, as one run measured it.
type figure struct {
	work, baseline string
	value          float64
	target         target
	raw            string
}

type target struct {
	bound string // atLeast or atMost, or empty if there is no target
	limit float64
	unit  string
}

const atLeast, atMost = "at least", "at most"

func (t target) String() string {
	if t.bound == "" {
		return ""
	}
	return fmt.Sprintf("%s %g%s", t.bound, t.limit, t.unit)
}

func (t target) verdict(value float64) string {
	if t.bound == "" {
		return ""
	}
	if t.bound == atLeast && value >= t.limit || t.bound == atMost && value <= t.limit {
		return "met"
	}
	return "**missed**"
}

func heading(runs int, scale float64) string {
	return fmt.Sprintf("%s, %d cores, %.0f GiB, %s on %s/%s. Load average at the start: %s.\n"+
		"Scale %g, runs %d. The raw figures are those of the median run; CPU and RSS are the gateway's.%s\n\n"+
		"| Work | Baseline | Median | Target | Result | Raw figures |\n|---|---|---|---|---|---|\n",
		cmp.Or(procField("/proc/cpuinfo", "model name"), "An unknown processor"), runtime.NumCPU(),
		procMiB("/proc/meminfo", "MemTotal")/1024, runtime.Version(), runtime.GOOS, runtime.GOARCH, loadAverage(),
		scale, runs, strings.Join(append([]string{""}, runtimeSettings()...), " "))
}

// lines sums up the runs of a row. Of two middle runs, it takes the worse.
func lines(runs [][]figure) string {
	var out strings.Builder
	for i := range runs[0] {
		var all []figure
		for _, figures := range runs {
			all = append(all, figures[i])
		}
		slices.SortFunc(all, func(a, b figure) int { return cmp.Compare(a.value, b.value) })
		f := all[len(all)/2]
		if f.target.bound == atLeast {
			f = all[(len(all)-1)/2]
		}
		median := fmt.Sprintf("%.2f%s", f.value, f.target.unit)
		if len(all) > 1 {
			median += fmt.Sprintf(" (%.2f to %.2f)", all[0].value, all[len(all)-1].value)
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s | %s |\n", f.work, f.baseline, median, f.target, f.target.verdict(f.value), f.raw)
	}
	return out.String()
}

// pass is some number of fragments, and the time that they took.
type pass struct {
	count int
	took  time.Duration
}

func (p pass) rate() float64 { return float64(p.count) / p.took.Seconds() }

func (p pass) String() string { return fmt.Sprintf("%.0f/s in %.1f s", p.rate(), p.took.Seconds()) }

func loadAverage() string {
	text, _ := os.ReadFile("/proc/loadavg") // it is only shown
	first, _, _ := strings.Cut(string(text), " ")
	return first
}

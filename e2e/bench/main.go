// Bench measures the built sdgate against baselines from the same run, and prints a Markdown
// table. It exits with 1 if a subscriber ends with the wrong data or a row cannot be measured,
// and not for a missed target. It needs Linux, and keeps its stores under TMPDIR.
//
//	go run ./e2e/bench [-only ROW,ROW] [-runs N] [-scale F] [-against COMMIT] [-cgroup DIR]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/sdgate/sdgate/e2e/triplestore"
)

// A row is one experiment. Every run of it gives the same figures in the same order.
type row struct {
	name    string
	measure func(*trial) ([]figure, error)
}

var rows = []row{
	{"latency", latency}, // first, since the disk stalls for a while after a large store is deleted
	{"slow", slowCatchUp},
	{"fast", fastCatchUp},
	{"backfill", backfill},
	{"released", noSlower},
	{"snapshot", snapshotRate},
	{"pushes", pushRate},
	{"following", followingCost},
	{"cluster", clusterCost},
	{"history", historyCost},
	{"fanout", fanOut},
	{"backlog", backlogMemory},
	{"idle", idleMemory},
	{"subscribers", manySubscribers},
	{"collections", manyCollections},
	{"rejected", behindRejected},
	{"virtuoso", batchCost(triplestore.Virtuoso)},
	{"oxigraph", batchCost(triplestore.Oxigraph)},
	{"table", largeTable},
	{"json", jsonBackfill},
	{"view", largeView},
	{"verify", verifyCost},
	{"store", storeSize},
	{"million", million},
}

type options struct {
	runs            int
	scale           float64
	against, cgroup string
}

func main() {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the `rows` to measure")
	var o options
	flag.IntVar(&o.runs, "runs", 3, "how many runs each median is taken from")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies sizes and durations; the targets are meant for 1")
	flag.StringVar(&o.against, "against", "a582709", "the `commit` that the rows released, snapshot, pushes and following compare with")
	flag.StringVar(&o.cgroup, "cgroup", "", "the `folder` of a control group to run each gateway in, such as one with a memory limit")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, strings.Split(*only, ","), o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, only []string, o options) error {
	if o.runs < 1 || !(o.scale > 0) {
		return errors.New("-runs and -scale must be above zero")
	}
	var chosen []row
	for _, name := range only {
		i := slices.IndexFunc(rows, func(r row) bool { return r.name == name })
		if i < 0 {
			return fmt.Errorf("there is no row %q; -help lists them", name)
		}
		chosen = append(chosen, rows[i])
	}

	dir, err := os.MkdirTemp("", "sdgate-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	built, err := buildPrograms(ctx, dir, o.against)
	if err != nil {
		return err
	}
	built.cgroup = o.cgroup

	_, failures := io.WriteString(out, heading(o.runs, o.scale))
	for _, r := range chosen {
		results, err := repeat(ctx, r, o.runs, built, o.scale)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("row %s: %w", r.name, err))
			_, err = fmt.Fprintf(out, "| `%s` | | | | **failed** | |\n", r.name)
		} else {
			_, err = io.WriteString(out, lines(results))
		}
		if err != nil || ctx.Err() != nil {
			return errors.Join(failures, err)
		}
	}
	_, err = fmt.Fprintf(out, "\nLoad average at the end: %s.\n", loadAverage())
	return errors.Join(failures, err)
}

func repeat(ctx context.Context, r row, runs int, built programs, scale float64) (results [][]figure, _ error) {
	for range runs {
		t := newTrial(ctx, built, scale)
		figures, err := r.measure(t)
		err = t.end(err)
		if err != nil {
			return nil, err
		}
		results = append(results, figures)
	}
	return results, nil
}

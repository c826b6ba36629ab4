// Bench measures the built sdgate against baselines from the same run, and prints a Markdown
// table. It exits with 1 if a subscriber ends with the wrong data or a row cannot be measured,
// and not for a missed target. It needs Linux, and keeps its stores under TMPDIR.
//
//	go run ./e2e/bench [-only ROW,ROW] [-runs N] [-scale F]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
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

func main() {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the `rows` to measure")
	runs := flag.Int("runs", 3, "how many runs each median is taken from")
	scale := flag.Float64("scale", 1, "multiplies sizes and durations; the targets are meant for 1")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, strings.Split(*only, ","), *runs, *scale)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, only []string, runs int, scale float64) error {
	if runs < 1 || !(scale > 0) {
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
	binary := filepath.Join(dir, "sdgate")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", binary, "github.com/sdgate/sdgate/cmd/sdgate")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build sdgate: %w\n%s", err, output)
	}

	_, failures := io.WriteString(out, heading(runs, scale))
	for _, r := range chosen {
		results, err := repeat(ctx, r, runs, binary, scale)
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

func repeat(ctx context.Context, r row, runs int, binary string, scale float64) (results [][]figure, _ error) {
	for range runs {
		t := newTrial(ctx, binary, scale)
		figures, err := r.measure(t)
		err = t.end(err)
		if err != nil {
			return nil, err
		}
		results = append(results, figures)
	}
	return results, nil
}

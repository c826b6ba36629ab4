package main

import (
	"bytes"
	"context"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestMain(m *testing.M) {
	sdtest.RunAtOnce(4)
	m.Run()
}

func TestSubscriberAcceptsOnlyTheSourcesData(t *testing.T) {
	edited := func(text, replacement string) []byte {
		return bytes.Replace(pushOf(1, 2), []byte(text), []byte(replacement), 1)
	}
	for name, c := range map[string]struct {
		feeds [][]byte
		want  string
	}{
		"right":            {[][]byte{pushOf(1, 1), pushOf(1, 2), pushOf(1, 2)}, ""},
		"missing":          {nil, "deadline"},
		"stale":            {[][]byte{pushOf(1, 1)}, "deadline"},
		"never made":       {[][]byte{pushOf(1, 3)}, "has version 3"},
		"out of order":     {[][]byte{pushOf(1, 2), pushOf(1, 1), pushOf(1, 2)}, "went back"},
		"unknown resource": {[][]byte{pushOf(1, 2), pushOf(2, 1)}, "not at the source"},
		"altered value":    {[][]byte{edited("ipsum", "ipsun")}, "not what the source holds"},
		"another subject":  {[][]byte{edited(`customer/1"`, `customer/0"`)}, "not what the source holds"},
		"deleted":          {[][]byte{edited(string(fragment(1, 2)), openRDF+closeRDF)}, "not what the source holds"},
		"cut off":          {[][]byte{edited(closeFeed, "")}, "cut off"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trial := newTrial(t.Context(), programs{}, 1)
			s := newSubscriber(trial, 2)
			for _, feed := range append(c.feeds, pushOf(0, 1)) {
				_ = trial.post(s.url, feed) // a refusal fails the trial
			}
			if c.want == "deadline" {
				time.AfterFunc(200*time.Millisecond, func() { trial.fail(context.DeadlineExceeded) })
			}
			_, err := s.converge(trial, []int{1, 2})
			err = trial.end(err)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestTableJudgesTheMedianRun(t *testing.T) {
	runsOf := func(bound string, values ...float64) (runs [][]figure) {
		for i, value := range values {
			runs = append(runs, []figure{{"work", "base", value, target{bound, 3, "×"}, string(rune('a' + i))}})
		}
		return runs
	}
	for want, runs := range map[string][][]figure{
		"3.00× (1.00 to 9.00) | at least 3× | met | c":        runsOf(atLeast, 9, 1, 3),
		"2.00× (2.00 to 4.00) | at least 3× | **missed** | b": runsOf(atLeast, 4, 2),
		"4.00× (2.00 to 4.00) | at most 3× | **missed** | a":  runsOf(atMost, 4, 2),
	} {
		if got := lines(runs); got != "| work | base | "+want+" |\n" {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestCommandDrivesTheBinary(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("CPU time and memory are read from /proc")
	}
	t.Parallel()
	for row, work := range map[string]string{
		"fast": "| Catch-up of 200,", "json": "a JSON backfill of 2000 |", "view": "a view of 2000 |", "verify": "an export of 2000 |",
	} {
		t.Run(row, func(t *testing.T) {
			t.Parallel()
			var out strings.Builder
			if err := run(t.Context(), &out, []string{row}, options{runs: 1, scale: 0.002}); err != nil || !strings.Contains(out.String(), work) {
				t.Errorf("%v\n%s", err, &out)
			}
		})
	}
}

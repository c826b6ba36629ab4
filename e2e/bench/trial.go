package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// trial is one run of a row. It owns the servers, processes and folders that the run makes.
type trial struct {
	ctx context.Context
	// fail ends every wait with a cause, from any goroutine. The first cause counts.
	fail context.CancelCauseFunc

	programs
	natsURL  string // of a cluster, while gateways are to use one
	scale    float64
	client   *http.Client
	cleanups []func()
}

func newTrial(ctx context.Context, built programs, scale float64) *trial {
	t := &trial{programs: built, scale: scale, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2 * concurrency}}}
	t.ctx, t.fail = context.WithCancelCause(ctx)
	t.atEnd(t.client.CloseIdleConnections)
	return t
}

func (t *trial) atEnd(cleanup func()) { t.cleanups = append(t.cleanups, cleanup) }

// end cleans up. It returns the cause of the trial's failure, or else err.
func (t *trial) end(err error) error {
	err = cmp.Or(context.Cause(t.ctx), err)
	t.fail(nil)
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	syscall.Sync() // or the next trial's syncs would wait for this one's files
	return err
}

// scaled returns a count at this trial's scale.
func (t *trial) scaled(full int) int { return max(int(float64(full)*t.scale), 10) }

// serve starts a server on a free loopback port, and returns its URL.
func (t *trial) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.atEnd(server.Close)
	return server.URL
}

// folder makes an empty folder beside the binary.
func (t *trial) folder() (string, error) {
	dir, err := os.MkdirTemp(filepath.Dir(t.binary), "")
	if err == nil {
		t.atEnd(func() { _ = os.RemoveAll(dir) })
	}
	return dir, err
}

func (t *trial) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-t.ctx.Done():
		return context.Cause(t.ctx)
	}
}

// await polls until nothing is lacking, and gives up with what still is.
func (t *trial) await(timeout time.Duration, lacking func() error) error {
	for start := time.Now(); ; {
		err := lacking()
		if err == nil {
			return context.Cause(t.ctx)
		} else if time.Since(start) > timeout {
			return fmt.Errorf("after %s: %w", timeout, err)
		}
		if err := t.sleep(50 * time.Millisecond); err != nil {
			return err
		}
	}
}

// pace calls do at a steady rate, and makes up for a call that comes late.
func (t *trial) pace(count, perSecond int, do func(i int)) error {
	start := time.Now()
	for i := range count {
		if err := t.sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(perSecond)))); err != nil {
			return err
		}
		do(i)
	}
	return nil
}

package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sdgate/sdgate/internal/config"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// reloadRig is a gateway on a NATS of its own, with a source and a file to edit.
type reloadRig struct {
	*Gateway
	t      *testing.T
	source *sdtest.Source
}

func newReloadRig(t *testing.T) *reloadRig {
	env, err := config.ParseEnv([]string{"SDGATE_CONFIG=" + t.TempDir(), "SDGATE_DATA_DIR=" + t.TempDir(), "SDGATE_NATS_URL=" + sdtest.StartNATS(t).URL})
	if err != nil {
		t.Fatal(err)
	}
	g, err := New(env, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	r := &reloadRig{g, t, sdtest.NewSource(t, sdtest.SourceOptions{})}
	r.source.Put(sdtest.Resource(1), "first")
	return r
}

func (r *reloadRig) write(text string) {
	if err := os.WriteFile(filepath.Join(r.env.Config, "sdgate.yaml"), []byte(text), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

// configure writes a file with one collection, and subscribers given as name=url.
func (r *reloadRig) configure(interval string, subscribers ...string) {
	text := fmt.Sprintf("collections:\n  things: {poll: {url: %q, interval: %s}}\nsubscribers:\n", r.source.Address(sdtest.FragmentsFeed), interval)
	for _, pair := range subscribers {
		name, url, _ := strings.Cut(pair, "=")
		text += fmt.Sprintf("  %s: {url: %q, collections: things}\n", name, url)
	}
	r.write(text)
}

func (r *reloadRig) run() {
	done := make(chan error)
	go func() { done <- r.Run(r.t.Context()) }()
	r.t.Cleanup(func() {
		if err := <-done; err != nil {
			r.t.Error(err)
		}
	})
}

func (r *reloadRig) running() map[string]*running {
	r.workers.mu.Lock()
	defer r.workers.mu.Unlock()
	return maps.Clone(r.workers.running)
}

func TestAReloadLeavesUntouchedWorkersAlone(t *testing.T) {
	t.Parallel()
	r := newReloadRig(t)
	steady, before, after, added := sdtest.NewSubscriber(t), sdtest.NewSubscriber(t), sdtest.NewSubscriber(t), sdtest.NewSubscriber(t)
	held, release := context.WithCancel(t.Context())
	defer release()
	steady.Respond(func(sdtest.Batch) sdtest.Response { <-held.Done(); return sdtest.Response{} })
	r.configure("50ms", "steady="+steady.URL, "moved="+before.URL, "removed="+before.URL)
	r.run()
	sdtest.Eventually(t, "the first pushes", func() bool { return steady.Requests() == 1 && len(before.Entries()) == 2 })
	first := r.running()

	// The new lines come first, so that the untouched entry moves in the file. It is broken, too.
	r.configure("50ms", "added="+added.URL, "moved="+after.URL, "steady=nowhere")
	sdtest.Converge(t, r.source.State, added.State)
	sdtest.Eventually(t, "the old workers to end", func() bool {
		now := r.running()
		return now[pushJob("removed", "things")] == nil && now[pushJob("moved", "things")] != first[pushJob("moved", "things")]
	})
	release()
	r.source.Put(sdtest.Resource(2), "second")
	sdtest.Converge(t, r.source.State, steady.State)
	sdtest.Converge(t, func() map[string]string { return map[string]string{sdtest.Resource(2): "second"} }, after.State)

	for _, name := range []string{originJob("things"), pushJob("steady", "things")} {
		if w := first[name]; r.running()[name] != w || w.stopping {
			t.Errorf("%s was interrupted", name)
		}
	}
	if steady.Requests() != 2 || before.Requests() != 2 {
		t.Errorf("the steady subscriber had %d requests and the former address %d, want 2 each", steady.Requests(), before.Requests())
	}
	if problems := r.Status(t.Context()).Config.Errors; len(problems) != 1 || !strings.Contains(problems[0], "subscribers.steady.url") {
		t.Errorf("the status shows the problems %q", problems)
	}
}

// reload does what Run does on a change, without its wait, and goes on until done.
func (r *reloadRig) reload(what string, done func() bool) {
	r.apply(r.reloader.Load())
	sdtest.Eventually(r.t, what, func() bool {
		for {
			select {
			case w := <-r.workers.exits:
				r.workers.forget(w)
			default:
				r.renew(r.t.Context())
				return done()
			}
		}
	})
}

// Not parallel, since it counts the goroutines of the whole process.
func TestAHundredReloadsLeakNothing(t *testing.T) {
	r, subscriber := newReloadRig(t), sdtest.NewSubscriber(t)
	if err := r.start(t.Context()); err != nil {
		t.Fatal(err)
	}
	// Each reload restarts the poller and replaces the subscriber, and waits for both to work.
	reloads := func(from, to int) {
		for n := from; n < to; n++ {
			polls, pushes := r.source.Requests(sdtest.FragmentsFeed), subscriber.Requests()
			r.configure(fmt.Sprint(n+1, "h"), fmt.Sprint("s", n, "=", subscriber.URL))
			r.reload("a poll and a push", func() bool {
				return r.source.Requests(sdtest.FragmentsFeed) > polls && subscriber.Requests() > pushes
			})
		}
		r.write("")
		r.reload("every worker to end", func() bool { return len(r.running()) == 0 })
	}
	reloads(0, 1) // the server's goroutines for the log are no leak
	baseline := goleak.IgnoreCurrent()
	reloads(1, 101)

	streams, count := r.conn.JetStream().ListStreams(t.Context()), 0
	for stream := range streams.Info() {
		count++
		if stream.State.Consumers != 0 {
			t.Errorf("%s is left with %d consumers", stream.Config.Name, stream.State.Consumers)
		}
	}
	if streams.Err() != nil || count < 2 {
		t.Errorf("found %d streams: %v", count, streams.Err())
	}
	goleak.VerifyNone(t, baseline)
}

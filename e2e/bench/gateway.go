package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sdgate/sdgate/pusher"
)

const (
	collection = "things"
	storeDir   = "store"
)

// gateway is `sdgate run` with a NATS that syncs every write. Its fields may
// change between one start and the next; its store stays.
type gateway struct {
	origin      string   // the collection's "poll: {…}" or "receive: {…}"
	others      []string // those of further collections, which all subscribers take too
	subscribers []string // URLs; each one's place in the list is its name
	batch       string   // the subscribers' "batch: {…}", if it is not the default
	takes       string   // the one collection that they take, if not all
	roles       string   // if not all
	binary      string   // if not the trial's

	t             *trial
	dir           string
	admin, public string
	cmd           *exec.Cmd
	stopping      atomic.Bool
	ended         chan struct{}
}

// polling returns a gateway that polls a source. Each of keys is a further "key: value" of poll.
func polling(t *trial, s *source, subscribers []string, keys ...string) *gateway {
	keys = append([]string{fmt.Sprintf("url: %q", s.url+"/")}, keys...)
	return &gateway{t: t, origin: "poll: {" + strings.Join(keys, ", ") + "}", subscribers: subscribers}
}

func (g *gateway) config() []byte {
	out := fmt.Appendf(nil, "collections:\n  %s: {%s}\n", collection, g.origin)
	for i, origin := range g.others {
		out = fmt.Appendf(out, "  c%d: {%s}\n", i, origin)
	}
	out = append(out, "subscribers:\n"...)
	for i, url := range g.subscribers {
		out = fmt.Appendf(out, "  s%d:\n    url: %s\n    collections: '%s'\n    %s\n", i, url, cmp.Or(g.takes, "*"), g.batch)
	}
	return out
}

// runtimeSettings are the variables that the gateway inherits.
func runtimeSettings() (env []string) {
	for _, name := range []string{"GOGC", "GOMEMLIMIT", "GOMAXPROCS", "GODEBUG"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// launch starts the process, and does not wait. If it ends by itself, the trial fails.
func (g *gateway) launch() (err error) {
	if g.dir == "" {
		g.dir, err = g.t.folder()
		if err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(g.dir, "sdgate.yaml"), g.config(), 0o600); err != nil {
		return err
	}
	output, err := os.Create(filepath.Join(g.dir, "output"))
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }() // the process has its own

	args := []string{cmp.Or(g.binary, g.t.binary), "run"}
	if g.t.cgroup != "" {
		args = append([]string{"sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, g.t.cgroup}, args...)
	}
	cmd, ended := exec.CommandContext(g.t.ctx, args[0], args[1:]...), make(chan struct{})
	cmd.Dir, cmd.Stdout, cmd.Stderr = g.dir, output, output
	cmd.Env = append(runtimeSettings(), "SDGATE_LISTEN=127.0.0.1:0", "SDGATE_ADMIN_LISTEN=127.0.0.1:0",
		"SDGATE_LOG_FORMAT=json", "SDGATE_NATS_URL="+g.t.natsURL, "SDGATE_DATA_DIR="+storeDir, "SDGATE_ROLES="+cmp.Or(g.roles, "poller,pusher,server"))
	if err := cmd.Start(); err != nil {
		return err
	}
	g.cmd, g.ended, g.admin = cmd, ended, ""
	g.stopping.Store(false)
	g.t.atEnd(func() { <-ended })
	go func() {
		defer close(ended)
		_ = cmd.Wait()
		if !g.stopping.Load() {
			g.t.fail(g.explain(fmt.Errorf("sdgate ended: %s", cmd.ProcessState)))
		}
	}()
	return nil
}

// start launches a gateway that has nothing to send, and waits until all its pushers run.
func (g *gateway) start() error {
	if err := g.launch(); err != nil {
		return err
	}
	return g.explain(g.t.await(time.Minute, g.idle))
}

// idle returns why the gateway is not yet ready with nothing to send.
func (g *gateway) idle() error {
	for line := range strings.Lines(g.output()) {
		var record struct{ Msg, Admin, Listen string }
		if json.Unmarshal([]byte(line), &record) == nil && record.Msg == "sdgate started" {
			g.admin, g.public = "http://"+record.Admin, "http://"+record.Listen
		}
	}
	if g.admin == "" {
		return errors.New("sdgate has not opened its ports")
	}
	body, err := g.t.get(g.admin + "/api/v1/status")
	if err != nil {
		return err
	}
	if _, err := g.t.get(g.admin + "/readyz"); err != nil {
		return err
	}
	var status struct{ Deliveries []pusher.Status }
	if err := json.Unmarshal(body, &status); err != nil {
		return err
	}
	current := 0
	for _, d := range status.Deliveries {
		if d.State == pusher.Current {
			current++
		}
	}
	if want := len(g.subscribers) * (1 + len(g.others)); current < want {
		return fmt.Errorf("%d of %d deliveries are current", current, want)
	}
	return nil
}

func (g *gateway) usage() (usage, error) { return usageOf(g.cmd.Process.Pid) }

// stop ends the process with a signal, and returns what it had used until then.
func (g *gateway) stop(signal syscall.Signal) (usage, error) {
	u, err := g.usage()
	g.stopping.Store(true)
	if err := cmp.Or(err, g.cmd.Process.Signal(signal)); err != nil {
		return u, err
	}
	select {
	case <-g.ended:
	case <-time.After(2 * time.Minute):
		return u, g.explain(errors.New("sdgate does not stop"))
	}
	if signal == syscall.SIGTERM && !g.cmd.ProcessState.Success() {
		return u, g.explain(fmt.Errorf("sdgate did not stop cleanly: %s", g.cmd.ProcessState))
	}
	return u, nil
}

// deliver waits until the subscribers hold these versions, and returns when the last came to.
func (g *gateway) deliver(want []int, subscribers ...*subscriber) (end time.Time, _ error) {
	for _, s := range subscribers {
		at, err := s.converge(g.t, want)
		if err != nil {
			return end, g.explain(err)
		}
		if at.After(end) {
			end = at
		}
	}
	return end, nil
}

// load starts the gateway on an unopened source, and times it until the subscribers have everything.
func (g *gateway) load(s *source, subscribers ...*subscriber) (pass, error) {
	if err := g.start(); err != nil {
		return pass{}, err
	}
	want := s.state()
	start := s.open()
	end, err := g.deliver(want, subscribers...)
	return pass{len(want), end.Sub(start)}, err
}

// loadAndStop is load, and then a clean stop with every checkpoint stored.
func (g *gateway) loadAndStop(s *source, subscriber *subscriber) (pass, usage, error) {
	p, err := g.load(s, subscriber)
	if err == nil {
		err = g.explain(g.t.await(time.Minute, g.idle))
	}
	if err != nil {
		return p, usage{}, err
	}
	u, err := g.stop(syscall.SIGTERM)
	return p, u, err
}

func (g *gateway) output() string {
	text, _ := os.ReadFile(filepath.Join(g.dir, "output")) // launch has made it
	return string(text)
}

// explain adds the end of the gateway's log to an error. It returns nil for nil.
func (g *gateway) explain(err error) error {
	if err == nil {
		return nil
	}
	output := g.output()
	return fmt.Errorf("%w\n%s", err, output[max(0, len(output)-3000):])
}

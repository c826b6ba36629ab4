package rig

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/internal/sdtest"
)

const configFile = "sdgate.yaml"

// Gateway is `sdgate run` in a folder of its own, which holds its configuration file and
// its data. It may be started again after its process has ended.
type Gateway struct {
	*Process // the latest

	Dir    string
	Env    []string // NAME=value, for the next start; a later one wins
	Binary string   // another build to run, if it is set

	// Admin and Public are the base URLs of the two ports. They change at every start.
	Admin, Public string

	t testing.TB
}

// Run starts a gateway and waits until it is ready. See New.
func Run(t testing.TB, config string, env ...string) *Gateway {
	t.Helper()
	g := New(t, config, env...)
	g.Start()
	return g
}

// New prepares a gateway on free loopback ports. With an empty config it has no file.
func New(t testing.TB, config string, env ...string) *Gateway {
	t.Helper()
	g := &Gateway{t: t, Dir: t.TempDir()}
	g.Env = append([]string{"SDGATE_LISTEN=127.0.0.1:0", "SDGATE_ADMIN_LISTEN=127.0.0.1:0", "SDGATE_LOG_FORMAT=json"}, env...)
	if config != "" {
		g.Configure(config)
	}
	return g
}

// Command starts any subcommand in the gateway's folder and environment.
func (g *Gateway) Command(args ...string) *Process {
	g.t.Helper()
	if g.Binary != "" {
		return execBinary(g.t, g.Binary, g.Dir, g.Env, args)
	}
	return Exec(g.t, g.Dir, g.Env, args...)
}

// Launch starts the gateway and waits until its ports are open, ready or not.
func (g *Gateway) Launch() {
	g.t.Helper()
	g.Process = g.Command("run")
	g.await("sdgate started", func() bool {
		for line := range strings.Lines(g.Output()) {
			var record struct{ Msg, Admin, Listen string }
			if json.Unmarshal([]byte(line), &record) == nil && record.Msg == "sdgate started" {
				g.Admin, g.Public = "http://"+record.Admin, "http://"+record.Listen
				return true
			}
		}
		return false
	})
}

// Start starts the gateway and waits until it is ready.
func (g *Gateway) Start() {
	g.t.Helper()
	g.Launch()
	g.AwaitReady()
}

// Restart stops the gateway cleanly and starts it again.
func (g *Gateway) Restart() {
	g.t.Helper()
	g.Stop()
	g.Start()
}

// AwaitReady waits for a 200 from /readyz.
func (g *Gateway) AwaitReady() {
	g.t.Helper()
	g.await("a 200 from /readyz", g.Ready)
}

// Ready reports whether /readyz gives a 200.
func (g *Gateway) Ready() bool {
	code, _, _ := get(g.Admin + "/readyz") // an error is not a 200
	return code == http.StatusOK
}

// Configure replaces the configuration file.
func (g *Gateway) Configure(config string) {
	g.t.Helper()
	g.WriteFile(configFile, config)
}

// Edit replaces the first occurrence of a text in the configuration file.
func (g *Gateway) Edit(text, replacement string) {
	g.t.Helper()
	config, err := os.ReadFile(filepath.Join(g.Dir, configFile))
	if err != nil || !strings.Contains(string(config), text) {
		g.t.Fatalf("the configuration lacks %q (%v):\n%s", text, err, config)
	}
	g.Configure(strings.Replace(string(config), text, replacement, 1))
}

// WriteFile replaces a file below the gateway's folder, atomically.
func (g *Gateway) WriteFile(name, content string) {
	g.t.Helper()
	path, draft := filepath.Join(g.Dir, name), filepath.Join(g.Dir, ".draft")
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(draft, []byte(content), 0o600), os.Rename(draft, path)); err != nil {
		g.t.Fatal(err)
	}
}

// Get asks the admin port for a path.
func (g *Gateway) Get(path string) (code int, body string) {
	g.t.Helper()
	code, body, err := get(g.Admin + path)
	if err != nil {
		g.t.Fatal(err)
	}
	return code, body
}

var client = &http.Client{Timeout: sdtest.Timeout, Transport: &http.Transport{DisableKeepAlives: true}}

func get(url string) (code int, body string, err error) {
	resp, err := client.Get(url)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = resp.Body.Close() }()
	content, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(content), err
}

// Status is the answer of /api/v1/status.
type Status struct{ gateway.Status }

// Status fetches the status.
func (g *Gateway) Status() (s Status) {
	g.t.Helper()
	code, body := g.Get("/api/v1/status")
	if err := json.Unmarshal([]byte(body), &s); err != nil || code != http.StatusOK {
		g.t.Fatalf("the status is a %d (%v): %s", code, err, body)
	}
	return s
}

// Await waits for a status that done accepts, and returns it. If none comes, it shows the last.
func (g *Gateway) Await(what string, done func(Status) bool) (s Status) {
	g.t.Helper()
	accepted := false
	defer func() {
		if !accepted {
			last, _ := json.MarshalIndent(s, "", "  ") // it came from JSON
			g.t.Logf("the last status:\n%.8000s", last)
		}
	}()
	sdtest.Eventually(g.t, what, func() bool {
		s = g.Status()
		accepted = done(s)
		return accepted
	})
	return s
}

// Collection returns a collection's status, or the zero value.
func (s Status) Collection(name string) gateway.CollectionStatus {
	for _, c := range s.Collections {
		if c.Name == name {
			return c
		}
	}
	return gateway.CollectionStatus{}
}

// Delivery returns the status of a collection's delivery to a subscriber, or the zero value.
func (s Status) Delivery(subscriber, collection string) gateway.DeliveryStatus {
	for _, d := range s.Deliveries {
		if d.Subscriber == subscriber && d.Collection == collection {
			return d
		}
	}
	return gateway.DeliveryStatus{}
}

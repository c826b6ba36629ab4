package sdtest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/state"
)

// Embedded starts an embedded NATS in a temporary folder, which stops with the test.
func Embedded(t testing.TB) (*bridge.Conn, *state.Store) {
	t.Helper()
	return Connect(t, bridge.Options{Dir: t.TempDir()})
}

// Connect opens a connection and its store. The connection closes with the test.
func Connect(t testing.TB, opts bridge.Options) (*bridge.Conn, *state.Store) {
	t.Helper()
	conn, err := bridge.Connect(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	store, err := state.Open(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	return conn, store
}

// NATS is a real nats-server in this process, on a loopback port.
type NATS struct {
	URL     string
	Dir     string          // its store
	Options *server.Options // for the next Start

	t      testing.TB
	server *server.Server
}

// StartNATS starts a server with JetStream, which stops with the test. Each of adjust
// may change its options first.
func StartNATS(t testing.TB, adjust ...func(*server.Options)) *NATS {
	t.Helper()
	opts := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoLog: true, NoSigs: true}
	for _, change := range adjust {
		change(opts)
	}
	n := &NATS{Dir: opts.StoreDir, t: t, Options: opts}
	n.Start()
	t.Cleanup(n.Stop)
	n.URL, opts.Port = n.server.ClientURL(), n.server.Addr().(*net.TCPAddr).Port
	return n
}

// StartNATSWith starts one with some lines of a configuration file.
func StartNATSWith(t testing.TB, conf string) *NATS {
	t.Helper()
	return StartNATS(t, func(opts *server.Options) { Must(t, opts.ProcessConfigString(conf)) })
}

// LeafURL returns where leaf nodes connect.
func (n *NATS) LeafURL() string {
	varz, err := n.server.Varz(nil)
	Must(n.t, err)
	return fmt.Sprint("nats://127.0.0.1:", varz.LeafNode.Port)
}

// Start starts a stopped server again, on the same port and store.
func (n *NATS) Start() {
	n.t.Helper()
	var err error
	n.server, err = server.NewServer(n.Options.Clone())
	if err != nil {
		n.t.Fatal(err)
	}
	n.server.Start()
	if !n.server.ReadyForConnections(Timeout) {
		n.t.Fatal("nats-server did not start")
	}
}

// Stop stops the server.
func (n *NATS) Stop() {
	n.server.Shutdown()
	n.server.WaitForShutdown()
}

// Backup copies the server's store, and returns a function that rolls the store back to
// that copy. Both restart the server.
func (n *NATS) Backup() (restore func()) {
	n.t.Helper()
	backup := n.t.TempDir()
	replace := func(to, from string) {
		n.Stop()
		if err := errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from))); err != nil {
			n.t.Fatal(err)
		}
		n.Start()
	}
	replace(backup, n.Dir)
	return func() { replace(n.Dir, backup) }
}

// Logged returns all the fragments in a log.
func Logged(t testing.TB, log *bridge.Log) (all []*bridge.Fragment) {
	t.Helper()
	reader := log.Reader(bridge.Position{})
	defer reader.Close()
	for {
		f, err := reader.Next(t.Context(), 0)
		if err != nil {
			t.Fatal(err)
		}
		if f == nil {
			return all
		}
		all = append(all, f)
	}
}

// Stored returns the number of messages in a stream, dead ones too.
func Stored(t testing.TB, url, stream string) uint64 {
	t.Helper()
	conn, err := bridge.Connect(bridge.Options{URL: url})
	Must(t, err)
	defer conn.Close()
	s, err := conn.JetStream().Stream(t.Context(), stream)
	Must(t, err)
	return s.CachedInfo().State.Msgs
}

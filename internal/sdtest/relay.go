package sdtest

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
)

// Relay passes TCP connections on to a NATS server.
type Relay struct {
	URL  string
	gate sync.RWMutex
}

// StartRelay starts one on a loopback port, which closes with the test.
func StartRelay(t testing.TB, target string) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	r := &Relay{URL: "nats://" + listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.pass(client, strings.TrimPrefix(target, "nats://"))
		}
	}()
	return r
}

func (r *Relay) pass(client net.Conn, target string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(gated{server, &r.gate}, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// Hold keeps back what the clients send, until release is called.
func (r *Relay) Hold() (release func()) {
	r.gate.Lock()
	return r.gate.Unlock
}

type gated struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (g gated) Write(p []byte) (int, error) {
	g.gate.RLock()
	defer g.gate.RUnlock()
	return g.to.Write(p)
}

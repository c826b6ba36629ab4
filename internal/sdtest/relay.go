package sdtest

import (
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Relay passes TCP connections on to a NATS server, as a network that a test may disturb.
type Relay struct {
	URL string

	up, down    lane
	connections sync.Map // of the clients, as net.Conn
}

// lane is one direction of all connections.
type lane struct {
	gate  sync.RWMutex
	delay atomic.Int64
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
	r.connections.Store(client, true)
	defer r.connections.Delete(client)
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(laneWriter{server, &r.up}, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(laneWriter{client, &r.down}, server)
}

// Hold keeps back what the clients send, until release is called. It then arrives, even if its
// sender has left.
func (r *Relay) Hold() (release func()) {
	r.up.gate.Lock()
	return r.up.gate.Unlock
}

// HoldAnswers keeps back what the server sends, until release is called.
func (r *Relay) HoldAnswers() (release func()) {
	r.down.gate.Lock()
	return r.down.gate.Unlock
}

// Delay has each packet wait, in both directions.
func (r *Relay) Delay(by time.Duration) {
	r.up.delay.Store(int64(by))
	r.down.delay.Store(int64(by))
}

// Reset closes the clients' connections.
func (r *Relay) Reset() {
	for client := range r.connections.Range {
		_ = client.(net.Conn).Close() // it may have ended
	}
}

type laneWriter struct {
	to io.Writer
	*lane
}

func (w laneWriter) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(w.delay.Load()))
	w.gate.RLock()
	w.gate.RUnlock() //nolint:staticcheck // a write that the other end does not read must not keep the gate from closing
	return w.to.Write(p)
}

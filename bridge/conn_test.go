package bridge_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func connect(t *testing.T, opts bridge.Options) *bridge.Conn {
	t.Helper()
	conn, err := bridge.Connect(opts)
	sdtest.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func TestDataDirectoryHasOneUserAndOutlastsIt(t *testing.T) {
	t.Parallel()
	opts := bridge.Options{Dir: t.TempDir()}
	first := open(t, connect(t, opts))
	sdtest.Must(t, first.conn.Check(t.Context()))
	first.append("a=1")
	_, err := bridge.Connect(opts)
	expectText(t, err, opts.Dir+" is in use by another sdgate")

	first.conn.Close()
	second := open(t, connect(t, opts))
	sdtest.Must(t, second.Verify(t.Context(), first.writer.End()))
	second.expect("a=1")
}

func TestServerWithoutJetStreamIsIncompatible(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t, func(o *server.Options) { o.JetStream = false })
	err := connect(t, bridge.Options{URL: nats.URL}).Check(t.Context())
	expectError(t, err, bridge.ErrIncompatible)
	expectText(t, err, "--jetstream")
}

func TestServerWithoutAtomicBatchesIsIncompatible(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	sdtest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() { // as much of an older server as it takes to connect
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = client.Close() }()
		_, _ = io.WriteString(client, `INFO {"version":"2.11.9","jetstream":true,"headers":true,"max_payload":1048576}`+"\r\n")
		for lines := bufio.NewScanner(client); lines.Scan(); {
			if lines.Text() == "PING" {
				_, _ = io.WriteString(client, "PONG\r\n")
			}
		}
	}()
	err = connect(t, bridge.Options{URL: listener.Addr().String()}).Check(t.Context())
	expectError(t, err, bridge.ErrIncompatible)
	expectText(t, err, "2.11.9, and sdgate needs 2.12")
}

func TestWaitsForAServerThatIsAway(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t)
	nats.Stop()
	conn := connect(t, bridge.Options{URL: nats.URL})
	err := conn.Check(t.Context())
	expectText(t, err, "NATS is unreachable")
	if errors.Is(err, bridge.ErrIncompatible) {
		t.Error("an absent server is called incompatible")
	}
	_, err = conn.Log(t.Context(), collection)
	expectText(t, err, "NATS is unreachable")

	nats.Start()
	sdtest.Eventually(t, "the connection", func() bool { return conn.Check(t.Context()) == nil })
}

func TestWrongPasswordIsExplained(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t, func(o *server.Options) { o.Username, o.Password = "user", "right" })
	conn := connect(t, bridge.Options{URL: strings.Replace(nats.URL, "//", "//user:secret@", 1)})
	sdtest.Eventually(t, "the cause", func() bool {
		text := strings.ToLower(fmt.Sprint(conn.Check(t.Context())))
		return strings.Contains(text, "authorization") && !strings.Contains(text, "secret")
	})
}

func TestNewerAndForeignStreamsAreRefused(t *testing.T) {
	r := embedded(t)
	for format, want := range map[string]string{"3": "has storage format 3", "": "was not made by sdgate"} {
		cfg := r.stream().CachedInfo().Config
		cfg.Metadata["sdgate.format"] = format
		_, err := r.conn.JetStream().UpdateStream(t.Context(), cfg)
		sdtest.Must(t, err)
		_, err = r.conn.Log(t.Context(), collection)
		expectError(t, err, bridge.ErrIncompatible)
		expectText(t, err, want)
	}
}

func TestWorkersThatCreateALogAtOnceGetTheSame(t *testing.T) {
	t.Parallel()
	conn, _ := sdtest.Embedded(t)
	ids := make([]string, 8)
	var running sync.WaitGroup
	for i := range ids {
		running.Go(func() {
			if log, err := conn.Log(t.Context(), collection); err != nil {
				t.Error(err)
			} else {
				ids[i] = log.ID()
			}
		})
	}
	running.Wait()
	if want := open(t, conn).ID(); strings.Join(ids, "") != strings.Repeat(want, len(ids)) {
		t.Errorf("the logs are %v, want %s", ids, want)
	}
}

func TestStorageLimitIsExplainedAndLosesNothing(t *testing.T) {
	t.Parallel()
	for _, perAppend := range []int{1, 7} {
		r := external(t, sdtest.StartNATS(t, func(o *server.Options) { o.JetStreamMaxStore = 1 << 20 }))
		all := fragments(numbered(70, strings.Repeat("x", 50_000)))
		var err error
		accepted := 0
		for accepted < len(all) {
			_, err = r.writer.Append(t.Context(), all[accepted:accepted+perAppend])
			if err != nil {
				break
			}
			accepted += perAppend
		}
		expectText(t, err, "check its storage limit")
		if got := len(r.read(bridge.Position{})); got < accepted {
			t.Errorf("%d fragments were accepted, and the log holds %d", accepted, got)
		}
	}
}

package bridge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/state"
)

func account(limits string) string {
	return fmt.Sprintf(`accounts: {A: {jetstream: {%s}, users: [{user: a}]}}, no_auth_user: a`, limits)
}

// expectWorks appends, reads on another connection, and stores a record.
func expectWorks(t *testing.T, opts bridge.Options) {
	t.Helper()
	conn := connect(t, opts)
	sdtest.Eventually(t, "JetStream", func() bool { return conn.Check(t.Context()) == nil })
	open(t, conn).append(numbered(700, "1"))
	other, store := sdtest.Connect(t, opts)
	open(t, other).expect(numbered(700, "1"))
	sdtest.Must(t, store.SaveCursor(t.Context(), collection, &state.Cursor{}))
}

func TestLimitsOfTheServerAreKeptTo(t *testing.T) {
	t.Parallel()
	for name, conf := range map[string]string{
		"small batches": "jetstream: {limits: {batch: {max_msgs: 7}}}",
		"small pulls":   "jetstream: {limits: {max_request_batch: 50}}",
		"one consumer":  account("max_consumers: 1"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := sdtest.StartNATSWith(t, conf)
			if name == "one consumer" { // and someone else has it
				_, err := external(t, server).stream().CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "theirs"})
				sdtest.Must(t, err)
			}
			expectWorks(t, bridge.Options{URL: server.URL})
		})
	}
}

func TestAnAccountThatRequiresMaxBytesNamesTheSetting(t *testing.T) {
	t.Parallel()
	opts := bridge.Options{URL: sdtest.StartNATSWith(t, account("max_bytes_required: true")).URL}
	_, err := connect(t, opts).Log(t.Context(), collection)
	expectText(t, err, "SDGATE_NATS_MAX_BYTES")

	opts.MaxBytes = 1 << 20
	expectWorks(t, opts)
	r := open(t, connect(t, opts))
	for n := 0; err == nil || n == 0; n++ {
		_, err = r.writer.Append(t.Context(), fragments(fmt.Sprint("large", n, "=", strings.Repeat("x", 100_000))))
	}
	expectText(t, err, "check its storage limit")
	sdtest.Expect(t, "the gaps", r.gaps(), bridge.Gaps{}) // nothing old has made room
}

func TestALeafNodeUsesItsOwnJetStreamOrANamedDomain(t *testing.T) {
	t.Parallel()
	hub := sdtest.StartNATSWith(t, `jetstream: {domain: hub}, leafnodes: {listen: "127.0.0.1:-1"}`)
	remotes := fmt.Sprintf(`leafnodes: {remotes: [{url: %q}]}`, hub.LeafURL())
	expectWorks(t, bridge.Options{URL: sdtest.StartNATSWith(t, "server_name: edge, jetstream: {domain: edge}, "+remotes).URL})

	hub = sdtest.StartNATSWith(t, `jetstream: {domain: hub}, leafnodes: {listen: "127.0.0.1:-1"}`)
	bare := sdtest.StartNATSWith(t, fmt.Sprintf(`server_name: bare, jetstream: false, leafnodes: {remotes: [{url: %q}]}`, hub.LeafURL()))
	expectText(t, connect(t, bridge.Options{URL: bare.URL}).Check(t.Context()), "SDGATE_NATS_DOMAIN")
	expectText(t, connect(t, bridge.Options{URL: bare.URL, Domain: "typo"}).Check(t.Context()), "SDGATE_NATS_DOMAIN")
	expectWorks(t, bridge.Options{URL: bare.URL, Domain: "hub"})
}

func TestAFragmentOverALoweredMaxPayloadIsStillRead(t *testing.T) {
	t.Parallel()
	server := sdtest.StartNATSWith(t, "max_payload: 8MB")
	all := numbered(20, "1") + " large=" + strings.Repeat("x", 3<<20) + " small=1"
	external(t, server).append(all)
	server.Stop()
	server.Options.MaxPayload = 1 << 20
	server.Start()
	external(t, server).expect(all)
}

func TestAClientThatWasClosedForGoodIsReplaced(t *testing.T) {
	t.Parallel()
	conn, store := sdtest.Connect(t, bridge.Options{URL: sdtest.StartNATS(t).URL})
	r, heard := open(t, conn), make(chan bool, 1)
	defer conn.Subscribe("greeting", func(*nats.Msg) { heard <- true })()
	r.append("a=1")

	// The server answers so long a subject with an error after which nats.go gives up.
	first := conn.JetStream().Conn()
	sdtest.Must(t, first.Publish(strings.Repeat("x", 5000), nil))
	sdtest.Eventually(t, "the client to be closed", first.IsClosed)
	r.awaitNATS()

	r.append("b=1")
	r.expect("a=1 b=1")
	sdtest.Must(t, store.SaveCursor(t.Context(), collection, &state.Cursor{}))
	sdtest.Must(t, conn.JetStream().Conn().Publish("greeting", nil))
	sdtest.Eventually(t, "the subscription", func() bool { return len(heard) == 1 })
}

func TestSettleShutsOutAWriteThatIsUnderWay(t *testing.T) {
	t.Parallel()
	server := sdtest.StartNATS(t)
	relay := sdtest.StartRelay(t, server.URL)
	slow, other := open(t, connect(t, bridge.Options{URL: relay.URL})), external(t, server)
	slow.append("a=open")
	sdtest.Must(t, other.writer.CatchUp(t.Context()))

	release, result := relay.Hold(), make(chan error)
	go func() {
		_, err := slow.writer.Append(t.Context(), fragments("a=locked"))
		result <- err
	}()
	sdtest.Expect(t, "the changes", other.append("a=open"), 0)
	sdtest.Must(t, other.writer.Settle(t.Context()))
	release()
	expectError(t, <-result, bridge.ErrConflict)
	other.expect("a=open")
}

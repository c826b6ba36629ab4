package bridge_test

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func expectNext(t *testing.T, reader *bridge.Reader, want string) {
	t.Helper()
	f, err := reader.Next(t.Context(), sdtest.Timeout)
	if err != nil || f == nil || shorthand([]*bridge.Fragment{f}) != want {
		t.Fatalf("read %+v (%v), want %s", f, err, want)
	}
}

func TestReaderResumesFollowsAndSkipsControlMessages(t *testing.T) {
	r := embedded(t)
	r.append("a=1 b=1")
	after := r.writer.End()
	r.append("c=1 d=1")
	if got := shorthand(r.read(after.Before())); got != "b=1 c=1 d=1" {
		t.Errorf("from before b, read %s", got)
	}

	reader := r.Reader(after)
	defer reader.Close()
	expectNext(t, reader, "c=1")
	if reader.Pending() != 1 {
		t.Errorf("%d are pending, want 1", reader.Pending())
	}
	expectNext(t, reader, "d=1")
	sdtest.Must(t, r.writer.MarkLoaded(t.Context()))
	if mark, err := r.Loaded(t.Context()); err != nil || mark.Sequence != 5 {
		t.Errorf("the load is marked at %+v (%v), want 5", mark, err)
	}
	r.append("a=2")
	expectNext(t, reader, "a=2")
	if f, err := reader.Next(t.Context(), time.Millisecond); f != nil || err != nil {
		t.Errorf("at the end, read %+v (%v)", f, err)
	}
}

func TestReaderGoesOnAfterLosingItsServer(t *testing.T) {
	t.Parallel()
	server := sdtest.StartNATS(t)
	r := external(t, server)
	reader := r.Reader(bridge.Position{})
	defer reader.Close()
	r.append("a=1")
	expectNext(t, reader, "a=1")

	server.Stop()
	server.Start()
	r.awaitNATS()
	r.append("c=1")
	expectNext(t, reader, "c=1")
}

func TestNoConsumerIsLeftBehind(t *testing.T) {
	t.Parallel()
	r := external(t, sdtest.StartNATS(t))
	r.append(numbered(100, "1"))
	r = r.restart()
	for i := range 100 { // cancelled at every stage of opening
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*20*time.Microsecond)
		reader := r.Reader(bridge.Position{})
		_, _ = reader.Next(ctx, 0)
		reader.Close()
		cancel()
	}
	r.read(bridge.Position{})
	deadline := time.Now().Add(5 * time.Second) // after that, the server would remove them
	sdtest.Eventually(t, "the consumers to go", func() bool { return r.stream().CachedInfo().State.Consumers == 0 })
	if time.Now().After(deadline) {
		t.Error("they were left to the server")
	}
}

func TestRecreatedLogIsNoticed(t *testing.T) {
	old := embedded(t)
	old.append("a=1")
	reader := old.Reader(bridge.Position{})
	defer reader.Close()
	expectNext(t, reader, "a=1")

	sdtest.Must(t, old.conn.JetStream().DeleteStream(t.Context(), streamName))
	r := open(t, old.conn)
	r.append("b=1")
	expectError(t, r.Verify(t.Context(), old.writer.End()), bridge.ErrLost)
	expectError(t, old.Verify(t.Context(), old.writer.End()), bridge.ErrLost)
	expectError(t, old.writer.CatchUp(t.Context()), bridge.ErrLost)
	_, err := reader.Next(t.Context(), sdtest.Timeout)
	expectError(t, err, bridge.ErrLost)
	if _, err := old.writer.Append(t.Context(), fragments("c=1")); err == nil {
		t.Error("the old log's writer appended")
	}
	r.expect("b=1")
}

func TestRolledBackLogIsNoticed(t *testing.T) {
	t.Parallel()
	server := sdtest.StartNATS(t)
	old := external(t, server)
	old.append("a=1")
	kept := old.writer.End()
	restore := server.Backup()
	old.awaitNATS()
	old.append("b=1 c=1")
	lost := old.writer.End()
	reader := old.Reader(lost.Before())
	defer reader.Close()
	expectNext(t, reader, "c=1")

	restore()
	old.awaitNATS()
	r := open(t, old.conn)
	expectError(t, r.Verify(t.Context(), lost), bridge.ErrLost)

	r.append("d=1 e=1") // the log ends at the same sequence again
	expectError(t, r.Verify(t.Context(), lost), bridge.ErrLost)
	expectError(t, old.writer.CatchUp(t.Context()), bridge.ErrLost)
	for _, refused := range []string{"b=1", "b=1 f=1"} { // b seems equal to the old writer
		_, err := old.writer.Append(t.Context(), fragments(refused))
		expectError(t, err, bridge.ErrLost)
	}

	r.append("e=2 a=2") // and the message at that sequence is replaced
	expectError(t, r.Verify(t.Context(), lost), bridge.ErrLost)
	_, err := reader.Next(t.Context(), sdtest.Timeout)
	expectError(t, err, bridge.ErrLost)
	sdtest.Must(t, r.Verify(t.Context(), kept))
}

func TestReplacedPositionsStayValid(t *testing.T) {
	r := embedded(t)
	r.append(numbered(20, "1"))
	all := r.read(bridge.Position{})
	r.append("r0=2 r7=2 r8=2 r9=2 r19=2")
	for _, f := range all {
		sdtest.Must(t, r.Verify(t.Context(), f.Position))
	}
}

func TestForeignAndNewerMessagesAreRefused(t *testing.T) {
	t.Parallel()
	for header, want := range map[string]string{"": "was not written by sdgate", "3 and what it has come to mean": "upgrade sdgate"} {
		conn, _ := sdtest.Embedded(t)
		r := open(t, conn)
		subject := "sdgate.changes.some=things." + r.ID()
		_, err := conn.JetStream().PublishMsg(t.Context(), &nats.Msg{Subject: subject, Header: nats.Header{"Sdgate": {header}}})
		sdtest.Must(t, err)
		_, err = r.Reader(bridge.Position{}).Next(t.Context(), 0)
		expectText(t, err, want)
	}
}

func TestAPositionWithoutATimeRecordsNoDamage(t *testing.T) {
	r := embedded(t)
	r.append("a=1 b=1")
	expectError(t, r.Require(t.Context(), bridge.Position{Log: r.ID(), Sequence: 1}), bridge.ErrLost)
	sdtest.Expect(t, "the gaps", r.gaps(), bridge.Gaps{})
}

func TestARemovedLogHoldsNothing(t *testing.T) {
	r := embedded(t)
	r.append("a=1")
	_, err := r.conn.RemoveLog(t.Context(), r.name)
	sdtest.Must(t, err)
	_, err = r.Holds(t.Context(), bridge.Identifier{IRI: "a"})
	expectError(t, err, bridge.ErrLost)
}

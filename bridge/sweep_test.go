package bridge_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestReplacedStatesLeaveTheStreamByThemselves(t *testing.T) {
	r := embedded(t)
	r.append("kept=1 " + numbered(300, "1"))
	r.append(numbered(300, "2"))
	sdtest.Eventually(t, "the sweep", func() bool { return r.stream().CachedInfo().State.Msgs == 301 })
	r.expect("kept=1 " + numbered(300, "2"))
}

func TestHistoryCountsFromWhenAStateWasReplaced(t *testing.T) {
	r := embedded(t)
	sdtest.Must(t, r.SetHistory(t.Context(), time.Hour))
	r.append("a=1 b=1")
	r.append("a=2")
	sdtest.Must(t, r.Sweep(t.Context()))
	sdtest.Expect(t, "the messages within the hour", r.stream().CachedInfo().State.Msgs, 3)
	r.expect("b=1 a=2")

	sdtest.Must(t, r.SetHistory(t.Context(), time.Second))
	r.sweep(2)
	began := time.Now()
	r.append("b=2") // what it replaces is over a second old
	r.sweep(2)
	if kept := time.Since(began); kept < time.Second {
		t.Errorf("the replaced state was kept for %s", kept)
	}
}

func TestAnExpiredDeletionLeavesNoOlderStateBehind(t *testing.T) {
	t.Parallel()
	r := external(t, sdtest.StartNATS(t))
	r.append("a=1 b=1 c=1")
	r.append("a= b=")
	deletion := r.read(bridge.Position{})[1]
	sdtest.Must(t, r.ExpireDeletions(t.Context(), deletion.Position))
	r.append("d=1") // the writer is not disturbed

	for range 2 {
		r.expect("c=1 b= d=1")
		sdtest.Expect(t, "the gaps", r.gaps(), bridge.Gaps{Horizon: deletion.Position})
		r.sweep(4)
		r = r.restart()
	}
}

func TestAnExpiryThatEndsTheLogIsNotTakenForDamage(t *testing.T) {
	t.Parallel()
	r := external(t, sdtest.StartNATS(t))
	r.append("a=1 b=1")
	r.append("a=")
	deletion := r.read(bridge.Position{})[1]
	sdtest.Must(t, r.ExpireDeletions(t.Context(), deletion.Position))
	sdtest.Expect(t, "the gaps", r.restart().gaps(), bridge.Gaps{Horizon: deletion.Position})
}

func TestAPlainConsumerGetsTheFragmentsAndNothingElse(t *testing.T) {
	r := embedded(t)
	sdtest.Must(t, r.writer.Fence(t.Context()))
	all := fragments("urn:a+urn:b=1 urn:c=")
	all[0].MediaType, all[1].MediaType, all[1].Identifiers[0].IRI = "text/csv", "text/turtle", "urn:c d\r\n"
	all[1].Origin = bridge.FromFeed // or it would be refused
	_, err := r.writer.Append(t.Context(), all)
	sdtest.Must(t, err)
	sdtest.Must(t, r.writer.MarkLoaded(t.Context()))

	js, filter := r.conn.JetStream(), "sdgate.changes.some=things.>"
	name, err := js.StreamNameBySubject(t.Context(), filter)
	sdtest.Must(t, err)
	consumer, err := js.CreateConsumer(t.Context(), name, jetstream.ConsumerConfig{Durable: "mine", FilterSubject: filter})
	sdtest.Must(t, err)
	batch, err := consumer.FetchNoWait(10)
	sdtest.Must(t, err)
	var got [][]string
	for m := range batch.Messages() {
		h := m.Headers()
		got = append(got, append([]string{string(m.Data()), h.Get("Content-Type"), h.Get("Sdgate-Deleted")}, h.Values("Sdgate-Resource")...))
	}
	sdtest.Expect(t, "the messages", got, [][]string{{"1", "text/csv", "", "urn:a", "urn:b"}, {"", "text/turtle", "true", "urn:c%20d%0D%0A"}})
}

func TestWhatIsReadOrAppendedStaysTheCallers(t *testing.T) {
	r := embedded(t)
	appended := fragments("a=1")
	_, err := r.writer.Append(t.Context(), appended)
	sdtest.Must(t, err)
	for _, f := range append(r.read(bridge.Position{}), appended...) {
		f.Body[0], f.Identifiers[0].IRI = 'x', "x"
	}
	r.expect("a=1")
}

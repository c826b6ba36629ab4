package receiver

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// crowd is senders that each push new resources, one request after another.
type crowd struct {
	sync.WaitGroup
	stop atomic.Bool

	mu       sync.Mutex
	accepted map[string]string
}

// join starts senders, and returns the count of their pushes. Each must be accepted.
func (c *crowd) join(r *replica, name string, senders int) *atomic.Int64 {
	var pushes atomic.Int64
	for sender := range senders {
		c.Go(func() {
			for n := 0; !c.stop.Load(); n++ {
				own, fresh := fmt.Sprintf("urn:%s:%d", name, sender), fmt.Sprintf("urn:%s:%d:%d", name, sender, n)
				if got := r.push(feed(put(own, fresh), put(fresh, "v"))); got.status != http.StatusOK {
					r.t.Errorf("%s: %+v", name, got)
					return
				}
				c.mu.Lock()
				c.accepted[own], c.accepted[fresh] = fresh, "v"
				c.mu.Unlock()
				pushes.Add(1)
			}
		})
	}
	return &pushes
}

func (c *crowd) leave() {
	c.stop.Store(true)
	c.Wait()
}

func TestConcurrentPushesShareAppends(t *testing.T) {
	t.Parallel()
	r, c := start(t, settings{nats: sdtest.StartNATS(t)}), &crowd{accepted: map[string]string{}}
	var appends atomic.Int64
	if _, err := r.conn.JetStream().Conn().Subscribe("sdgate.changes.things.>", func(msg *nats.Msg) {
		if msg.Header.Get(jetstream.ExpectedLastSeqHeader) != "" {
			appends.Add(1)
		}
	}); err != nil {
		t.Fatal(err)
	}
	defer c.leave()
	pushes := c.join(r, "a", 16)
	sdtest.Eventually(t, "300 pushes", func() bool { return pushes.Load() >= 300 })
	c.leave()
	r.wantState(c.accepted)
	if appends.Load() == 0 || appends.Load() >= pushes.Load() {
		t.Errorf("%d pushes took %d appends", pushes.Load(), appends.Load())
	}
}

func TestABusyReplicaStarvesNoOtherAndNothingIsLost(t *testing.T) {
	t.Parallel()
	shared, c := settings{nats: sdtest.StartNATS(t)}, &crowd{accepted: map[string]string{}}
	first, second := start(t, shared), start(t, shared)
	defer c.leave()
	busy, quiet := c.join(first, "busy", 12), c.join(second, "quiet", 1)
	sdtest.Eventually(t, "both to make progress", func() bool { return t.Failed() || busy.Load() >= 200 && quiet.Load() >= 25 })
	c.leave()
	first.wantState(c.accepted)
}

func TestAStateIsNotEqualToOneThatAnotherReplicaHasReplaced(t *testing.T) {
	t.Parallel()
	shared := settings{nats: sdtest.StartNATS(t)}
	first, second := start(t, shared), start(t, shared)
	first.mustPush(put("urn:a", "1"))
	second.mustPush(put("urn:a", "2"))
	first.mustPush(put("urn:a", "1"))
	second.wantState(map[string]string{"urn:a": "1"})
}

// pushUntilAccepted is what a sender does at a 503.
func (r *replica) pushUntilAccepted(entries ...string) {
	r.t.Helper()
	sdtest.Eventually(r.t, "a 200", func() bool {
		got := r.push(feed(entries...))
		if got.status != http.StatusOK {
			got.want(r.t, http.StatusServiceUnavailable, "")
		}
		return got.status == http.StatusOK
	})
}

func TestWithoutNATSEvenARepeatIs503(t *testing.T) {
	t.Parallel()
	server := sdtest.StartNATS(t)
	r := start(t, settings{nats: server})
	r.mustPush(put("urn:a", "1"))
	server.Stop()
	sdtest.Eventually(t, "the cause in the status", func() bool { return strings.Contains(r.Status("things").Error, "NATS is unreachable") })
	r.push(feed(put("urn:a", "1"))).want(t, http.StatusServiceUnavailable, "NATS is unreachable")
	r.push(feed(put("urn:lost", "1"))).want(t, http.StatusServiceUnavailable, "NATS is unreachable")

	server.Start()
	r.pushUntilAccepted(put("urn:b", "1"))
	r.wantState(map[string]string{"urn:a": "1", "urn:b": "1"})
	if s := r.Status("things"); s.Warning != "" {
		t.Errorf("an outage leaves the warning %q", s.Warning)
	}
}

func TestALostLogIsReportedAndTakesEverythingAgain(t *testing.T) {
	t.Parallel()
	for _, loss := range []string{"recreated", "recreated while stopped", "rolled back"} {
		t.Run(loss, func(t *testing.T) {
			t.Parallel()
			shared := settings{nats: sdtest.StartNATS(t)}
			r := start(t, shared)
			r.mustPush()
			lose := func() {
				if err := r.conn.JetStream().DeleteStream(t.Context(), "sdgate-log-things"); err != nil {
					t.Fatal(err)
				}
			}
			if loss == "rolled back" {
				lose = shared.nats.Backup()
			}
			r.pushUntilAccepted(put("urn:a", "1"))
			if loss == "recreated while stopped" {
				r.Close()
				lose()
				r = start(t, shared)
			} else {
				lose()
			}

			r.pushUntilAccepted(put("urn:a", "1"))
			r.wantState(map[string]string{"urn:a": "1"})
			restarted := start(t, shared)
			restarted.mustPush()
			for _, told := range []string{r.logged.String(), r.Status("things").Warning, restarted.Status("things").Warning} {
				if !strings.Contains(told, "push everything again") {
					t.Errorf("no warning in %q", told)
				}
			}
		})
	}
}

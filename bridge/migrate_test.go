package bridge_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// oldLog has gaps, a deletion, and control messages.
func oldLog(t *testing.T, url string, resources, size int) *sdtest.Format1 {
	old := sdtest.NewFormat1(t, url, collection)
	old.Control("fence")
	for n := range resources {
		old.Put(fmt.Sprint("r", n), strings.Repeat("x", size))
	}
	old.Control("loaded")
	old.Put("r0", "changed")
	old.Put("r1", "")
	return old
}

func expectMigrated(t *testing.T, r *rig, old *sdtest.Format1) {
	t.Helper()
	want := old.Fragments()
	if got := r.read(bridge.Position{}); !reflect.DeepEqual(got, want) {
		t.Fatalf("the log holds %.500s, want %.500s", shorthand(got), shorthand(want))
	}
	sdtest.Expect(t, "the gaps", r.gaps(), bridge.Gaps{})
	loaded, err := r.Loaded(t.Context())
	sdtest.Must(t, err)
	sdtest.Expect(t, "what follows the first load", shorthand(r.read(loaded)), "r0=changed r1=")

	middle := len(want) / 2
	sdtest.Expect(t, "what follows a checkpoint", shorthand(r.read(want[middle].Position)), shorthand(want[middle+1:]))
	backlog, err := r.Backlog(t.Context(), want[middle].Position.Before())
	sdtest.Must(t, err)
	sdtest.Expect(t, "its backlog", backlog, bridge.Backlog{Count: uint64(len(want) - middle), Oldest: want[middle].Position.Logged})
	found, err := r.Seek(t.Context(), want[middle+1].Position.Logged)
	sdtest.Must(t, err)
	sdtest.Expect(t, "where a time is", found, want[middle].Position)

	// The old log never had this position.
	beyond := want[len(want)-1].Position
	beyond.Sequence += 6
	expectError(t, r.Verify(t.Context(), beyond), bridge.ErrLost)
	r.sweep(uint64(len(want) + 1))
}

func TestAMigrationKeepsEveryPositionAndShutsOutTheOldRelease(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t)
	old := oldLog(t, nats.URL, 30, 10)
	js := connect(t, bridge.Options{URL: nats.URL}).JetStream()
	oldReader, err := js.CreateConsumer(t.Context(), streamName, jetstream.ConsumerConfig{InactiveThreshold: time.Minute})
	sdtest.Must(t, err)
	r := external(t, nats)
	expectMigrated(t, r, old)
	_, err = oldReader.Info(t.Context())
	expectError(t, err, jetstream.ErrConsumerNotFound)
	if old.TryPut("late", "1") == nil {
		t.Error("the old release could write")
	}

	all := old.Fragments()
	sdtest.Expect(t, "the changes", r.append("r2=2 r3=2"), 2)
	r.sweep(31)
	sdtest.Expect(t, "what follows a replaced position", shorthand(r.restart().read(all[0].Position)), shorthand(all[2:])+" r2=2 r3=2")
}

func TestAMigrationGoesOnFromAnyPointOnAnyReplica(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t, func(o *server.Options) { o.JetStreamLimits.MaxBatchSize = 40 })
	old, random := oldLog(t, nats.URL, 2000, 10_000), rand.New(rand.NewPCG(1, 1))
	progress, done, tries := "", false, 0
	// Several start at once. One that is killed in its turn would hold up the others for seconds.
	var starting []*bridge.Conn
	for range 4 {
		starting = append(starting, connect(t, bridge.Options{URL: nats.URL}))
	}
	for _, conn := range starting {
		log, err := conn.Log(t.Context(), collection)
		sdtest.Must(t, err)
		go func() { _, _ = log.End(t.Context()) }()
	}
	sdtest.Eventually(t, "the copying", func() bool {
		return slices.ContainsFunc(starting, func(conn *bridge.Conn) bool { return conn.Progress(collection) != "" })
	})
	for _, conn := range starting {
		conn.Close()
	}
	for ; !done; tries++ {
		if t.Failed() || tries > 60 {
			t.Fatal("it stands at", progress)
		}
		var replicas sync.WaitGroup
		var mu sync.Mutex
		for range 2 {
			conn := connect(t, bridge.Options{URL: nats.URL})
			// A try that is too short to read a page gains nothing, and how long that takes depends on the machine.
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.Float64()*math.Pow(1.13, float64(tries))*float64(20*time.Millisecond)))
			replicas.Go(func() {
				defer cancel()
				log, err := conn.Log(ctx, collection)
				if err == nil {
					_, err = log.End(ctx)
				}
				if err != nil && ctx.Err() == nil {
					t.Error(err)
				}
				mu.Lock()
				defer mu.Unlock()
				progress, done = max(progress, conn.Progress(collection)), done || err == nil
				conn.Close()
			})
		}
		replicas.Wait()
	}
	if tries < 2 || !strings.Contains(progress, "migrating the log to storage format 2: ") {
		t.Errorf("it took %d tries, and showed %q", tries, progress)
	}
	expectMigrated(t, external(t, nats), old)
}

func TestAMigrationWithTooLittleRoomChangesNothing(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATSWith(t, `accounts: {A: {jetstream: {max_file: 3MB}, users: [{user: a}]}}, no_auth_user: a`)
	old := oldLog(t, nats.URL, 200, 10_000)
	log, err := connect(t, bridge.Options{URL: nats.URL}).Log(t.Context(), collection)
	sdtest.Must(t, err)
	_, err = log.End(t.Context())
	expectText(t, err, "needs 6 MiB of room")
	sdtest.Must(t, old.TryPut("later", "1"))
}

// NATS keeps no record of what a limit for each subject has removed. Once that limit is lifted, a
// kill of the server brings those messages back.
func TestReplacedStatesThatComeBackDuringAMigrationAreNoDamage(t *testing.T) {
	t.Parallel()
	nats := sdtest.StartNATS(t)
	old := sdtest.NewFormat1(t, nats.URL, collection)
	js := connect(t, bridge.Options{URL: nats.URL}).JetStream()
	stream, err := js.Stream(t.Context(), streamName)
	sdtest.Must(t, err)
	cfg := stream.CachedInfo().Config
	cfg.MaxMsgsPerSubject, cfg.DiscardNewPerSubject = -1, false
	_, err = js.UpdateStream(t.Context(), cfg)
	sdtest.Must(t, err)
	for _, value := range []string{"1", "2", "3"} {
		old.Put(sdtest.Resource(1), value)
	}
	old.Put(sdtest.Resource(2), "1")

	log, err := connect(t, bridge.Options{URL: nats.URL}).Log(t.Context(), collection)
	sdtest.Must(t, err)
	var values []string
	for _, f := range sdtest.Logged(t, log) {
		value, _ := sdtest.Value(f.MediaType, f.Body)
		values = append(values, value)
	}
	sdtest.Expect(t, "the values", values, []string{"3", "1"})
	gaps, err := log.Gaps(t.Context())
	sdtest.Must(t, err)
	sdtest.Expect(t, "the loss", gaps.Loss, "")
}

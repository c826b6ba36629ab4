package state_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
	"github.com/sdgate/sdgate/state"
)

type replica struct {
	*state.Leases
	able, running []string
}

// fleet is replicas that start and stop their jobs as soon as they are told to.
type fleet struct {
	t        *testing.T
	conn     *bridge.Conn
	store    *state.Store
	replicas []*replica
	joined   int
}

func newFleet(t *testing.T) *fleet {
	t.Parallel()
	conn, store := sdtest.Connect(t, bridge.Options{URL: sdtest.StartNATS(t).URL})
	return &fleet{t: t, conn: conn, store: store}
}

func jobs(role string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(role, i))
	}
	return names
}

func (f *fleet) join(ttl time.Duration, able []string) *replica {
	f.joined++
	r := &replica{Leases: f.store.Leases(fmt.Sprint("replica", f.joined), ttl, false), able: able}
	f.replicas = append(f.replicas, r)
	return r
}

func (f *fleet) kill(r *replica) {
	f.replicas = slices.DeleteFunc(f.replicas, func(other *replica) bool { return other == r })
}

// renew also checks that no job runs twice.
func (f *fleet) renew(r *replica) state.Share {
	f.t.Helper()
	share, err := r.Renew(f.t.Context(), r.able, r.running)
	sdtest.Must(f.t, err)
	r.running = share.Jobs
	for _, job := range r.running {
		if !slices.Contains(r.able, job) || slices.ContainsFunc(f.replicas, func(o *replica) bool { return o != r && slices.Contains(o.running, job) }) {
			f.t.Fatalf("%s runs twice, or where it cannot", job)
		}
	}
	return share
}

// settle returns how many jobs each replica runs after a few rounds, which must suffice.
func (f *fleet) settle() (loads []int) {
	f.t.Helper()
	for range 4 {
		for _, r := range f.replicas {
			f.renew(r)
		}
	}
	for _, r := range f.replicas {
		if before := r.running; f.renew(r).Changed || !slices.Equal(before, r.running) {
			f.t.Fatal("the jobs are still moving")
		}
		loads = append(loads, len(r.running))
	}
	return loads
}

func (f *fleet) expect(want ...int) {
	f.t.Helper()
	if got := f.settle(); !slices.Equal(got, want) {
		f.t.Errorf("the replicas run %v jobs, want %v", got, want)
	}
}

func TestJobsAreSpreadEvenlyWithFewMoves(t *testing.T) {
	f := newFleet(t)
	all := jobs("poll", 12)
	first := f.join(time.Hour, all)
	f.expect(12)
	f.join(time.Hour, all)
	f.expect(6, 6)
	before := first.running
	f.join(time.Hour, all)
	f.expect(4, 4, 4)
	if slices.ContainsFunc(first.running, func(job string) bool { return !slices.Contains(before, job) }) {
		t.Errorf("a replica that had %v was given %v", before, first.running)
	}

	sdtest.Must(t, first.Leave(t.Context()))
	f.kill(first)
	f.expect(6, 6)
}

func TestJobKeepsItsLeaseUntilItHasStopped(t *testing.T) {
	f := newFleet(t)
	all := jobs("poll", 2)
	slow := f.join(time.Hour, all)
	f.expect(2)
	joiner := f.join(time.Hour, all)
	for range 3 {
		share, err := slow.Renew(t.Context(), all, all)
		sdtest.Must(t, err)
		if len(f.renew(joiner).Jobs) != 0 {
			t.Fatalf("a job moved while it ran: %+v", share)
		}
	}
	f.expect(1, 1)
}

func TestRolesSplitTheWork(t *testing.T) {
	f := newFleet(t)
	polls, pushes := jobs("poll", 2), jobs("push", 6)
	poller := f.join(time.Hour, polls)
	f.join(time.Hour, pushes)
	f.join(time.Hour, nil)
	f.expect(2, 6, 0)
	f.join(time.Hour, slices.Concat(polls, pushes))
	f.expect(2, 3, 0, 3)
	poller.able = nil
	f.expect(0, 4, 0, 4)
}

func TestDeadReplicaLosesItsJobsAfterItsTTL(t *testing.T) {
	f := newFleet(t)
	const ttl = 300 * time.Millisecond
	all := jobs("poll", 4)
	survivor := f.join(time.Hour, all)
	victim := f.join(time.Hour, all)
	f.expect(2, 2)

	victim.Leases = f.store.Leases("replica2", ttl, false)
	died := time.Now()
	f.renew(victim)
	f.kill(victim)
	sdtest.Eventually(t, "the jobs to move", func() bool { return len(f.renew(survivor).Jobs) == 4 })
	if waited := time.Since(died); waited < ttl {
		t.Errorf("the jobs moved after %s, within the TTL", waited)
	}
	if share, err := victim.Renew(t.Context(), all, victim.running); err != nil || len(share.Jobs) != 0 {
		t.Errorf("on waking, it is told to run %v (%v)", share.Jobs, err)
	}
}

func TestLoneReplicaResumesAtOnce(t *testing.T) {
	f := newFleet(t)
	all := jobs("poll", 3)
	f.renew(f.join(time.Hour, all))
	share, err := f.store.Leases("restarted", time.Hour, true).Renew(t.Context(), all, nil)
	if err != nil || !slices.Equal(share.Jobs, all) || !slices.Equal(share.Replicas, []string{"restarted"}) {
		t.Errorf("its share is %+v (%v)", share, err)
	}
}

func TestLostBucketIsMadeAgain(t *testing.T) {
	f := newFleet(t)
	r := f.join(time.Hour, jobs("poll", 3))
	f.expect(3)
	sdtest.Must(t, f.conn.JetStream().DeleteKeyValue(t.Context(), "sdgate-state"))
	sdtest.Eventually(t, "a renewal", func() bool {
		_, err := r.Renew(t.Context(), r.able, r.running)
		return err == nil
	})
	f.expect(3)
}

func TestReplicasThatRenewAtOnceAllJoin(t *testing.T) {
	f := newFleet(t)
	var running sync.WaitGroup
	for range 6 {
		r := f.join(time.Hour, nil)
		running.Go(func() {
			if _, err := r.Renew(t.Context(), nil, nil); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	if got := f.renew(f.replicas[0]).Replicas; len(got) != 6 {
		t.Errorf("the replicas are %v, want 6", got)
	}
}

func TestAnyComingAndGoingEndsEven(t *testing.T) {
	f := newFleet(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		all := jobs("poll", random.IntN(20))
		if len(f.replicas) < 2 || len(f.replicas) < 5 && random.IntN(2) == 0 {
			f.join(time.Hour, nil)
		} else {
			leaver := f.replicas[random.IntN(len(f.replicas))]
			sdtest.Must(t, leaver.Leave(t.Context()))
			f.kill(leaver)
		}
		for _, r := range f.replicas {
			r.able = all
		}
		for range 10 {
			f.renew(f.replicas[random.IntN(len(f.replicas))])
		}
		loads, total := f.settle(), 0
		for _, load := range loads {
			total += load
		}
		if total != len(all) || slices.Max(loads)-slices.Min(loads) > 1 {
			t.Fatalf("%d jobs are spread as %v", len(all), loads)
		}
	}
}

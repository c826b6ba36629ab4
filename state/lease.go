package state

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/retry"
)

// rosterPath is not that of storage format 1, whose replicas would hold leases on logs that they
// can no longer open.
var rosterPath = path{"roster2"}

// roster is every replica and every lease. Being one record, it is renewed with one
// write however many leases a replica holds, and all replicas see the same whole.
type roster struct {
	version
	Members map[string]member `json:"members"`
	Holders map[string]string `json:"holders"` // replica by job
}

type member struct {
	Beat uint64        `json:"beat"`
	TTL  time.Duration `json:"ttl"`
	Jobs []string      `json:"jobs"` // those that it could do

	Groups map[string]string `json:"groups,omitempty"` // by job
}

// Leases shares jobs among replicas, for one replica. It is not safe for concurrent use.
//
// Leases only keep replicas out of each other's way. What makes a late replica harmless
// is that appends, cursors and checkpoints are all conditional.
type Leases struct {
	store   *Store
	replica string
	ttl     time.Duration
	alone   bool
	beat    uint64
	groups  map[string]string

	// Another replica is dead once we have watched its beat stand still for its TTL.
	// So no two clocks are ever compared.
	watched map[string]sighting
	looked  time.Time
}

type sighting struct {
	beat  uint64
	since time.Time
}

// Share is what a replica may do until its next renewal.
type Share struct {
	// Jobs should run. A job that runs and is not among them should stop.
	Jobs []string
	// Holders gives the replica that holds each job's lease.
	Holders map[string]string
	// Replicas are all the live ones, this one included.
	Replicas []string
	// Changed is set if other replicas should renew now, to take or give up jobs.
	Changed bool
}

// Leases returns the leases of a replica, whose name must be new. If alone is set, no
// other replica can be using the store, and their leases are void at once. A ttl of zero means 20 s.
func (s *Store) Leases(replica string, ttl time.Duration, alone bool) *Leases {
	return &Leases{store: s, replica: replica, ttl: cmp.Or(max(ttl, 0), 20*time.Second), alone: alone, watched: map[string]sighting{}}
}

// SetGroups names a group for some jobs. The jobs of a group never run on two replicas at once.
// No group may have the name of a job.
func (l *Leases) SetGroups(byJob map[string]string) { l.groups = byJob }

// Renew keeps the leases of the running jobs, and takes or gives up others so that the
// jobs are spread evenly. Call it several times per TTL.
func (l *Leases) Renew(ctx context.Context, able, running []string) (Share, error) {
	var share Share
	err := l.change(ctx, func(r *roster) {
		before := maps.Clone(r.Holders)
		joined := !slices.Equal(r.Members[l.replica].Jobs, able)
		l.beat++
		r.Members[l.replica] = member{l.beat, l.ttl, able, l.groups}
		l.dropDead(r)
		share = Share{Jobs: r.claim(l.replica, running), Holders: r.Holders, Replicas: slices.Sorted(maps.Keys(r.Members))}
		share.Changed = joined || !maps.Equal(before, r.Holders)
	})
	return share, err
}

// Leave gives up every lease, so that others take over at once.
func (l *Leases) Leave(ctx context.Context) error {
	return l.change(ctx, func(r *roster) { delete(r.Members, l.replica) })
}

func (l *Leases) change(ctx context.Context, edit func(*roster)) error {
	for {
		r := &roster{Members: map[string]member{}, Holders: map[string]string{}}
		err := l.store.get(ctx, rosterPath, r)
		if err == nil {
			edit(r)
			err = l.store.update(ctx, rosterPath, r)
		}
		if errors.Is(err, bridge.ErrConflict) {
			err = retry.Sleep(ctx, rand.N(20*time.Millisecond))
			if err == nil {
				continue
			}
		}
		if err != nil {
			clear(l.watched) // the others could not renew either
			if _, missing := ensureBucket(ctx, l.store.conn); missing != nil && ctx.Err() == nil {
				return missing
			}
		}
		return err
	}
}

func (l *Leases) dropDead(r *roster) {
	if time.Since(l.looked) > l.ttl {
		clear(l.watched) // we were the one who stood still
	}
	l.looked = time.Now()
	for name, m := range r.Members {
		switch seen, ok := l.watched[name]; {
		case name == l.replica:
		case l.alone || ok && seen.beat == m.Beat && time.Since(seen.since) > m.TTL:
			delete(r.Members, name)
		case !ok || seen.beat != m.Beat:
			l.watched[name] = sighting{m.Beat, time.Now()}
		}
	}
	maps.DeleteFunc(l.watched, func(name string, _ sighting) bool { return r.Members[name].Beat == 0 })
}

package bridge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// model is the plain way to keep the newest state of each resource.
type model []*bridge.Fragment

func shares(f *bridge.Fragment, ids []bridge.Identifier) bool {
	return slices.ContainsFunc(f.Identifiers, func(id bridge.Identifier) bool { return slices.Contains(ids, id) })
}

func (m model) replacing(ids []bridge.Identifier, f *bridge.Fragment) model {
	return append(slices.DeleteFunc(m, func(old *bridge.Fragment) bool { return shares(old, ids) }), f)
}

func (m model) with(f *bridge.Fragment) model {
	equal := slices.ContainsFunc(m, func(old *bridge.Fragment) bool { return old.Key() == f.Key() && string(old.Body) == string(f.Body) })
	live := slices.ContainsFunc(m, func(old *bridge.Fragment) bool { return shares(old, f.Identifiers) && !old.Deleted })
	if equal || f.IfPresent && !live {
		return m
	}
	return m.replacing(f.Identifiers, f)
}

func (m model) resources() []string {
	live := slices.DeleteFunc(slices.Clone(m), func(f *bridge.Fragment) bool { return f.Deleted })
	return slices.Sorted(strings.FieldsSeq(shorthand(live)))
}

// laggard is a subscriber that reads a little now and then, and finds what it holds by any
// identifier that it is told.
type laggard struct {
	holds      model
	checkpoint bridge.Position
	synced     uint64
}

func (s *laggard) read(r *rig, most int) {
	reader := r.Reader(s.checkpoint)
	defer reader.Close()
	for range most {
		f, err := reader.Next(r.t.Context(), 0)
		sdtest.Must(r.t, err)
		s.checkpoint = reader.Position()
		if f == nil {
			s.synced = s.checkpoint.Sequence
			return
		}
		ids := slices.Clone(f.Identifiers)
		for _, former := range f.Former {
			if former.Until > s.synced {
				ids = append(ids, former.Identifier)
			}
		}
		s.holds = s.holds.replacing(ids, f)
	}
}

func randomChanges(random *rand.Rand) string {
	var words []string
	for range 1 + random.IntN(6) {
		var names []string
		for _, i := range random.Perm(12)[:1+random.IntN(3)*random.IntN(2)] {
			names = append(names, string(rune('a'+i)))
		}
		slices.Sort(names)
		words = append(words, strings.Join(names, "+")+"="+[]string{"1", "2", "3", "", "?"}[random.IntN(5)])
	}
	return strings.Join(words, " ")
}

func TestALogAgreesWithAModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			agreeWithModel(t, rand.New(rand.NewPCG(seed, 15)))
		})
	}
}

func agreeWithModel(t *testing.T, random *rand.Rand) {
	ctx, nats := t.Context(), sdtest.StartNATS(t)
	dirs := []string{t.TempDir(), ""} // only one replica keeps a copy of its index
	start := func(i int) *rig { return open(t, connect(t, bridge.Options{URL: nats.URL, Dir: dirs[i]})) }
	replicas, laggards := []*rig{start(0), start(1)}, []*laggard{{}, {}, {}}
	var want model
	for step := range 400 {
		i := random.IntN(2)
		r := replicas[i]
		switch n := random.IntN(20); {
		case n < 9:
			changes := randomChanges(random)
			sdtest.Must(t, r.writer.CatchUp(ctx))
			r.append(changes)
			for _, f := range fragments(changes) {
				want = want.with(f)
			}
		case n < 12:
			sdtest.Must(t, r.Sweep(ctx))
		case n < 14:
			r.conn.Close()
			replicas[i] = start(i)
		case n < 15:
			through := slices.MinFunc(laggards, func(a, b *laggard) int { return int(a.checkpoint.Sequence) - int(b.checkpoint.Sequence) }).checkpoint
			r.expect(shorthand(want))
			logged := r.read(bridge.Position{})
			sdtest.Must(t, r.ExpireDeletions(ctx, through))
			want = slices.DeleteFunc(logged, func(f *bridge.Fragment) bool { return f.Deleted && f.Position.Sequence <= through.Sequence })
		default:
			laggards[random.IntN(3)].read(r, 1+random.IntN(12))
		}

		// Looking brings a replica up to date, so it is not done at every step.
		r = replicas[i]
		if random.IntN(2) == 0 || step == 399 {
			r.expect(shorthand(want))
			sdtest.Expect(t, "the damage", r.gaps().Loss, "")
			sdtest.Must(t, r.writer.CatchUp(ctx))
			sdtest.Expect(t, "the number of resources", r.writer.Resources(), len(want.resources()))
		}
		if t.Failed() {
			t.Fatalf("at step %d", step)
		}
	}
	for _, s := range laggards {
		s.read(replicas[0], 100)
		sdtest.Expect(t, "what a subscriber holds", s.holds.resources(), want.resources())
	}
	replicas[0].sweep(uint64(len(want) + 1))
	replicas[1].restart().expect(shorthand(want))
}

package bridge_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestFragmentIsReadAsItWasAppended(t *testing.T) {
	r := embedded(t)
	want := &bridge.Fragment{
		Identifiers: []bridge.Identifier{{Kind: bridge.SubjectLocator, IRI: "urn:æ\r\nNats-Rollup: all"}, {Kind: bridge.ItemIdentifier, IRI: " <b> "}},
		MediaType:   "image/png", Prefix: "urn:prefix", Updated: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC),
		Origin: bridge.FromPush, Via: []string{"another"}, Digest: bridge.Key{1, 2}, Body: []byte{0, '\r', '\n', 255},
	}
	_, err := r.writer.Append(t.Context(), []*bridge.Fragment{want})
	sdtest.Must(t, err)
	want.Position = r.writer.End()
	got, err := r.Get(t.Context(), want.Key())
	sdtest.Must(t, err)
	if diff := cmp.Diff([]*bridge.Fragment{want, want}, append(r.read(bridge.Position{}), got)); diff != "" {
		t.Error(diff)
	}
	if end, err := r.End(t.Context()); err != nil || !cmp.Equal(end, want.Position) {
		t.Errorf("the log ends at %+v (%v), want %+v", end, err, want.Position)
	}
	if got, err := r.Get(t.Context(), bridge.Key{}); got != nil || err != nil {
		t.Errorf("an unknown key has %+v (%v)", got, err)
	}
}

func TestSubjectLocatorNamesAnotherThing(t *testing.T) {
	key := func(kind bridge.Kind) bridge.Key { return bridge.Identifier{Kind: kind, IRI: "urn:a"}.Key() }
	if key(bridge.Resource) != key(bridge.SubjectIdentifier) || key(bridge.Resource) != key(bridge.ItemIdentifier) || key(bridge.Resource) == key(bridge.SubjectLocator) {
		t.Error("of the kinds, only a subject locator should have a key of its own")
	}
}

// inEveryWay appends fragments, and returns how many were logged. No way may differ.
var inEveryWay = map[string]func(r *rig, shorthand string) int{
	"at once": (*rig).append,
	"one by one": func(r *rig, shorthand string) (n int) {
		for word := range strings.FieldsSeq(shorthand) {
			n += r.append(word)
		}
		return n
	},
	"each by a new writer": func(r *rig, shorthand string) (n int) {
		for word := range strings.FieldsSeq(shorthand) {
			n += openNamed(r.t, r.conn, r.name).append(word)
		}
		return n
	},
}

func TestLogHoldsTheNewestStateOfEachResource(t *testing.T) {
	t.Parallel()
	conn, _ := sdtest.Connect(t, bridge.Options{URL: sdtest.StartNATS(t).URL})
	for name, c := range map[string]struct {
		appended string
		changes  int
		want     string
	}{
		"in order":                       {"b=1 a=1 c=1", 3, "b=1 a=1 c=1"},
		"a change moves to the end":      {"a=1 b=1 a=2", 3, "b=1 a=2"},
		"an equal one is left out":       {"a=1 b=1 a=1", 2, "a=1 b=1"},
		"there and back":                 {"a=1 a=2 a=1", 3, "a=1"},
		"a deletion stays once":          {"a=1 a= b= a=", 3, "a= b="},
		"made again":                     {"a=1 a= a=1", 3, "a=1"},
		"deleted if present":             {"a=1 a=? b=? a=?", 2, "a="},
		"identifiers in any order":       {"a+b=1 b+a=1", 1, "a+b=1"},
		"an identifier is gained":        {"a=1 a+b=1", 2, "a+b=1"},
		"two merge":                      {"a=1 b=1 c=1 a+b=2", 4, "c=1 a+b=2"},
		"one splits":                     {"a+b=1 a=1 b=1", 3, "a=1 b=1"},
		"a retired one comes back":       {"a=1 a+b=1 a=1", 3, "a=1"},
		"deleted by one identifier":      {"a+b=1 b=", 2, "b="},
		"a lost identifier is not there": {"a+b=1 a=1 b=?", 2, "a=1"},
	} {
		for way, appendAll := range inEveryWay {
			t.Run(name+"/"+way, func(t *testing.T) {
				r := openNamed(t, conn, strings.ReplaceAll(name+way, " ", "-"))
				if n := appendAll(r, c.appended); n != c.changes {
					t.Errorf("%d changes, want %d", n, c.changes)
				}
				r.expect(c.want)
			})
		}
	}
}

func numbered(n int, body string) string {
	words := make([]string, n)
	for i := range words {
		words[i] = fmt.Sprintf("r%d=%s", i, body)
	}
	return strings.Join(words, " ")
}

func TestAppendsMoreThanOneBatchHolds(t *testing.T) {
	r := embedded(t)
	many := numbered(2500, "1")
	if n := r.append(many); n != 2500 {
		t.Errorf("%d changes, want 2500", n)
	}
	r.expect(many)
	var before bridge.Position
	for _, f := range r.read(bridge.Position{}) {
		if f.Position.Sequence != before.Sequence+1 || !f.Position.Logged.After(before.Logged) {
			t.Fatalf("%+v follows %+v", f.Position, before)
		}
		before = f.Position
	}
}

func TestLargestFragmentsTravel(t *testing.T) {
	r := embedded(t)
	large := fragments("a=1 b=1 c=1")
	body := make([]byte, r.MaxBody())
	for _, f := range large {
		f.Body = body
		expectText(t, r.Check(f), "max_payload of 8388608")
		for r.Check(f) != nil {
			f.Body = f.Body[1:]
		}
	}
	_, err := r.writer.Append(t.Context(), large)
	sdtest.Must(t, err)
	sdtest.Must(t, r.Verify(t.Context(), r.writer.End()))
	got, err := r.Get(t.Context(), large[0].Key())
	sdtest.Must(t, err)
	if shorthand(append(r.read(bridge.Position{}), got)) != shorthand(append(large, large[0])) {
		t.Error("the fragments were not read as they were appended")
	}
}

func TestWhatPassesCheckCanReplaceAResourcePerIdentifier(t *testing.T) {
	r := embedded(t)
	r.append(numbered(1200, "1"))
	merged := fragments(strings.ReplaceAll(numbered(1200, ""), "= ", "+") + "2")[0]
	for r.Check(merged) != nil {
		merged.Identifiers = merged.Identifiers[1:]
	}
	_, err := r.writer.Append(t.Context(), []*bridge.Fragment{merged})
	sdtest.Must(t, err)
	if got, want := len(r.read(bridge.Position{})), 1200-len(merged.Identifiers)+1; got != want {
		t.Errorf("the log holds %d resources, want %d", got, want)
	}
	expectText(t, r.Check(&bridge.Fragment{}), "no identifier")
	expectText(t, r.Check(fragments(strings.Repeat("x", 70_000) + "=1")[0]), "the identifiers take")
}

func TestWriterThatIsBehindIsRefusedUntilItCatchesUp(t *testing.T) {
	r := embedded(t)
	r.append("a=1")
	open(t, r.conn).append("a=2")
	for _, refused := range []string{"b=1", "b=1 c=1", "a=1"} { // the last seems equal to it
		_, err := r.writer.Append(t.Context(), fragments(refused))
		expectError(t, err, bridge.ErrConflict)
	}
	r.expect("a=2")
	sdtest.Must(t, r.writer.CatchUp(t.Context()))
	r.append("a=1 b=1")
	r.expect("a=1 b=1")
}

func TestFenceShutsOutTheWriterBefore(t *testing.T) {
	old := embedded(t)
	r := open(t, old.conn)
	old.append("a=1")
	sdtest.Must(t, r.writer.Fence(t.Context()))
	_, err := old.writer.Append(t.Context(), fragments("a=late"))
	expectError(t, err, bridge.ErrConflict)
	if n := r.append("a=1"); n != 0 {
		t.Error("the new writer did not learn what the old one wrote")
	}
	r.expect("a=1")
}

func TestOneLogServesManyGoroutines(t *testing.T) {
	r := embedded(t)
	var running sync.WaitGroup
	for worker := range 4 {
		running.Go(func() {
			w, err := r.Writer(t.Context())
			for i := 0; i < 10 && err == nil; i++ {
				batch := fragments(fmt.Sprintf("a%d-%d=1 b%[1]d-%d=1", worker, i))
				_, err = w.Append(t.Context(), batch)
				if errors.Is(err, bridge.ErrConflict) {
					i, err = i-1, w.CatchUp(t.Context())
				}
				end, endErr := r.End(t.Context())
				_, getErr := r.Get(t.Context(), batch[0].Key())
				err = errors.Join(err, endErr, getErr, r.Verify(t.Context(), end))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	if end, err := r.End(t.Context()); err != nil || end.Sequence != 80 || len(r.read(bridge.Position{})) != 80 {
		t.Errorf("the log ends at %d (%v), want 80 fragments, each once", end.Sequence, err)
	}
}

package spool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSpoolAgreesWithAMap(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, model := New(t.TempDir()), map[Key][]byte{}
		s.runBytes = 1 + random.IntN(3000)
		keys := []Key{{}} // the lowest of all
		for n := range random.IntN(200) {
			keys = append(keys, KeyOf(fmt.Sprint(n)))
		}
		for n := range int(seed) * 5 {
			key := keys[random.IntN(1+random.IntN(len(keys)))]
			value := bytes.Repeat(fmt.Append(nil, n, ","), []int{0, 1, 1, 20, blockBytes / 2}[random.IntN(5)])
			must(t, s.Add(key, value))
			model[key] = append(model[key], value...)
		}
		must(t, s.Sort(t.Context()))

		sorted, yielded := slices.SortedFunc(maps.Keys(model), compare), 0
		for g, err := range s.All(math.MaxInt) {
			must(t, err)
			if g.Ordinal != yielded || g.Cut || !bytes.Equal(g.Values, model[sorted[yielded]]) {
				t.Fatalf("seed %d: group %d differs", seed, yielded)
			}
			yielded++
		}
		if yielded != len(model) || s.Keys() != len(model) {
			t.Fatalf("seed %d: %d groups and %d keys, want %d", seed, yielded, s.Keys(), len(model))
		}
		for _, key := range keys {
			g, err := s.Get(key, math.MaxInt)
			must(t, err)
			if want, ok := model[key]; ok != (g != nil) || ok && (!bytes.Equal(g.Values, want) || sorted[g.Ordinal] != key) {
				t.Fatalf("seed %d: Get(%x) differs", seed, key)
			}
		}
		s.Close()
	}
}

func TestAGroupOverTheLimitIsCutBetweenValues(t *testing.T) {
	s, key := New(t.TempDir()), KeyOf("a")
	defer s.Close()
	for _, value := range []string{"one", "three", "x"} {
		must(t, s.Add(key, []byte(value)))
	}
	must(t, s.Sort(t.Context()))
	for limit, want := range map[int]string{0: "one", 7: "one", 8: "onethree", 9: "onethreex"} {
		check := func(g *Group, err error) bool {
			must(t, err)
			if string(g.Values) != want || g.Cut != (limit < 9) {
				t.Errorf("limit %d: got %q, cut %v; want %q", limit, g.Values, g.Cut, want)
			}
			return true
		}
		check(s.Get(key, limit))
		s.All(limit)(check)
	}
}

func TestFilesHaveNoName(t *testing.T) {
	dir := t.TempDir()
	s := New(dir)
	defer s.Close()
	must(t, errors.Join(s.Add(Key{}, []byte("x")), s.Sort(t.Context())))
	if files, err := os.ReadDir(dir); err != nil || len(files) > 0 {
		t.Errorf("the folder holds %v (%v)", files, err)
	}
}

func TestAFolderThatCannotBeMadeIsNamed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	s := New(file)
	defer s.Close()
	if err := s.Sort(t.Context()); err == nil || !strings.Contains(err.Error(), "SDGATE_DATA_DIR") {
		t.Errorf("got %v", err)
	}
}

func TestSortEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := New(t.TempDir())
	defer s.Close()
	if err := errors.Join(s.Add(Key{}, nil), s.Sort(ctx)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestFieldsComeBack(t *testing.T) {
	want := []string{"", "a", strings.Repeat("\xff", 300), ""}
	var value []byte
	for _, field := range want {
		value = AppendField(value, field)
	}
	var got []string
	for f := Fields(value); f != ""; {
		got = append(got, f.Next())
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

package sdtest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// StreamDir returns where a store keeps a stream.
func StreamDir(store, stream string) string {
	return filepath.Join(store, "jetstream", "$G", "streams", stream)
}

// Damages are ways to harm a stream of at least three blocks, while its server is stopped.
var Damages = map[string]func(t testing.TB, store, stream string){
	"cut last block":       onBlock(-1, cutInHalf),
	"missing last block":   onBlock(-1, func(path string, _ int64) error { return os.Remove(path) }),
	"cut middle block":     onBlock(1, cutInHalf),
	"missing middle block": onBlock(1, func(path string, _ int64) error { return os.Remove(path) }),
	"missing first block":  onBlock(0, func(path string, _ int64) error { return os.Remove(path) }),
	"zeroed middle block":  onBlock(1, func(path string, size int64) error { return os.WriteFile(path, make([]byte, size), 0o600) }),
	"changed byte": onBlock(1, func(path string, size int64) error {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		content[size/2+5000]++
		return os.WriteFile(path, content, 0o600)
	}),
}

func cutInHalf(path string, size int64) error { return os.Truncate(path, size/2) }

// onBlock counts from the end if n is negative.
func onBlock(n int, damage func(path string, size int64) error) func(testing.TB, string, string) {
	return func(t testing.TB, store, stream string) {
		t.Helper()
		blocks, err := filepath.Glob(filepath.Join(StreamDir(store, stream), "msgs", "*.blk"))
		if err != nil || len(blocks) < 3 {
			t.Fatalf("the blocks are %v (%v)", blocks, err)
		}
		slices.SortFunc(blocks, func(a, b string) int { return 256*(len(a)-len(b)) + strings.Compare(a, b) })
		block := blocks[(n+len(blocks))%len(blocks)]
		info, err := os.Stat(block)
		Must(t, err)
		Must(t, damage(block, info.Size()))
	}
}

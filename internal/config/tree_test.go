package config_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAnchorsAndMergeKeys(t *testing.T) {
	cfg, problems := load(t, `
collections:
  things: {poll: {url: &url "http://h/"}}
subscribers:
  a: &a {url: *url, collections: [things], timeout: 1s}
  b: &b
    timeout: 2s
    <<: *a
    paused: true
  c:
    <<: [*a, *b]
    url: http://c/
  d: *b`)
	sdtest.Expect(t, "the problems", problems, "")
	for name, want := range map[string]string{"a": "http://h/ 1s false", "b": "http://h/ 2s true", "c": "http://c/ 1s true", "d": "http://h/ 2s true"} {
		s := cfg.Subscribers[name]
		sdtest.Expect(t, name, fmt.Sprint(s.URL, " ", s.Timeout, " ", s.Paused), want)
	}
}

func TestAFileIsReadAsWindowsSavesIt(t *testing.T) {
	text := withSubscriber("timeout: 5s # é")
	utf16 := []byte{0xFF, 0xFE}
	for _, r := range text {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	for _, saved := range []string{"\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), string(utf16)} {
		cfg, problems := load(t, saved)
		sdtest.Expect(t, "the timeout"+problems, cfg.Subscribers["s"].Timeout, 5*time.Second)
	}
}

func lines(count int, format string) string {
	var b strings.Builder
	for n := range count {
		fmt.Fprintf(&b, format, n+1, n)
	}
	return b.String()
}

// Without its limit, each of these would take minutes or gigabytes.
func TestBombsAreRefusedByALimit(t *testing.T) {
	for name, c := range map[string]struct{ file, limit string }{
		"aliases of aliases": {"a0: &a0 x\n" + lines(60, "a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n"), "aliases"},
		"a long value":       {withSubscriber("auth: {bearer: &x "+strings.Repeat("x", 1<<19)+"}", "headers: {"+lines(5000, "h%[1]d: *x, ")+"}"), "aliases"},
		"merges":             {"a: &a {" + lines(2000, "k%[1]d: v, ") + "}\nb: {<<: [" + strings.Repeat("*a, ", 20_000) + "]}", "aliases"},
		"brackets":           {strings.Repeat("[", 200_000), "nested"},
		"braces":             {strings.Repeat("{a: ", 50_000), "nested"},
		"dashes":             {strings.Repeat("- ", 100_000), "nested"},
		"question marks":     {strings.Repeat("? ", 10_000), "YAML"},
		"documents":          {strings.Repeat("---\na\n", 100_000), "keys"},
		"tags":               {strings.Repeat("!!seq ", 50_000), "YAML"},
		"anchors":            {strings.Repeat("&a ", 100_000), "YAML"},
		"keys":               {lines(100_000, "k%[1]d: v\n"), "keys"},
		"size":               {strings.Repeat("#", 5<<20), "4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, problems := load(t, c.file)
			expectText(t, problems, "a.yaml", c.limit)
		})
	}
}

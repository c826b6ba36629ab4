package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// things is the start of a configuration: one collection of that name, polled briskly, and
// the heading of the subscribers. Each of keys is a further "key: value" of poll.
func things(url string, keys ...string) string {
	return fmt.Sprintf("collections:\n  things:\n    poll: {%s}\nsubscribers:\n", flow(url, "interval: 100ms", keys))
}

// subscriber is one line of a configuration: a subscriber to things.
func subscriber(name, url string, keys ...string) string {
	return fmt.Sprintf("  %s: {%s}\n", name, flow(url, "collections: [things]", keys))
}

func flow(url, fixed string, keys []string) string {
	return strings.Join(append([]string{fmt.Sprintf("url: %q", url), fixed}, keys...), ", ")
}

// sourceOf returns a well-behaved source with some resources.
func sourceOf(t testing.TB, resources int) *sdtest.Source {
	source := sdtest.NewSource(t, sdtest.SourceOptions{})
	fill(source, resources, "first")
	return source
}

// fill gives the first resources of a source a value that starts with a word.
func fill(source *sdtest.Source, resources int, word string) {
	for n := range resources {
		source.Put(sdtest.Resource(n), fmt.Sprint(word, " ", n))
	}
}

func converge(t testing.TB, source *sdtest.Source, subscribers ...*sdtest.Subscriber) {
	t.Helper()
	for _, s := range subscribers {
		sdtest.Converge(t, source.State, s.State)
	}
}

// awaitIdle waits until things is polled, and nothing is left to fetch, not even a second time.
func awaitIdle(g *rig.Gateway) rig.Status {
	return g.Await("nothing left to fetch", func(s rig.Status) bool {
		c := s.Collection("things")
		return c.Healthy && !c.LastPoll.IsZero() && c.Waiting == 0
	})
}

// wantOnlyNews makes one more change, and requires it to be all that the subscribers are
// sent beyond the given number of entries. The log is sent in order, so anything that was
// going to be sent again would have come first.
func wantOnlyNews(t *testing.T, source *sdtest.Source, had map[*sdtest.Subscriber]int) {
	t.Helper()
	source.Put("http://example.org/news", source.Now().String())
	for s, before := range had {
		sdtest.Eventually(t, "the news", func() bool {
			return s.State()["http://example.org/news"] == source.State()["http://example.org/news"]
		})
		if got := len(s.Entries()) - before; got != 1 {
			t.Errorf("%s was sent %d more entries, want 1", s.URL, got)
		}
	}
}

func wantText(t *testing.T, what, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, got)
		}
	}
}

// wantRefusal requires a process to end with exit code 1, and with an error that has these parts.
func wantRefusal(t *testing.T, p *rig.Process, parts ...string) {
	t.Helper()
	if code := p.Wait(); code != 1 {
		t.Errorf("exit code %d, want 1", code)
	}
	_, message, _ := strings.Cut("\n"+p.Output(), "\nsdgate: ")
	wantText(t, "the error", message, parts...)
}

// Package sdtest holds what all of sdgate's tests share: a source, a subscriber and a
// real NATS. The source and the subscriber use none of sdgate's own wire code, so that
// a mistake in it cannot cancel itself out.
package sdtest

import (
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// Timeout is how long Eventually waits. It is generous, for a loaded machine.
const Timeout = 60 * time.Second

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Expect fails the test unless two values are equal.
func Expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s differs (-want +got):\n%.4000s", what, diff)
	}
}

// Eventually waits until done returns true, and ends the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !await(done) {
		t.Fatalf("waited %s in vain for: %s", Timeout, what)
	}
}

// Converge waits until two states are equal, and ends the test with their differences if
// they never are.
func Converge(t testing.TB, want, got func() map[string]string) {
	t.Helper()
	if !await(func() bool { return maps.Equal(want(), got()) }) {
		t.Fatalf("the states still differ after %s:\n%s", Timeout, Diff(want(), got()))
	}
}

// await asks less often when asking is costly or the wait is long, so as not to starve what it waits for.
func await(done func() bool) bool {
	for began := time.Now(); time.Since(began) < Timeout; {
		start := time.Now()
		if done() {
			return true
		}
		pause := 5*time.Millisecond + min(time.Since(began)/10, 50*time.Millisecond)
		time.Sleep(min(pause+4*time.Since(start), time.Second))
	}
	return done()
}

// Diff lists the first differences between two states. It is empty if they are equal.
func Diff(want, got map[string]string) string {
	var lines []string
	for resource, value := range want {
		if have, ok := got[resource]; !ok {
			lines = append(lines, fmt.Sprintf("%s: missing, want %.80q", resource, value))
		} else if have != value {
			lines = append(lines, fmt.Sprintf("%s: got %.80q, want %.80q", resource, have, value))
		}
	}
	for resource, have := range got {
		if _, ok := want[resource]; !ok {
			lines = append(lines, fmt.Sprintf("%s: got %.80q, want none", resource, have))
		}
	}
	slices.Sort(lines)
	if len(lines) > 20 {
		lines = append(lines[:20], fmt.Sprintf("and %d more", len(lines)-20))
	}
	return strings.Join(lines, "\n")
}

// Resource returns the IRI of a numbered resource.
func Resource(n int) string { return fmt.Sprintf("http://example.org/resource/%d", n) }

func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // a Builder does not fail
	return b.String()
}

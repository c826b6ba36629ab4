package admin

import (
	"errors"
	"testing"
	"time"
)

func TestSinceIsATimeADayOrHowLongAgo(t *testing.T) {
	now := time.Date(2024, 5, 17, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Time{
		"": {}, "90m": now.Add(-90 * time.Minute), "-1h": now.Add(-time.Hour), "2024-05-17": now.Add(-12 * time.Hour),
		"2024-05-17T13:00:00+02:00": now.Add(-time.Hour), " 2024-05-17t11:00z ": now.Add(-time.Hour),
	} {
		if got, err := parseSince(text, now); err != nil || !got.Equal(want) {
			t.Errorf("%q is %v (%v), want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"yesterday", "2024-05-17T11:00:00", "2024-05-17T13:00:00Z"} {
		if _, err := parseSince(text, now); !errors.Is(err, errBadRequest) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

package admin

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/sdgate/sdgate/internal/history"
)

// parseTime reads a time, a day in UTC, or how long ago. Nothing is the zero time.
func parseTime(name, text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := time.ParseDuration(strings.ToLower(text)); err == nil {
		return now.Add(-ago.Abs()), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04Z07:00", time.DateOnly} {
		if t, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%w: %s is %.50q; give a time with its zone (2024-05-17T12:00:00Z), a day (2024-05-17), or how long ago (90m)", errBadRequest, name, text)
}

func parseSince(text string, now time.Time) (time.Time, error) {
	since, err := parseTime("since", text, now)
	if since.After(now) {
		return since, fmt.Errorf("%w: since is in the future, so there would be nothing; check its zone", errBadRequest)
	}
	return since, err
}

// parsePeriod takes a day in until to its end.
func parsePeriod(query url.Values, now time.Time) (history.Period, error) {
	since, badSince := parseSince(query.Get("since"), now)
	until, err := parseTime("until", query.Get("until"), now)
	if _, notDay := time.Parse(time.DateOnly, strings.TrimSpace(query.Get("until"))); notDay == nil {
		until = until.Add(24*time.Hour - 1)
	}
	if !until.IsZero() && until.Before(since) {
		err = fmt.Errorf("%w: until is before since", errBadRequest)
	}
	return history.Period{Since: since, Until: until}, cmp.Or(badSince, err)
}

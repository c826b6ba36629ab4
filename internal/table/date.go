package table

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// dateLayouts can be read in only one way. A month's name is in English.
var dateLayouts = []string{
	"2006-1-2", "2.1.2006", "2. 1. 2006", "2006/1/2", "2006.1.2", "20060102",
	"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006",
}

var (
	shortYear = regexp.MustCompile(`^\d\d?[./ -]\w+[./ -]\d\d$`)
	timeOfDay = regexp.MustCompile(`(?i)^(.+?)(?:T|,? +)(\d\d?:\d\d)(:\d\d)?([.,]\d+)? ?([AP]M)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)
)

func parseDate(text string) (string, error) {
	if timeOfDay.MatchString(text) {
		moment, err := parseDateTime(text)
		if day, clock, _ := strings.Cut(moment, "T"); err != nil || clock == "00:00:00" || clock == "00:00:00Z" {
			return day, err
		}
		return "", errors.New("has a time of day, which datatype: dateTime keeps")
	}
	return parseDay(text)
}

func parseDay(text string) (string, error) {
	for _, layout := range dateLayouts {
		if day, err := time.Parse(layout, text); err == nil {
			return day.Format(time.DateOnly), nil
		}
	}
	slashed := strings.ReplaceAll(text, "-", "/")
	dayFirst, notDayFirst := time.Parse("2/1/2006", slashed)
	monthFirst, notMonthFirst := time.Parse("1/2/2006", slashed)
	switch {
	case notDayFirst == nil && notMonthFirst == nil && !dayFirst.Equal(monthFirst):
		return "", fmt.Errorf("is ambiguous: the day or the month may come first; write %s or %s", dayFirst.Format(time.DateOnly), monthFirst.Format(time.DateOnly))
	case notDayFirst == nil:
		return dayFirst.Format(time.DateOnly), nil
	case notMonthFirst == nil:
		return monthFirst.Format(time.DateOnly), nil
	case shortYear.MatchString(text):
		return "", errors.New("is ambiguous: its year has two digits; write all four")
	}
	return "", errors.New("is not a date, such as 2024-12-31 or 31.12.2024")
}

// parseDateTime keeps the zone, or the lack of one. A spreadsheet leaves out midnight.
func parseDateTime(text string) (string, error) {
	parts := timeOfDay.FindStringSubmatch(text)
	if parts == nil {
		parts = []string{1: text, 2: "00:00", 6: ""}
	}
	day, err := parseDay(parts[1])
	if err != nil {
		return "", err
	}
	layout := "15:04:05"
	if parts[5] != "" {
		layout = "3:04:05PM"
	}
	clock, err := time.Parse(layout, parts[2]+cmp.Or(parts[3], ":00")+parts[4]+strings.ToUpper(parts[5]))
	zone, isZone := zoneOf(parts[6])
	if err != nil || !isZone {
		return "", errors.New("has no valid time of day, such as 23:59:00 or 23:59:00+01:00")
	}
	return day + clock.Format("T15:04:05.999999999") + zone, nil
}

func zoneOf(text string) (zone string, valid bool) {
	if text == "" {
		return "", true
	}
	digits := (strings.Replace(text[1:], ":", "", 1) + "0000")[:4]
	if !strings.ContainsAny(text, "+-") || digits == "0000" {
		return "Z", true
	}
	return text[:1] + digits[:2] + ":" + digits[2:], digits <= "1400" && digits[2:] < "60"
}

package beadcmd

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

var offset = lazyregexp.New(`^(?:in |\+)?(-?\d{1,4}) ?(?:([a-z])|([a-z]{3,}?)s?)( ago)?$`)

// parseWhen reads a time as people type it. A day means its start, in now's
// zone. An empty text gives the zero time.
func parseWhen(text string, now time.Time) (time.Time, error) {
	if t, ok := beadsfile.ParseTime(text, now.Location()); ok {
		return t, nil
	}
	words := strings.Join(strings.Fields(strings.ToLower(text)), " ")
	if parts := offset().FindStringSubmatch(words); parts != nil {
		n, _ := strconv.Atoi(parts[1]) // The pattern allows only a few digits.
		if parts[4] != "" {
			n = -n
		}
		if t, ok := add(now, n, parts[2]+parts[3]); ok {
			return t, nil
		}
	}
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	if days, ok := map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1}[words]; ok {
		return today.AddDate(0, 0, days), nil
	}
	unit, next := strings.CutPrefix(words, "next ")
	for days := 1; days <= 7; days++ {
		day := today.AddDate(0, 0, days)
		if name := strings.ToLower(day.Weekday().String()); unit == name || unit == name[:3] {
			return day, nil
		}
	}
	if t, ok := add(now, 1, unit); ok && next {
		return t, nil
	}
	return time.Time{}, errors.New("it is ambiguous or no time; write 2026-03-01, 2026-03-01T09:30, +6h, +2d, +1w, tomorrow or next monday")
}

func add(t time.Time, n int, unit string) (time.Time, bool) {
	switch unit {
	case "s", "sec", "second":
		return t.Add(time.Duration(n) * time.Second), true
	case "min", "minute":
		return t.Add(time.Duration(n) * time.Minute), true
	case "h", "hour":
		return t.Add(time.Duration(n) * time.Hour), true
	case "d", "day":
		return t.AddDate(0, 0, n), true
	case "w", "week":
		return t.AddDate(0, 0, 7*n), true
	case "m", "month": // As in bd, m means a month.
		return t.AddDate(0, n, 0), true
	case "y", "year":
		return t.AddDate(n, 0, 0), true
	}
	return time.Time{}, false
}

func parseWhenNow(text string) (time.Time, error) { return parseWhen(text, time.Now()) }

const sinceExamples = "30m, 8h, 3d, 18:00, yesterday, friday, 2026-03-01, 2026-03-01T09:30"

// parseSince reads the start of a period that ends now. A length of time counts back, with m for minutes.
// A time of day or a weekday is the latest one that has passed.
func parseSince(text string, now time.Time) (time.Time, error) {
	words := strings.ToLower(strings.TrimSpace(text))
	length := strings.TrimSpace(strings.TrimPrefix(strings.TrimSuffix(words, " ago"), "-"))
	if d, err := time.ParseDuration(strings.ReplaceAll(length, " ", "")); err == nil && d > 0 && length[0] != '+' {
		return now.Add(-d), nil
	}
	if clock, err := time.Parse("15:04", words); err == nil {
		t := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
		if t.After(now) {
			t = t.AddDate(0, 0, -1)
		}
		return t, nil
	}
	if offset().MatchString(length) && '0' <= length[0] && length[0] <= '9' {
		text = length + " ago"
	}
	t, err := parseWhen(text, now)
	switch {
	case err != nil || t.IsZero():
		return t, errors.New("it is ambiguous or no time; write one of " + sinceExamples)
	case strings.HasPrefix(strings.ToLower(t.Weekday().String()), words):
		return t.AddDate(0, 0, -7), nil // For a weekday, parseWhen gives the next one.
	case t.After(now):
		return t, errors.New("that time has not come yet")
	}
	return t, nil
}

func parseSinceNow(text string) (time.Time, error) { return parseSince(text, time.Now()) }

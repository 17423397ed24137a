// Package duration owns the way a length of time is written in settings and
// scenarios: "90s", "1h30m".
package duration

import (
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Max bounds every duration, so that adding a few of them cannot overflow.
const Max = Duration(10 * 365 * 24 * time.Hour)

// Duration is a time.Duration that is text in JSON, and never negative.
type Duration time.Duration

// Parse reads a duration such as "1h30m".
func Parse(text string) (Duration, error) {
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	switch {
	case err != nil:
		return 0, problem.Invalidf("%q is not a duration: write a number with its unit, such as 500ms, 90s or 1h30m", text)
	case d < 0 || Duration(d) > Max:
		return 0, problem.Invalidf("%q is not a duration between 0s and ten years", text)
	}
	return Duration(d), nil
}

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// String leaves out trailing zero units: "30m", not "30m0s".
func (d Duration) String() string {
	s := d.Std().String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = Parse(string(text))
	return err
}

// Backoff doubles first for each failure after the first one, up to limit.
func Backoff(first, limit time.Duration, failures int) time.Duration {
	delay := first
	for i := 1; i < failures && delay < limit && delay > 0; i++ {
		delay *= 2
	}
	return min(delay, max(first, limit))
}

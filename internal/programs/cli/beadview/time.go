package beadview

import (
	"time"

	"github.com/heddle-run/heddle/internal/support/duration"
)

// Time writes an instant to the minute, in the reader's zone. The zero time gives "".
func Time(t time.Time) string { return localTime(t, "2006-01-02 15:04") }

// PreciseTime is Time to the second, for what happens in quick succession: events, heartbeats and a peer's states.
func PreciseTime(t time.Time) string { return localTime(t, time.DateTime) }

func localTime(t time.Time, layout string) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(layout)
}

// Duration writes a length of time in whole seconds, or minutes after an hour, which fits a column of six.
func Duration(d time.Duration) string {
	if d >= time.Hour {
		d = d.Truncate(time.Minute)
	}
	return duration.Duration(max(d, 0).Truncate(time.Second)).String()
}

// PreciseDuration is Duration with tenths of a second below ten seconds.
func PreciseDuration(d time.Duration) string {
	if d >= 10*time.Second {
		return Duration(d)
	}
	return max(d, 0).Round(100 * time.Millisecond).String()
}

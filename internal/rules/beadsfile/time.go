package beadsfile

import (
	"strings"
	"time"
)

// layouts are the spellings that can be read only one way. time.Parse takes a
// fraction of a second wherever there are seconds.
var layouts = []string{
	"2006-1-2T15:04:05Z07:00", "2006-1-2T15:04:05Z0700", "2006-1-2T15:04:05Z07", "2006-1-2T15:04:05",
	"2006-1-2T15:04Z07:00", "2006-1-2T15:04", "2006-1-2",
}

// lastTime is the latest that RFC 3339 can write in UTC.
var lastTime = time.Date(9999, 12, 31, 23, 59, 59, 999999999, time.UTC)

// ParseTime reads a time or a date that is written year first, and returns it in UTC. One without a zone is taken to be
// in zone. An empty string, and year 1, give the zero time.
func ParseTime(s string, zone *time.Location) (time.Time, bool) {
	s = strings.TrimSpace(s)
	if s == "" {
		return time.Time{}, true
	}
	t, err := time.Parse(time.RFC3339, s)
	if err != nil {
		s = strings.ReplaceAll(strings.ToUpper(s), "/", "-")
		s = strings.Replace(s, " ", "T", 1)
		s = strings.ReplaceAll(strings.Replace(s, " UTC", "Z", 1), " ", "")
		for i := 0; err != nil && i < len(layouts); i++ {
			t, err = time.ParseInLocation(layouts[i], s, zone)
		}
	}
	switch {
	case err != nil || t.Year() <= 1:
		return time.Time{}, err == nil
	case t.After(lastTime):
		return lastTime, true
	}
	return t.UTC(), true
}

// sameTime compares at the precision that Postgres keeps.
func sameTime(a, b time.Time) bool {
	return a.Truncate(time.Microsecond).Equal(b.Truncate(time.Microsecond))
}

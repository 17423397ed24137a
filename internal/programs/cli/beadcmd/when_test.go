package beadcmd

import (
	"testing"
	"time"
)

func TestTimesAreReadAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	zone := time.FixedZone("", 2*60*60)
	friday := time.Date(2026, 1, 9, 15, 30, 0, 0, zone)
	for text, want := range map[string]string{
		"2026-03-01": "2026-03-01 00:00:00", "2026-03-01 09:30": "2026-03-01 09:30:00", "2026-03-01T09:30:00Z": "2026-03-01 11:30:00",
		"+2d": "2026-01-11 15:30:00", "6h": "2026-01-09 21:30:00", "+1w": "2026-01-16 15:30:00", "+2m": "2026-03-09 15:30:00",
		"+90s": "2026-01-09 15:31:30", "in 5 minutes": "2026-01-09 15:35:00", "-1d": "2026-01-08 15:30:00", "2 days ago": "2026-01-07 15:30:00",
		"Tomorrow": "2026-01-10 00:00:00", "next monday": "2026-01-12 00:00:00", "fri": "2026-01-16 00:00:00", "next week": "2026-01-16 15:30:00",
	} {
		if got, err := parseWhen(text, friday); err != nil || got.In(zone).Format(time.DateTime) != want {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"01/02/2026", "2026-02-30", "soon", "+2", "+2x", "week", "+500ms"} {
		if got, err := parseWhen(text, friday); err == nil {
			t.Errorf("%s was read as %v", text, got)
		}
	}
}

func TestSinceIsAlwaysInThePast(t *testing.T) {
	now := time.Date(2026, 3, 4, 8, 30, 0, 0, time.FixedZone("", 2*60*60)) // a Wednesday
	for text, want := range map[string]string{
		"8h": "03-04 00:30", "30m": "03-04 08:00", "30m ago": "03-04 08:00", "-1h30m": "03-04 07:00", "2d": "03-02 08:30", "1 week ago": "02-25 08:30",
		"18:00": "03-03 18:00", "7:15": "03-04 07:15", "yesterday": "03-03 00:00", "Friday": "02-27 00:00", "wed": "03-04 00:00",
		"2026-03-01": "03-01 00:00", "2026-03-01T09:30": "03-01 09:30", "2026-03-01T09:30:00Z": "03-01 11:30",
	} {
		if got, err := parseSince(text, now); err != nil || got.In(now.Location()).Format("01-02 15:04") != want {
			t.Errorf("%q is %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", " ", "-", "8", "soon", "+8h", "+2d", "tomorrow", "next friday", "2026-03-05", "25:00"} {
		if got, err := parseSince(text, now); err == nil {
			t.Errorf("%q is taken for %v", text, got)
		}
	}
}

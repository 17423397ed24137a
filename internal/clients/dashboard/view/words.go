package view

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// number formats n with thousands separators.
func number(n int) string { return english.Sprint(n) }

// compact shortens a round number, for an axis: "500", "20k".
func compact(n int) string {
	if n >= 1000 && n%100 == 0 {
		return strconv.FormatFloat(float64(n)/1000, 'f', -1, 64) + "k"
	}
	return number(n)
}

// Counted is a number with its noun: "1 bead", "2,000 beads".
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// span is a length of time in its two largest units.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	d = max(d, 0)
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm %ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd %dh", d/day, d%day/time.Hour)
	}
}

// took is the time from start to end, or to now if there is no end yet.
func took(start, end time.Time) string {
	if end.IsZero() {
		end = time.Now()
	}
	return span(end.Sub(start))
}

// relative tells a time roughly, from now: "5m ago", "in 12s". A distant one is a date.
func relative(t time.Time) string {
	d := time.Since(t)
	rough, _, _ := strings.Cut(span(d.Abs()), " ")
	switch {
	case d.Abs() > 30*24*time.Hour:
		return t.UTC().Format("2 Jan 2006")
	case d < -time.Second:
		return "in " + rough
	case d < 5*time.Second:
		return "just now"
	default:
		return rough + " ago"
	}
}

// plain turns a name such as "in_progress" or "timed-out" into "In progress" or "Timed out".
func plain[S ~string](name S) string {
	return capital(strings.NewReplacer("_", " ", "-", " ").Replace(string(name)))
}

func capital(s string) string {
	if s == "" || s[0] < 'a' || s[0] > 'z' {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

// dotted joins the parts that are not empty.
func dotted(parts ...string) string {
	var kept []string
	for _, p := range parts {
		if p != "" {
			kept = append(kept, p)
		}
	}
	return strings.Join(kept, " · ")
}

// when is s if the condition holds.
func when(condition bool, s string) string {
	if condition {
		return s
	}
	return ""
}

func percent(x float64) string { return strconv.FormatFloat(x, 'f', 2, 64) + "%" }

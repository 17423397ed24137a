package coder

import (
	"strconv"
	"time"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

const durationPart = `(\d+(?:\.\d+)?) ?(ms|[dhms])[a-z]*,? ?`

var (
	waitPattern = lazyregexp.New(`(?:[Tt]ry again|[Rr]etry|reset) (?:in|after) (?:` + durationPart + `)+`)
	partPattern = lazyregexp.New(durationPart)
	units       = map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
)

// maxWait is more than any limit's window. A longer wait is taken as unknown.
const maxWait = 366 * 24 * time.Hour

// resetIn reads a wait in the words that the tools share, such as "try again in 2 hours 5 minutes" or "reset after 1m30s".
// It returns the zero time if there is none.
func resetIn(message string, now time.Time) time.Time {
	var wait float64
	for _, part := range partPattern().FindAllStringSubmatch(waitPattern().FindString(message), -1) {
		count, _ := strconv.ParseFloat(part[1], 64)
		wait += count * float64(units[part[2]])
	}
	if wait == 0 || wait > float64(maxWait) {
		return time.Time{}
	}
	return now.Add(time.Duration(wait))
}

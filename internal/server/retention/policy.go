package retention

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/support/duration"
)

// Age is how long something is kept. Zero stands for its default.
type Age time.Duration

// Ages.
const (
	Day     = Age(24 * time.Hour)
	Forever = Age(-1)
)

// UnmarshalText reads "30d", "12h" or "forever". It refuses 0, which some would mean as "for ever" and others as "not at all".
func (a *Age) UnmarshalText(text []byte) error {
	written := strings.TrimSpace(string(text))
	if written == "forever" {
		*a = Forever
		return nil
	}
	if number, inDays := strings.CutSuffix(written, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			written = strconv.FormatUint(24*days, 10) + "h"
		}
	}
	age, err := duration.Parse(written)
	if err == nil && age == 0 {
		return errors.New("an age must be above 0")
	}
	*a = Age(age)
	return err
}

// String writes the age as UnmarshalText reads it.
func (a Age) String() string {
	switch {
	case a == Forever:
		return "forever"
	case a%Day == 0:
		return strconv.FormatInt(int64(a/Day), 10) + "d"
	}
	return duration.Duration(a).String()
}

// Syntax says how an age is written, for the error about a variable that holds none.
func (Age) Syntax() string { return "an age above 0, such as 30d or 12h, or forever" }

// Policy says how long each kind of history is kept.
type Policy struct {
	Logs   Age `envconfig:"HEDDLE_KEEP_LOGS" desc:"How long a peer's log is kept after the peer is removed."`
	Peers  Age `envconfig:"HEDDLE_KEEP_PEERS" desc:"How long removed peers and ended runs are kept. It also applies to closed beads' changes and saved work, and to the files of attempts that did not succeed."`
	Events Age `envconfig:"HEDDLE_KEEP_EVENTS" desc:"How long events are kept. They are also each bead's history."`
	Files  Age `envconfig:"HEDDLE_KEEP_FILES" desc:"How long a peer's output files are kept after it is removed, or after its run ends."`
}

// DefaultPolicy gives the ages that stand in for zeros.
func DefaultPolicy() Policy { return Policy{}.withDefaults() }

func (p Policy) withDefaults() Policy {
	return Policy{Logs: cmp.Or(p.Logs, 14*Day), Peers: cmp.Or(p.Peers, 30*Day), Events: cmp.Or(p.Events, 90*Day), Files: cmp.Or(p.Files, Forever)}
}

// unusedFiles is how long content that nothing uses is kept after it was sent, so that its sender can put it to use.
func (p Policy) unusedFiles() Age { return max(p.Files.atMost(Age(time.Hour)), Age(10*time.Second)) }

// deletedObjects is how long deleted content stays in a bucket, for a database that is restored to a time before the deletion.
func (p Policy) deletedObjects() Age { return p.Files.atMost(7 * Day) }

func (a Age) atMost(limit Age) Age {
	if a == Forever {
		return limit
	}
	return min(a, limit)
}

// interval is the time between two rounds, which a short age shortens.
func (p Policy) interval() time.Duration {
	interval := 10 * time.Minute
	for _, age := range []Age{p.Logs, p.Peers, p.Events, p.Files} {
		if age != Forever {
			interval = min(interval, time.Duration(age))
		}
	}
	return max(interval, time.Second)
}

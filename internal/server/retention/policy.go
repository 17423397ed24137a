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

// Policy says how long each kind of history is kept.
type Policy struct {
	Logs   Age `envconfig:"HEDDLE_KEEP_LOGS"`  // after the peer's removal
	Peers  Age `envconfig:"HEDDLE_KEEP_PEERS"` // and runs, after their end
	Events Age `envconfig:"HEDDLE_KEEP_EVENTS"`
}

func (p Policy) withDefaults() Policy {
	return Policy{Logs: cmp.Or(p.Logs, 14*Day), Peers: cmp.Or(p.Peers, 30*Day), Events: cmp.Or(p.Events, 90*Day)}
}

// interval is the time between two rounds, which a short age shortens.
func (p Policy) interval() time.Duration {
	interval := 10 * time.Minute
	for _, age := range []Age{p.Logs, p.Peers, p.Events} {
		if age != Forever {
			interval = min(interval, time.Duration(age))
		}
	}
	return max(interval, time.Second)
}

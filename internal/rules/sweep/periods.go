package sweep

import (
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
)

// periods is a set of instants.
type periods []bead.Period

func (ps periods) contain(instant time.Time) bool {
	return slices.ContainsFunc(ps, func(p bead.Period) bool { return p.Contains(instant) })
}

// merged joins the periods that overlap, so that one edit of a large matrix leaves one period to search.
func (ps periods) merged() (joined periods) {
	for _, p := range slices.SortedFunc(slices.Values(ps), func(a, b bead.Period) int { return a.Since.Compare(b.Since) }) {
		switch last := len(joined) - 1; {
		case last < 0 || p.Since.After(joined[last].Until):
			joined = append(joined, p)
		case p.Until.After(joined[last].Until):
			joined[last].Until = p.Until
		}
	}
	return joined
}

// gapsUntil gives all the time before the end that is in none of the memberships, which must be in order.
func gapsUntil(end time.Time, memberships periods) (gaps periods) {
	var since time.Time
	for _, p := range memberships {
		gaps = append(gaps, bead.Period{Since: since, Until: p.Since})
		since = p.Until
	}
	return append(gaps, bead.Period{Since: since, Until: end})
}

package usage

import (
	"fmt"
	"math"
	"time"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Budget is a project's limits, in US dollars. Each is optional.
type Budget struct {
	Total   *float64 `json:"total,omitempty"`
	PerDay  *float64 `json:"perDay,omitempty"`
	PerBead *float64 `json:"perBead,omitempty"`
}

// The names of the limits.
const (
	Total   = "total"
	PerDay  = "perDay"
	PerBead = "perBead"
)

// IsSet reports whether there is any limit.
func (b Budget) IsSet() bool { return b != Budget{} }

// Check refuses a limit for each bead that none could start under.
func (b Budget) Check() error {
	if b.PerBead != nil && *b.PerBead == 0 {
		return problem.Invalidf("must be above 0: leave it out for no limit").At(PerBead)
	}
	return nil
}

// Day gives the start of the UTC day that an instant is in, and of the next.
func Day(now time.Time) (start, end time.Time) {
	start = now.UTC().Truncate(24 * time.Hour)
	return start, start.AddDate(0, 0, 1)
}

// Use is one limit, and the attempts that have ended under it.
type Use struct {
	Name  string
	Limit float64
	Spent Spent
}

// Reached reports whether nothing more may start under the limit.
func (u Use) Reached() bool { return u.Spent.Cost >= u.Limit }

// Describe says, of a limit that is reached, what that means. The subject is a project or a bead.
func (u Use) Describe(subject string, now time.Time) string {
	if u.Name != PerDay {
		return fmt.Sprintf("%s has cost %s, and budget.%s is %s, so no more of its work starts", subject, Dollars(u.Spent.Cost), u.Name, Dollars(u.Limit))
	}
	_, tomorrow := Day(now)
	return fmt.Sprintf("%s has cost %s today, and budget.%s is %s, so no more of its work starts before %s",
		subject, Dollars(u.Spent.Cost), u.Name, Dollars(u.Limit), problem.Time(tomorrow))
}

// Spent is the known cost of some attempts, and how many of them have none.
type Spent struct {
	Cost     float64
	Unpriced int
}

// Spending is what a project's attempts have cost, as far as its budget asks.
type Spending struct {
	Total, Today Spent
	LastAt       time.Time // when the last attempt that has a cost ended
	// Beads has at least the live beads that have reached the limit for one.
	Beads map[string]Spent
	// Unpriced has, by worker, the attempts whose cost is unknown, and that nobody has dismissed.
	Unpriced map[string]Unpriced
}

// Unpriced is some of a worker's attempts, which a budget cannot count.
type Unpriced struct {
	Attempts int
	Since    time.Time
	// HasTokens is true if one only lacks a price, and Succeeded if one ran to its end and still gave no cost.
	HasTokens, Succeeded bool
}

// Holds reports whether more attempts would go uncounted too. One that was cut short says nothing about the next.
func (u Unpriced) Holds() bool { return u.Succeeded }

// Describe says why the budget cannot count the attempts, and what would let it.
func (u Unpriced) Describe(worker string) string {
	lack := fmt.Sprintf("the budget cannot count %d of the attempts of worker %s", u.Attempts, worker)
	switch {
	case u.Succeeded && u.HasTokens:
		return fmt.Sprintf("%s, since their tokens have no price. It starts no more until prices.%s, or the price of its model, is set", lack, worker)
	case u.Succeeded:
		return lack + ", since it succeeded and reported no usage. It starts no more until that is dismissed, or the budget is removed"
	}
	return lack + ", since they ended before they reported a cost. More may have been spent than it shows"
}

// OfProject lists the limits that are on the whole project.
func (b Budget) OfProject(s Spending) (uses []Use) {
	if b.Total != nil {
		uses = append(uses, Use{Total, *b.Total, s.Total})
	}
	if b.PerDay != nil {
		uses = append(uses, Use{PerDay, *b.PerDay, s.Today})
	}
	return uses
}

// OfBead lists the limit that is on one bead, if there is one.
func (b Budget) OfBead(spent Spent) []Use {
	if b.PerBead == nil {
		return nil
	}
	return []Use{{PerBead, *b.PerBead, spent}}
}

// Remaining gives what is left of the tightest of the limits, or nil if there is none. It is rounded up to a cent,
// so that a tool which stops there has reached the limit, and is never zero, which a tool may take for no cap.
func Remaining(uses []Use) *float64 {
	if len(uses) == 0 {
		return nil
	}
	left := math.Inf(1)
	for _, u := range uses {
		left = min(left, u.Limit-u.Spent.Cost)
	}
	const noise = 1e-6 // of the subtraction, in cents
	return new(max(1, math.Ceil(left*100-noise)) / 100)
}

// Package inbox owns what an item of the inbox is: something that stays as it is
// until a person acts. The packages that know a cause make its item. Values go in
// and decisions come out; it knows no SQL, HTTP or clock.
package inbox

import (
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/support/shell"
)

// Kind says what sort of attention an item needs.
type Kind string

// The kinds.
const (
	Failed   Kind = "failed"
	Question Kind = "question"
	Approval Kind = "approval"
	Budget   Kind = "budget"
	Stuck    Kind = "stuck"
)

// Item is one cause that needs a person. The ids that do not apply are zero.
type Item struct {
	ID       string // the same for as long as the cause lasts
	Kind     Kind
	Title    string // what it is about, in a few words
	Detail   string // the cause
	Since    time.Time
	Commands []string // the ways to resolve it, the likeliest first

	Project, BeadID, AgentID string
	Worker                   string
	RunID, ChangeID          int64

	// LoginSpec identifies the worker whose login was refused, if that is the cause.
	LoginSpec string

	// WaitingRuns are the other runs that cannot go on until it is resolved.
	WaitingRuns []int64

	// Replaces is the id of a more general item about the same cause, which is hidden while this one is listed.
	Replaces string

	HoldsWork   bool // a bead that would otherwise be dispatched waits on it
	AgentsAway  bool // it ends when a registered agent is back online
	Dismissible bool // it is about something that has ended
	Dated       bool // Since is fixed while the cause lasts, so a later Since means a new occurrence
}

// ID joins the parts of an item's id: the noun, the names of the thing, and the cause.
func ID(parts ...string) string { return strings.Join(parts, ":") }

// Command writes a heddle command that a person can paste into a shell.
func Command(args ...string) string {
	return shell.Line(append([]string{"heddle"}, args...)...)
}

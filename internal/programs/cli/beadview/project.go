package beadview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/inboxview"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Dispatch is whether, and how, a project gives its beads to workers.
type Dispatch struct {
	Project string                `json:"project"`
	Enabled bool                  `json:"enabled"`
	Mode    client.DispatchMode   `json:"mode"`
	Width   int                   `json:"width,omitempty"`
	Workers []string              `json:"workers,omitempty"`
	Pause   *client.Pause         `json:"pause,omitempty"`
	Lease   *client.DispatchLease `json:"lease,omitempty"`
}

// NewDispatch returns a project's dispatch settings.
func NewDispatch(p client.Project) Dispatch {
	return Dispatch{p.Name, p.Dispatch.Enabled, p.Dispatch.Mode, p.Dispatch.Width, slices.Sorted(maps.Keys(p.Workers)), p.Pause, p.Lease}
}

// Print prints the settings on one line, and a line for each thing that keeps work from starting.
func (d Dispatch) Print(con *console.Console) {
	state, width := con.Paint(console.Dim, "off"), "as wide as the fleet"
	switch {
	case d.Enabled:
		state = con.Paint(console.Green, "on")
	case d.Lease != nil:
		state = console.Sprintf("%s while `heddle run` works on %s", con.Paint(console.Green, "on"), cmp.Or(d.Lease.Only, "it"))
	}
	if d.Width > 0 {
		width = fmt.Sprintf("at most %d at once", d.Width)
	}
	con.Printf("Dispatch of %s is %s (%s, %s).\n", d.Project, state, d.Mode, width)
	if d.Enabled && len(d.Workers) == 0 {
		con.Printf("It has no worker, so nothing can start: define one in heddle.yaml, and run `heddle apply`.\n")
	}
	if p := d.Pause; p != nil {
		until := "`heddle resume`"
		switch {
		case !p.Until.IsZero():
			until = Time(p.Until)
		case p.Fault:
			until += " or `heddle retry --failed`"
		}
		con.Printf("%s until %s: %s\n", con.Paint(console.Yellow, "Paused"), until, p.Reason)
	}
}

// Status is the shape of `status`.
type Status struct {
	Summary struct {
		Total      int `json:"total_issues"`
		Open       int `json:"open_issues"`
		InProgress int `json:"in_progress_issues"`
		Closed     int `json:"closed_issues"`
		Blocked    int `json:"blocked_issues"`
		Deferred   int `json:"deferred_issues"`
		Ready      int `json:"ready_issues"`
		Pinned     int `json:"pinned_issues"`
		// LeadTime is the mean time from a bead's creation to its close.
		LeadTime float64 `json:"average_lead_time_hours"`
	} `json:"summary"`
	ByStatus map[string]int `json:"by_status"`
	Dispatch Dispatch       `json:"dispatch"`
	// Branch is nil for a project with no repository.
	Branch *client.Branch `json:"branch,omitempty"`
	// Running lists the first of the peers that are at work.
	Running []client.RunningAttempt `json:"running,omitempty"`
	// RateLimits are those that hold work which is waiting. Most end by themselves, and so are not in the inbox.
	RateLimits []client.Obstacle `json:"rate_limits,omitempty"`
	// Usage is nil if no worker reports any and there is no budget.
	Usage *client.Usage `json:"usage,omitempty"`
	// Inbox is nil if the caller may not read it. It may hold fewer items than InboxTotal.
	Inbox      []client.InboxItem `json:"inbox,omitzero"`
	InboxTotal int                `json:"-"`
}

// NewStatus sums up a project.
func NewStatus(project client.Project, stats client.Stats) Status {
	s := Status{ByStatus: stats.ByStatus, Dispatch: NewDispatch(project)}
	with := func(status bead.Status) int { return stats.ByStatus[string(status)] }
	s.Summary.Total, s.Summary.Ready, s.Summary.Blocked = stats.Total, stats.Ready, stats.Blocked
	s.Summary.Open, s.Summary.InProgress, s.Summary.Closed = with(bead.Open), with(bead.InProgress), with(bead.Closed)
	s.Summary.Deferred, s.Summary.Pinned = with(bead.Deferred), with(bead.Pinned)
	s.Summary.LeadTime = stats.AverageLeadTimeHours
	return s
}

// Print prints it for people.
func (s Status) Print(con *console.Console) {
	con.Printf("%s: %s, %d ready, %d waiting on others\n",
		con.Paint(console.Bold, s.Dispatch.Project), console.Count(s.Summary.Total, "bead"), s.Summary.Ready, s.Summary.Blocked)
	con.Table(nil, lists.Map(slices.Sorted(maps.Keys(s.ByStatus)), func(status string) []any {
		return []any{"  " + con.Paint(statusColour(status), status), s.ByStatus[status]}
	}))
	s.Dispatch.Print(con)
	for _, o := range s.RateLimits {
		con.Printf("%s", console.Indent("  ", o.Detail))
	}
	if s.Branch != nil {
		printBranch(con, *s.Branch, len(s.Inbox) == 0)
	}
	if s.Usage != nil {
		con.Printf("\n%s\n", con.Paint(console.Bold, "Usage"))
		printSums(con, *s.Usage)
	}
	if len(s.Running) > 0 {
		printRunning(con, s.Running, time.Now())
	}
	if len(s.Inbox) > 0 {
		con.Printf("\n%s\n\n", con.Paint(console.Bold, "Needs a person"))
		inboxview.Print(con, s.Inbox, s.InboxTotal)
	}
}

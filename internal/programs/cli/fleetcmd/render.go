package fleetcmd

import (
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

const barWidth = 16

// title names a run within a sentence, and heading at its start.
func title(run *client.Run) string   { return "run " + idAndName(run) }
func heading(run *client.Run) string { return "Run " + idAndName(run) }

func idAndName(run *client.Run) string {
	if run.Name == "" {
		return run.ID
	}
	return run.ID + " (" + run.Name + ")"
}

func totals(run *client.Run) (sum client.GroupProgress) {
	for _, group := range run.Groups {
		sum.Planned += group.Planned
		sum.Reserved += group.Reserved
		sum.Holding += group.Holding
	}
	return sum
}

func phasesDone(run *client.Run) (done int) {
	for _, phase := range run.Phases {
		if phase.State == client.PhaseProgressStateDone {
			done++
		}
	}
	return done
}

const watchNote = "the phases are done: waiting a moment, to see that its peers stay up"

// watchingPeers reports whether the run has no phase left to do, and has not ended yet.
func watchingPeers(run *client.Run) bool {
	return run.State == client.RunStateRunning && !slices.ContainsFunc(run.Phases, func(phase client.PhaseProgress) bool {
		return phase.State == client.PhaseProgressStatePending || phase.State == client.PhaseProgressStateActive
	})
}

var runColours = map[client.RunState]console.Colour{
	client.RunStateRunning: console.Cyan, client.RunStateStopping: console.Yellow,
	client.RunStateCompleted: console.Green, client.RunStateFailed: console.Red,
}

func (c commands) runState(state client.RunState) console.Safe {
	return c.Paint(runColours[state], state)
}

// renderRun draws a run. If it has more than the given rows of phases and groups,
// it keeps the first groups, and the phases around the last that has begun.
func (c commands) renderRun(run *client.Run, rows int) []console.Safe {
	lines := []console.Safe{console.Sprintf("%s  %s  %s  %s",
		c.Paint(console.Bold, heading(run)), c.runState(run.State), took(run), c.Paint(console.Dim, console.Sprintf("seed %d", run.Seed)))}

	groups := run.Groups[:min(len(run.Groups), max(rows-len(run.Phases), rows/3))]
	shown := min(len(run.Phases), rows-len(groups))
	begun := len(run.Phases)
	for begun > 0 && run.Phases[begun-1].State == client.PhaseProgressStatePending {
		begun--
	}
	first := max(0, min(begun+2, len(run.Phases))-shown)
	for i := first; i < first+shown; i++ {
		lines = append(lines, c.phaseLines(run, i)...)
	}
	if watchingPeers(run) {
		lines = append(lines, "       "+c.Paint(console.Dim, watchNote))
	}

	width := 0
	for _, group := range groups {
		width = max(width, len(group.Name))
	}
	for i, group := range groups {
		if i == 0 {
			lines = append(lines, "")
		}
		filled := min(barWidth, barWidth*group.Reserved/max(group.Planned, 1))
		bar := c.Paint(console.Cyan, strings.Repeat("█", filled)) + c.Paint(console.Dim, strings.Repeat("░", barWidth-filled))
		lines = append(lines, console.Sprintf("  %-*s %s %s", width, group.Name, bar, c.groupCounts(group)))
	}
	return lines
}

func phaseTitle(phase client.PhaseProgress) string {
	if phase.Name == "" {
		return phase.Summary
	}
	return phase.Name + " (" + phase.Summary + ")"
}

// phaseTimes says when a phase began and ended, counted from the start of its run. A run that an earlier version stored has no times.
func phaseTimes(run *client.Run, phase client.PhaseProgress) string {
	started, ended := beadview.PreciseDuration(phase.StartedAt.Sub(run.CreatedAt)), beadview.PreciseDuration(phase.EndedAt.Sub(run.CreatedAt))
	switch {
	case phase.StartedAt.IsZero():
		return ""
	case phase.EndedAt.IsZero():
		return "since " + started
	case started == ended:
		return "at " + started
	default:
		return started + " to " + ended
	}
}

func (c commands) phaseLines(run *client.Run, i int) []console.Safe {
	phase := run.Phases[i]
	mark, text := c.Paint(console.Dim, "·"), c.Paint(console.Plain, phaseTitle(phase))
	switch phase.State {
	case client.PhaseProgressStatePending:
		text = c.Paint(console.Dim, phaseTitle(phase))
	case client.PhaseProgressStateActive:
		mark = c.Paint(console.Cyan, "▸")
	case client.PhaseProgressStateDone:
		mark = c.Paint(console.Green, "✓")
	case client.PhaseProgressStateAborted:
		mark, text = c.Paint(console.Yellow, "✗"), text+c.Paint(console.Dim, "  aborted")
	}
	if times := phaseTimes(run, phase); times != "" {
		text += c.Paint(console.Dim, "  ["+times+"]")
	}
	if phase.WaitingFor != "" && len(phase.Obstacles) == 0 {
		text += c.Paint(console.Dim, "  waits for "+phase.WaitingFor)
	}
	lines := []console.Safe{console.Sprintf("  %s %2d %s", mark, i+1, text)}
	for _, obstacle := range phase.Obstacles {
		lines = append(lines, "       "+c.Paint(console.Yellow, obstacle.Detail))
	}
	return lines
}

func (c commands) groupCounts(group client.GroupProgress) console.Safe {
	text := console.Sprintf("%d/%d joined, %d ready", group.Reserved, group.Planned, group.Ready)
	for _, outcome := range slices.Sorted(maps.Keys(group.Outcomes)) {
		colour := console.Red
		if outcome == string(client.OutcomeSucceeded) || outcome == string(client.OutcomeStopped) {
			colour = console.Plain
		}
		text += ", " + c.Paint(colour, console.Sprintf("%d %s", group.Outcomes[outcome], outcome))
		if outcome == string(client.OutcomeStopped) && group.Killed > 0 {
			text += console.Sprintf(" (%d killed)", group.Killed)
		}
	}
	return text
}

package stackcmd

import (
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
)

// nextSteps says what a person would do next, as commands that work from where they are.
func (p *projectRun) nextSteps(o outcome) (steps []string) {
	step := func(format string, args ...any) { steps = append(steps, fmt.Sprintf(format, args...)) }
	project := p.projectFlag()
	stuckOn := func(code string) bool {
		return slices.ContainsFunc(o.Stuck, func(found client.Obstacle) bool { return found.Code == code })
	}
	if p.wrote {
		step("Updated %s", projectfile.Display(p.file.IssuesPath()))
	}
	if o.Done > 0 {
		steps = append(steps, branchSteps(o.Branch, project)...)
	}
	for _, f := range o.Failures {
		if peer, tail := f.log(); tail != "" {
			step("For more of a log: heddle logs %s", peer)
			break
		}
	}
	if o.count("canceled") > 0 { // The flag --failed would revive those too.
		step("To try a bead again: heddle retry ID%s, then run again", project)
		step("To drop it for good: heddle close ID%s", project)
	} else if o.count("failed") > 0 {
		step("To try again: heddle retry --failed%s, then run again", project)
	}
	if i := slices.IndexFunc(o.Failures, func(f failure) bool { return f.State != "failed" }); i >= 0 {
		step("For another round: %s%s, then run again", inbox.Command("epic", "validate", o.Failures[i].ID), project)
	}
	if stuckOn(obstacle.NoMatchingAgent) {
		if lack := p.whatLocalAgentsLack(o); lack != "" {
			step("%s", lack)
		}
	}
	switch _, hasDefault := p.file.Settings.Workers["default"]; {
	case o.Interrupted && p.dispatches && !p.conn.ownsStack():
		step("Its work goes on, since the project has dispatch enabled")
	case o.Interrupted:
		step("Run again to resume; the beads that were stopped spent no attempt")
	case o.Done < o.Total && !hasDefault && o.Done == o.DoneBefore:
		step("To have beads worked on, define workers.default in %s", projectfile.Display(p.file.Path))
	case o.Waiting:
		step("Resolve what is listed above, then run again")
	case o.Total == 0:
		step("List some under beads: in %s, or add one with heddle create", projectfile.Display(p.file.Path))
	case o.Stale != nil: // Its own command keeps more than --fresh would.
	case o.DoneBefore == o.Total && p.hasIssues:
		step("To start over: restore %s, then add --fresh", projectfile.Display(p.file.IssuesPath()))
	case o.DoneBefore == o.Total:
		step("To start over, add --fresh")
	}
	return steps
}

// projectFlag is what a command needs in order to mean this project, from where the person is.
func (p *projectRun) projectFlag() string {
	if here, err := p.con.Project(); err == nil && here == p.name && p.con.NamedProject() == "" {
		return ""
	}
	return " --project " + p.name
}

func (p *projectRun) whatLocalAgentsLack(o outcome) string {
	switch {
	case p.conn.fleet.NoDocker != nil && p.usesContainers():
		return fmt.Sprintf("Containers need Docker: %v", p.conn.fleet.NoDocker)
	case o.noGit != nil:
		return fmt.Sprintf("Checkouts need git: %v", o.noGit)
	}
	return offersHint(o.Stuck)
}

func (p *projectRun) usesContainers() bool {
	for _, worker := range p.file.Settings.Workers {
		if worker.Image != "" {
			return true
		}
	}
	return false
}

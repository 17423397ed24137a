package placement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Explain says why the worker cannot be placed. It is empty exactly when it can.
func (p *Pool) Explain(n Needs) problem.Obstacles {
	var found problem.Obstacles
	if p.For(n).HasRoom() {
		return nil
	}
	if len(p.agents) == 0 {
		found.Add(obstacle.NoAgents, "no agent has registered: start agentd on a host")
		return found
	}
	var lacks, offline, disabled, unfit, unreachable, lockedOut, full, noGPUs []string
	var tooSmall []*Agent
	for _, a := range p.agents {
		switch lack := a.lacks(&n); {
		case lack != "":
			if (n.AgentID == "" || n.AgentID == a.ID) && !slices.Contains(lacks, lack) {
				lacks = append(lacks, lack)
			}
		case !a.fits(&n):
			tooSmall = append(tooSmall, a)
		case !a.Online:
			offline = append(offline, a.ID)
		case !a.Enabled:
			disabled = append(disabled, a.ID)
		case !a.Health.fit(n.Runtime, p.now):
			unfit = append(unfit, a.ID+" ("+a.Health.Trouble(p.now)+")")
		case slices.Contains(n.Unreachable, a.ID):
			unreachable = append(unreachable, a.ID)
		case p.lockedOut(a, &n):
			lockedOut = append(lockedOut, a.ID+" ("+a.Health.Logins[n.Spec].Cause+")")
		case a.free() == 0:
			full = append(full, fmt.Sprintf("%s (%d of %d)", a.ID, a.Occupied, a.Limit))
		case !a.hasRoom(&n):
			noGPUs = append(noGPUs, a.describeGPUs(&n))
		case slices.Contains(n.Avoid, a.ID):
			unfit = append(unfit, a.ID+" (this worker keeps failing there, or the bead's inputs could not be put there)")
		default:
			unfit = append(unfit, a.ID+" (this worker could not start there: "+a.Health.Refusals[n.Spec].Cause+")")
		}
	}
	add := func(code, what string, agents []string, more ...any) {
		if len(agents) > 0 {
			found.Add(code, what, append([]any{problem.Few(agents)}, more...)...)
		}
	}
	add(obstacle.AgentsFull, "there is no free slot on %s", full)
	add(obstacle.AgentsFull, "it needs "+gpu.Count(n.GPUs)+", and waits for %s", noGPUs)
	var rest string // A person who took agents out of service meant these to do the work.
	if len(lacks) > 0 && n.AgentID == "" {
		rest = "; the rest lack " + strings.Join(lacks, " or ")
	}
	add(obstacle.AgentsOffline, "it waits for an offline agent: %s", offline)
	add(obstacle.AgentsDisabled, "it waits for an agent that is disabled or drained: %s%s", disabled, rest)
	add(obstacle.AgentsUnfit, "it is kept off %s", unfit)
	add(obstacle.RepositoryUnreachable, "the repository cannot be reached from %s", unreachable)
	add(obstacle.LoginRefused, "its login is refused on %s", lockedOut)
	switch {
	case len(found) > 0:
	case len(tooSmall) > 0 && n.AgentID != "":
		found.Add(obstacle.NoMatchingAgent, "it is pinned to agent %s: %s", n.AgentID, describeTooSmall(tooSmall, &n, "that host"))
	case len(tooSmall) > 0 && len(lacks) > 0:
		found.Add(obstacle.NoMatchingAgent, "no agent can run it: %s; the rest lack %s",
			describeTooSmall(tooSmall, &n, "the largest host that would otherwise do"), strings.Join(lacks, " or "))
	case len(tooSmall) > 0:
		found.Add(obstacle.NoMatchingAgent, "no agent can run it: %s", describeTooSmall(tooSmall, &n, "the largest host"))
	case len(lacks) == 0:
		found.Add(obstacle.NoMatchingAgent, "it is pinned to agent %s, which has never registered", n.AgentID)
	case n.AgentID != "":
		found.Add(obstacle.NoMatchingAgent, "it is pinned to agent %s, which lacks %s", n.AgentID, lacks[0])
	default:
		found.Add(obstacle.NoMatchingAgent, "no agent can run it: each lacks %s", strings.Join(lacks, " or "))
	}
	return found
}

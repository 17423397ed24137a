package graph

import (
	"context"
	"fmt"
	"time"

	"github.com/heddle-run/heddle/internal/dispatch"
	"github.com/heddle-run/heddle/internal/events"
	"github.com/heddle-run/heddle/internal/peer"
	"github.com/heddle-run/heddle/internal/problem"
)

// Able lists the agents that could run one of the project's workers now.
type Able func(worker string) []string

// unknownFleet is for an edit outside a pass, which does not read the agents.
func unknownFleet(string) []string { return nil }

// attemptEnd is an ending that was applied to a bead.
type attemptEnd struct {
	beadID, worker string
	*dispatch.Ending
	fate dispatch.Fate
}

// countEnds weighs endings against their hosts and their project: it backs off
// a faulty host, and pauses the project if too many beads fail in a row.
func (e *Edit) countEnds(ctx context.Context, ends []attemptEnd, able Able) error {
	p := e.Project
	for _, end := range ends {
		if end.fate == dispatch.Asked && end.Outcome != peer.Succeeded {
			continue
		}
		var failedOn []string
		if t := e.get(end.beadID); t != nil { // A plain success is closed without being read.
			failedOn = t.Hosts.Failed
		}
		var blamed []dispatch.Blame
		p.HostFailures, blamed = p.HostFailures.After(end.worker, end.beadID, failedOn, end.Ending, e.Now)
		for _, blame := range blamed {
			if err := e.blameHost(ctx, blame); err != nil {
				return err
			}
		}
		if t := e.get(end.beadID); end.fate == dispatch.GivenUp && t.Failed() {
			p.HostFailures = p.HostFailures.Acquit(t)
		}
		if end.Spends() || len(p.FailureStreak) > 0 {
			e.countStreak(end, able)
		}
	}
	return nil
}

func (e *Edit) countStreak(end attemptEnd, able Able) {
	p := e.Project
	var failed []string
	p.FailureStreak, failed = p.Settings.Dispatch.After(p.FailureStreak, end.beadID, end.Ending, p.HostFailures.Excuses(able))
	if failed != nil && !e.Paused() {
		e.pause(fmt.Sprintf("%d different beads failed in a row (%s), the last on %s with %s",
			len(failed), problem.Few(failed), end.AgentID, end.Cause), time.Time{}, true)
	}
}

// blameHost gives beads back the attempts that they spent on a faulty host.
func (e *Edit) blameHost(ctx context.Context, blame dispatch.Blame) error {
	if blame.First {
		e.noteEvent(events.Event{Kind: "agent.backed-off", AgentID: blame.AgentID, Detail: describeHost(blame.HostFailure)})
	}
	if err := e.takeMany(ctx, blame.Beads); err != nil {
		return err
	}
	for _, id := range blame.Beads {
		t := e.get(id)
		if t == nil {
			continue
		}
		if n := dispatch.Refund(t, blame.AgentID); n > 0 {
			detail := fmt.Sprintf("agent %s was at fault; attempts given back: %d", blame.AgentID, n)
			e.noteEvent(events.Event{Kind: "bead.refunded", BeadID: id, AgentID: blame.AgentID, Detail: detail})
		}
	}
	return nil
}

func describeHost(f dispatch.HostFailure) string {
	return fmt.Sprintf("worker %s failed at %d different beads in a row on agent %s, and succeeds elsewhere, so it is backed off there. The last failure: %s",
		f.Worker, len(f.Beads), f.AgentID, f.Cause)
}

// ForgiveHost forgets that a worker has failed on an agent, which then gets its beads again.
func (g *Graph) ForgiveHost(ctx context.Context, project, worker, agentID string) error {
	return g.edit(ctx, project, func(e *Edit) error {
		e.Project.HostFailures = e.Project.HostFailures.Without(func(f dispatch.HostFailure) bool { return f.Worker == worker && f.AgentID == agentID })
		e.announce("project.updated", fmt.Sprintf("worker %s is tried on agent %s again", worker, agentID))
		return nil
	})
}

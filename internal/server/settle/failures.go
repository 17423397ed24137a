package settle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/project"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// workEnd is the ending of a bead's own work, once it is applied to that bead.
type workEnd struct {
	bead   *bead.Tracked
	worker string
	ending *dispatch.Ending
	fate   dispatch.Fate
}

// countFailures weighs endings against their hosts and their project: it backs off
// a faulty host, and pauses the project if too many beads fail in a row.
func countFailures(ctx context.Context, e *graph.Edit, ends []workEnd, pool func() (*placement.Pool, error)) error {
	p := e.Project
	for _, end := range ends {
		if end.fate == dispatch.Asked && end.ending.Outcome != peer.Succeeded {
			continue
		}
		var blamed []dispatch.Blame
		p.HostFailures, blamed = p.HostFailures.After(end.worker, end.bead.ID, end.bead.Hosts.Failed, end.ending, e.Now)
		for _, blame := range blamed {
			if err := refund(ctx, e, blame); err != nil {
				return err
			}
		}
		if end.fate == dispatch.GivenUp && end.bead.Failed() {
			p.HostFailures = p.HostFailures.Acquit(end.bead)
		}
		if end.ending.Spends() || len(p.FailureStreak) > 0 {
			agents, err := pool()
			if err != nil {
				return err
			}
			countStreak(e.Project, end, agents)
		}
	}
	return nil
}

func countStreak(p *project.Project, end workEnd, pool *placement.Pool) {
	able := func(worker string) []string {
		return slices.Collect(maps.Keys(pool.Limits(p.Rules().Needs(worker))))
	}
	var failed []string
	p.FailureStreak, failed = p.Settings.Dispatch.After(p.FailureStreak, end.bead.ID, end.ending, p.HostFailures.Excuses(able))
	if failed != nil && !p.Paused() {
		p.Pause(fmt.Sprintf("%d different beads failed in a row (%s), the last on %s with %s",
			len(failed), problem.Few(failed), end.ending.AgentID, end.ending.Cause), time.Time{}, true)
	}
}

// refund gives beads back the attempts that they spent on a faulty host.
func refund(ctx context.Context, e *graph.Edit, blame dispatch.Blame) error {
	if blame.First {
		e.NoteEvent(events.Event{Kind: "agent.backed-off", AgentID: blame.AgentID, Detail: blame.Describe(), Facts: &event.Facts{Worker: blame.Worker}})
	}
	if err := e.TakeMany(ctx, blame.Beads); err != nil {
		return err
	}
	for _, id := range blame.Beads {
		t := e.Taken(id)
		if t == nil {
			continue
		}
		if n := dispatch.Refund(t, blame.AgentID); n > 0 {
			detail := fmt.Sprintf("agent %s was at fault; attempts given back: %d", blame.AgentID, n)
			e.NoteEvent(events.Event{Kind: "bead.refunded", BeadID: id, AgentID: blame.AgentID, Detail: detail})
		}
	}
	return nil
}

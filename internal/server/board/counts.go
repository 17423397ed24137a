// Package board owns the summaries of projects' beads: counts, cards, the board, the overview and parts of a graph.
// They all go by one stored stage, so no two can disagree. It writes nothing.
package board

import (
	"context"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/server/graph"
)

// Counts divides a project's beads by how far they have come. It splits the stages more finely: a dispatchable bead
// is at the stage ready, one that is retrying is at the stage blocked, and the rest of those two are waiting.
type Counts struct {
	Done, Running, Dispatchable, Retrying, Failed, Waiting int
	// Landing is how many of the running ones have a change on its way, and Claimed how many have neither that nor a peer.
	Landing, Claimed int
	// Judged is how many of the landing ones have a peer.
	Judged int
	// Workers are those that an attempt of any kind but a plan waits for, in order.
	Workers []string
}

// Count counts the beads in scope. A nil scope is the whole project.
// A bead that was withdrawn from its plan, or has left its matrix, is no longer part of the work, and is not counted.
func Count(ctx context.Context, v *graph.View, scope []string) (c Counts, err error) {
	stages, err := v.Tx.CardCountStages(ctx, 0, v.Project.ID, scope)
	if err != nil {
		return c, err
	}
	for _, row := range stages {
		if row.Withdrawn {
			continue
		}
		switch bead.Stage(row.Stage) {
		case bead.StageDone:
			c.Done += row.Count
		case bead.StageFailed:
			c.Failed += row.Count
		case bead.StageRunning:
			c.Running += row.Count
			switch {
			case row.HasChange && row.WithPeer:
				c.Landing, c.Judged = c.Landing+row.Count, c.Judged+row.Count
			case row.HasChange:
				c.Landing += row.Count
			case !row.WithPeer:
				c.Claimed += row.Count
			}
		case bead.StageReady, bead.StageBlocked:
			c.Waiting += row.Count
		}
	}
	queued, err := v.Tx.QueueCount(ctx, v.Now, v.Project.ID, scope)
	settings := &v.Project.Settings
	for _, row := range queued {
		rules := row.Kind.Rules()
		worker := rules.Worker(settings, row.Worker)
		if settings.CheckWorker(worker) != nil || rules.OnRequest {
			continue
		}
		if rules.IsWork && row.Retrying {
			c.Retrying += row.Count
			continue
		}
		if rules.IsWork {
			c.Dispatchable += row.Count
		}
		c.Workers = append(c.Workers, worker)
	}
	c.Waiting -= c.Dispatchable + c.Retrying
	slices.Sort(c.Workers)
	c.Workers = slices.Compact(c.Workers)
	return c, err
}

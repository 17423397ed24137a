package fleetcmd

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/inboxview"
	"github.com/heddle-run/heddle/internal/rules/inbox"
)

const inboxInterval = time.Second

// ErrStuck says that a run waits for a person, that its items have been printed, and that it was left as it is.
var ErrStuck = errors.New("the run is stuck")

// GivesUp reports whether to stop following a run that has been stuck on the obstacles for so long.
type GivesUp func(obstacles []client.Obstacle, stuckFor time.Duration) bool

// stuckWatch times how long a run has stood still with an item in the inbox.
type stuckWatch struct {
	api          *client.Client
	shouldGiveUp GivesUp

	counts   client.GroupProgress
	since    time.Time // It is zero while the run is not stuck.
	lastRead time.Time
}

// check returns the run's items once it is time to give up.
func (w *stuckWatch) check(ctx context.Context, run *client.Run) ([]client.InboxItem, error) {
	obstacles, counts := blockingObstacles(run), totals(run)
	// Peers that were expected to keep running may exit by themselves, and free their slots.
	if len(obstacles) == 0 || counts.Reserved != w.counts.Reserved || counts.Holding != w.counts.Holding {
		w.counts, w.since = counts, time.Time{}
		return nil, nil
	}
	if time.Since(w.lastRead) < inboxInterval {
		return nil, nil
	}
	w.lastRead = time.Now()
	items, err := client.Collect(w.api.Inbox(ctx, client.ListInboxParams{Limit: new(client.MaxLimit)}), 0)
	if client.Transient(err) {
		return nil, nil // The poll of the run hits the same outage, and times out on it.
	}
	if err != nil {
		return nil, err
	}
	items = slices.DeleteFunc(items, func(item client.InboxItem) bool { return !blocksRun(item, run.ID) })
	if len(items) == 0 {
		w.since = time.Time{}
		return nil, nil
	}
	if w.since.IsZero() {
		w.since = w.lastRead
	}
	if !w.shouldGiveUp(obstacles, w.lastRead.Sub(w.since)) {
		return nil, nil
	}
	return items, nil
}

func blocksRun(item client.InboxItem, runID string) bool {
	return item.Kind == string(inbox.Stuck) && (item.RunID == runID || slices.Contains(item.WaitingRunIds, runID))
}

// blockingObstacles lists what a run waits for. It is empty while a phase goes on by itself, as a wait does beside a background join.
func blockingObstacles(run *client.Run) (obstacles []client.Obstacle) {
	removal := client.Obstacle{Code: "removal"}
	if run.State == client.RunStateStopping {
		return []client.Obstacle{removal}
	}
	for _, phase := range run.Phases {
		switch {
		case phase.State != client.PhaseProgressStateActive || phase.Action == "wait-jobs":
		case phase.Action == "wait-exit" && awaitsBlockedJoin(run, phase.Group):
		case phase.Action == "leave" || phase.Action == "stop-all":
			obstacles = append(obstacles, removal)
		case len(phase.Obstacles) == 0:
			return nil
		default:
			obstacles = append(obstacles, phase.Obstacles...)
		}
	}
	return obstacles
}

// awaitsBlockedJoin reports whether a join of the group has an obstacle, so that the group's peers cannot all end.
func awaitsBlockedJoin(run *client.Run, group string) bool {
	return slices.ContainsFunc(run.Phases, func(join client.PhaseProgress) bool { return join.Group == group && len(join.Obstacles) > 0 })
}

// reportStuck prints the inbox items of a run that is no longer followed. They go to stderr if the result is JSON.
func (c commands) reportStuck(run *client.Run, items []client.InboxItem) error {
	if c.JSON {
		for _, item := range items {
			c.Notef("%s: %s\n", item.Title, item.Detail)
		}
	}
	err := c.Result(run, func() {
		c.Printf("\n%s\n", c.Paint(console.Bold, "Needs a person"))
		inboxview.Print(c.Console, items, len(items))
		c.Printf("\n%s %s\n", c.Paint(console.Yellow, "!"), c.Paint(console.Bold, heading(run)+" is stuck, after "+took(run)))
	})
	switch {
	case err != nil:
		return err
	case run.Error != "":
		return failure(run)
	}
	return ErrStuck
}

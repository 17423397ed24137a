package runs

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// View is a run as it stood at one instant. It leaves out the scenario's
// workers, whose variables and files are for admins only.
type View struct {
	ID                 int64
	Name               string
	Seed               int64
	State              scenario.State
	Error              string
	Generation         int
	Phases             []Phase
	Groups             []Group
	CreatedAt, EndedAt time.Time
}

// Phase is where one phase stands.
type Phase struct {
	Action             scenario.Action
	Name, Group        string
	Summary            string
	State              scenario.PhaseState
	StartedAt, EndedAt time.Time
	WaitingFor         string
	Obstacles          []problem.Obstacle
}

// Group counts a group's peers.
type Group struct {
	scenario.Group
	Reserved, Holding, Ready int
	Outcomes                 map[string]int
	Killed                   int // of the stopped
}

func (r *Runs) view(ctx context.Context, tx *db.Tx, row *db.Run) (View, error) {
	views, err := r.views(ctx, tx, []*db.Run{row})
	if err != nil {
		return View{}, err
	}
	return views[0], nil
}

func (r *Runs) views(ctx context.Context, tx *db.Tx, rows []*db.Run) ([]View, error) {
	now, err := tx.Now(ctx)
	if err != nil {
		return nil, err
	}
	counts, err := tx.RunCountPeers(ctx, lists.Map(rows, func(row *db.Run) int64 { return row.ID }))
	if err != nil {
		return nil, err
	}
	countsOf := map[int64][]*db.RunCountPeersRow{}
	for _, count := range counts {
		countsOf[count.RunID] = append(countsOf[count.RunID], count)
	}
	var pool *placement.Pool
	var behind map[int64][]int64
	views := make([]View, len(rows))
	for i, row := range rows {
		run := runOf(row)
		if pool == nil && run.WantsSlot(now) {
			pool, err = r.fleet.Pool(ctx, tx, now)
			if err != nil {
				return nil, err
			}
		}
		if behind == nil && run.Queued() {
			live, err := tx.RunListLive(ctx)
			if err != nil {
				return nil, err
			}
			behind, err = queueOf(ctx, tx, contentionOf(live, now), pool)
			if err != nil {
				return nil, err
			}
		}
		// If no agent is syncing, and the replica that had the timer is gone, only this kick advances the run.
		if isDue(row, now) {
			tx.AfterCommit(r.hub.Kick)
		}
		views[i] = View{
			ID: row.ID, Name: row.Scenario.Name, Seed: *row.Scenario.Seed, State: row.State, Error: row.Error, Generation: row.Generation,
			Phases: phasesOf(run, pool, behind[row.ID], now), Groups: groupsOf(&row.Scenario, countsOf[row.ID]), CreatedAt: row.CreatedAt, EndedAt: row.EndedAt,
		}
	}
	return views, nil
}

func phasesOf(run *scenario.Run, pool *placement.Pool, behind []int64, now time.Time) []Phase {
	phases := make([]Phase, len(run.Scenario.Phases))
	for i := range phases {
		p := &run.Scenario.Phases[i]
		phases[i] = Phase{Action: p.Action, Name: p.Name, Group: p.ActsOn(), Summary: p.Summary(), State: run.PhaseState(i)}
		phases[i].StartedAt, phases[i].EndedAt = run.PhaseTimes(i)
		phases[i].WaitingFor, phases[i].Obstacles = run.WaitingFor(i, pool, behind, now)
	}
	return phases
}

func groupsOf(s *scenario.Scenario, counts []*db.RunCountPeersRow) []Group {
	groups := lists.Map(s.Groups(), func(g scenario.Group) Group { return Group{Group: g, Outcomes: map[string]int{}} })
	named := map[string]*Group{}
	for i := range groups {
		named[groups[i].Name] = &groups[i]
	}
	for _, count := range counts {
		g := named[count.GroupName]
		g.Reserved += count.Peers
		g.Holding += count.Holding
		g.Ready += count.Ready
		g.Killed += count.Killed
		if count.Outcome != "" {
			g.Outcomes[string(count.Outcome)] = count.Peers
		}
	}
	return groups
}

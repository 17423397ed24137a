package scheduler

import (
	"context"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/schedule"
	"github.com/heddle-run/heddle/internal/server/ledger"
	"github.com/heddle-run/heddle/internal/server/queue"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// This file reads the snapshot that a plan is made of. A pass and an explanation read the same.

const (
	// firstPage is how much of each lane is read at first: one request to start, and one to show whether the next could.
	firstPage = 2
	// maxRead and maxRounds bound how much more is read for one plan, and in how many steps.
	maxRead, maxRounds = 2 * schedule.MaxAttempts, 12
)

// readWork gives the projects what their attempts hold, and the first requests of each lane.
// It reads in the order in which an attempt moves on, so that one which ends meanwhile is counted somewhere, or has released what waited for it.
func readWork(ctx context.Context, tx *db.Tx, projects []*schedule.Project, perLane int) error {
	if len(projects) == 0 {
		return nil
	}
	if err := readHolders(ctx, tx, projects); err != nil {
		return err
	}
	whole := queue.Heads{Now: projects[0].Now, PerLane: perLane}
	for _, p := range projects {
		var err error
		if p.Spending, err = ledger.Spending(ctx, tx, p.ID, p.Settings.Budget, p.Now); err != nil {
			return blame(p.ID, err)
		}
		if p.Only() == "" {
			whole.ProjectIDs = append(whole.ProjectIDs, p.ID)
		} else if err := readNarrowed(ctx, tx, p, perLane); err != nil {
			return blame(p.ID, err)
		}
	}
	lanes, err := whole.Read(ctx, tx)
	if err != nil {
		return err
	}
	for _, p := range projects {
		if p.Scope == nil {
			p.Lanes = lanes[p.ID]
		}
		if err := readProbes(ctx, tx, p, perLane); err != nil {
			return blame(p.ID, err)
		}
	}
	return nil
}

// readProbes replaces the lanes of each worker that is recovering from a rate limit by one that has the beads tried least recently.
func readProbes(ctx context.Context, tx *db.Tx, p *schedule.Project, perLane int) error {
	if len(p.RateLimits) == 0 {
		return nil
	}
	checks, merged := admit.New(p.Project, p.Scope, p.Holders), map[schedule.LaneKey]bool{}
	var lanes []*schedule.Lane
	for _, lane := range p.Lanes {
		key := schedule.LaneKey{Kind: lane.Kind, Worker: lane.Worker}
		switch {
		case lane.Kind.Rules().Exempt || !checks.Allowance(lane.RunBy(p.Settings)).LeastRecentFirst():
			lanes = append(lanes, lane)
		case !merged[key]:
			merged[key] = true
			probes := &schedule.Lane{LaneKey: key, LeastRecentFirst: true}
			if err := queue.Extend(ctx, tx, p.ID, p.ScopeIDs(), probes, perLane, p.Now); err != nil {
				return err
			}
			lanes = append(lanes, probes)
		}
	}
	p.Lanes = lanes
	return nil
}

// readNarrowed reads the lanes of a project that dispatches only one bead and its descendants.
func readNarrowed(ctx context.Context, tx *db.Tx, p *schedule.Project, perLane int) error {
	family, err := tx.EdgeListFamily(ctx, p.Only(), p.ID)
	if err != nil {
		return err
	}
	family = append(family, p.Requested...)
	lanes, err := queue.Heads{ProjectIDs: []int64{p.ID}, Scope: family, Now: p.Now, PerLane: perLane}.Read(ctx, tx)
	p.Scope, p.Lanes = lists.Set(family), lanes[p.ID]
	return err
}

func readHolders(ctx context.Context, tx *db.Tx, projects []*schedule.Project) error {
	byID := lists.Index(projects, func(p *schedule.Project) int64 { return p.ID })
	peers, err := tx.PeerListHeld(ctx, slices.Collect(maps.Keys(byID)))
	if err != nil {
		return err
	}
	for _, row := range peers {
		holder := admit.Holder{BeadID: row.BeadID, AgentID: row.AgentID, Kind: row.Kind, Worker: row.Worker, Began: row.ReservedAt, Lost: row.WrittenOff}
		if row.Footprint != nil {
			holder.Footprint = *row.Footprint
		}
		byID[row.ProjectID].Holders = append(byID[row.ProjectID].Holders, holder)
	}
	if err := readUnsettled(ctx, tx, byID); err != nil {
		return err
	}
	if err := readChanges(ctx, tx, byID); err != nil {
		return err
	}
	return readUndecidedPushes(ctx, tx, byID)
}

// idsWhere lists the ids of the projects that match.
func idsWhere(projects map[int64]*schedule.Project, match func(*schedule.Project) bool) (ids []int64) {
	for id, p := range projects {
		if match(p) {
			ids = append(ids, id)
		}
	}
	return ids
}

func isLimited(p *schedule.Project) bool {
	s := p.Settings
	return s.Dispatch.Width > 0 || s.Dispatch.Mode == dispatch.Wave || s.Budget.IsSet() || len(p.RateLimits) > 0 || len(s.Coders()) > 0
}

func hasRepository(p *schedule.Project) bool { return p.Settings.Repository != nil }

// readUnsettled adds the attempts that have ended and are not settled. One counts towards a width or a wave until then, so that
// what it releases can take its place. It also keeps its tokens, which its change may be about to take over.
// Nor is anything started in its slot while its cost or its rate limit has yet to count.
func readUnsettled(ctx context.Context, tx *db.Tx, projects map[int64]*schedule.Project) error {
	ids := idsWhere(projects, func(p *schedule.Project) bool { return isLimited(p) || hasRepository(p) })
	if len(ids) == 0 {
		return nil
	}
	unsettled, err := tx.PeerUpdateListUnsettled(ctx, ids)
	for _, row := range unsettled {
		p := projects[row.ProjectID]
		p.Holders = append(p.Holders, admit.Holder{
			BeadID: row.BeadID, Kind: row.Kind, Worker: row.Worker, Began: row.ReservedAt, Uncounted: row.ResultBytes > 0, Postponed: row.Outcome == peer.Postponed,
		})
		if hasRepository(p) && row.Footprint != nil {
			p.Holders = append(p.Holders, admit.Holder{BeadID: row.BeadID, Footprint: *row.Footprint, Landing: true})
		}
	}
	return err
}

// readChanges adds what the projects' changes hold.
func readChanges(ctx context.Context, tx *db.Tx, projects map[int64]*schedule.Project) error {
	ids := idsWhere(projects, hasRepository)
	if len(ids) == 0 {
		return nil
	}
	changes, err := tx.ChangeListHolding(ctx, ids)
	for _, row := range changes {
		p := projects[row.ProjectID]
		if row.Location == landing.OnHost {
			p.Holders = append(p.Holders, admit.Holder{BeadID: row.BeadID, AgentID: row.AgentID, Unsaved: true})
		}
		if row.State.Active() && row.Footprint != nil {
			p.Holders = append(p.Holders, admit.Holder{BeadID: row.BeadID, Footprint: *row.Footprint, Landing: true})
		}
	}
	return err
}

// readUndecidedPushes adds the beads whose changes are being pushed. One may have been canceled and retried meanwhile.
func readUndecidedPushes(ctx context.Context, tx *db.Tx, projects map[int64]*schedule.Project) error {
	var changes []int64
	for _, p := range projects {
		changes = append(changes, p.Branch.UndecidedPushes()...)
	}
	if len(changes) == 0 {
		return nil
	}
	rows, err := tx.ChangeListBeads(ctx, changes)
	for _, row := range rows {
		p := projects[row.ProjectID]
		p.Holders = append(p.Holders, admit.Holder{BeadID: row.BeadID, MayHaveLanded: true})
	}
	return err
}

// placeWithEnough makes a plan, and for as long as it comes to the end of what was read of a lane, reads more and makes it again.
func placeWithEnough(ctx context.Context, tx *db.Tx, s schedule.Snapshot) (schedule.Plan, error) {
	for round, read := 1, 0; ; round++ {
		plan := schedule.Place(s)
		free, short := s.Pool.Free(), 0
		for _, p := range plan.Projects {
			if p.Short != nil {
				short++
			}
		}
		if short == 0 || round == maxRounds || read >= maxRead {
			return plan, nil
		}
		for i, p := range plan.Projects {
			if p.Short == nil {
				continue
			}
			n, err := readMore(ctx, tx, s.Projects[i], p, free/short)
			if err != nil {
				return plan, blame(s.Projects[i].ID, err)
			}
			read += n
		}
	}
}

// readMore extends the lane that a plan came to the end of, for a project whose share of the free slots is given. It counts what it read.
func readMore(ctx context.Context, tx *db.Tx, project *schedule.Project, plan *schedule.ProjectPlan, share int) (read int, _ error) {
	for _, lane := range project.Lanes {
		// A wave is what one pass starts, so all of its lanes are extended together.
		if lane != plan.Short && (project.Settings.Dispatch.Mode != dispatch.Wave || !lane.More || lane.WaitsOn != "") {
			continue
		}
		length := 4 * len(lane.Requests)
		if lane.WaitsOn == "" { // Most of such a lane can start, so its share of the slots is read at once.
			length = max(length, min(plan.Room+len(plan.Starts), share)+1)
		}
		if err := queue.Extend(ctx, tx, project.ID, project.ScopeIDs(), lane, min(length, schedule.MaxAttempts+1), project.Now); err != nil {
			return read, err
		}
		read += len(lane.Requests)
	}
	return read, nil
}

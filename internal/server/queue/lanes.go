package queue

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/schedule"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Heads asks for the first requests of each lane of some projects.
type Heads struct {
	ProjectIDs []int64
	Scope      []string // the beads that count; nil for all
	Now        time.Time
	// WithRetries includes the requests that wait out a retry's delay.
	WithRetries bool
	PerLane     int
}

// Read gives the lanes that have any request which may start now, by project.
func (h Heads) Read(ctx context.Context, tx *db.Tx) (map[int64][]*schedule.Lane, error) {
	retryBy := h.Now
	if h.WithRetries {
		retryBy = h.Now.AddDate(100, 0, 0)
	}
	rows, err := tx.QueueListHeads(ctx, db.QueueListHeadsParams{ProjectIDS: h.ProjectIDs, Scope: h.Scope, Now: h.Now, RetryBy: retryBy, PerLane: h.PerLane})
	byProject := map[int64][]*schedule.Lane{}
	for _, row := range rows { // A lane's rows come together, by rank.
		key, lanes := schedule.LaneKey{Kind: row.Kind, Worker: row.Worker, WaitsOn: admit.LockKey(row.WaitsOn)}, byProject[row.ProjectID]
		if len(lanes) == 0 || lanes[len(lanes)-1].LaneKey != key {
			lanes = append(lanes, &schedule.Lane{LaneKey: key})
			byProject[row.ProjectID] = lanes
		}
		lane := lanes[len(lanes)-1]
		lane.Requests = append(lane.Requests, requestOf(row))
		lane.More = len(lane.Requests) == h.PerLane
	}
	return byProject, err
}

// Extend reads a lane again, up to the given length.
func Extend(ctx context.Context, tx *db.Tx, projectID int64, scope []string, lane *schedule.Lane, length int, now time.Time) (err error) {
	var rows []*db.Queue
	if lane.LeastRecentFirst {
		rows, err = tx.QueueListLeastRecent(ctx, db.QueueListLeastRecentParams{ProjectID: projectID, Kind: lane.Kind, Worker: lane.Worker, Scope: scope, Now: now, PageSize: length})
	} else {
		rows, err = tx.QueueListLane(ctx, db.QueueListLaneParams{
			ProjectID: projectID, Kind: lane.Kind, Worker: lane.Worker, WaitsOn: string(lane.WaitsOn), Scope: scope, Now: now, PageSize: length,
		})
	}
	lane.Requests, lane.More = lists.Map(rows, requestOf), len(rows) == length
	return err
}

func requestOf(row *db.Queue) *attempt.Request {
	return &attempt.Request{
		Rank: attempt.Rank{Priority: row.Priority, SinceUs: row.SinceUs, BeadID: row.BeadID},
		Kind: row.Kind, Worker: row.Worker, Number: row.Number, Labels: row.Labels, Failures: attempt.Failures{On: row.FailedOn, NoInputsOn: row.NoInputsOn},
		DeferredUntil: row.DeferredUntil, RetryAt: row.RetryAt, BeadUpdatedAt: row.BeadUpdatedAt,
	}
}

// Apply takes out of a project's queue what a plan starts, and moves the requests that it sends to another lane.
func Apply(ctx context.Context, tx *db.Tx, projectID int64, plan *schedule.ProjectPlan) error {
	if err := renewStatistics(ctx, tx, len(plan.Starts)+len(plan.Moved)); err != nil {
		return err
	}
	if len(plan.Starts) > 0 {
		if err := tx.QueueDelete(ctx, projectID, lists.Map(plan.Starts, func(s schedule.Start) string { return s.BeadID })); err != nil {
			return err
		}
	}
	if len(plan.Moved) == 0 {
		return nil
	}
	return tx.QueueMove(ctx, projectID,
		lists.Map(plan.Moved, func(p schedule.Moved) string { return p.BeadID }), lists.Map(plan.Moved, func(p schedule.Moved) string { return string(p.WaitsOn) }))
}

// renewStatistics analyses the queue if many entries are about to change, and the planner believes that it has few. Autovacuum
// often finds the queue empty, and until its next visit the planner would compare every entry with each one that changes.
func renewStatistics(ctx context.Context, tx *db.Tx, changing int) error {
	const many = 50
	if changing < many {
		return nil
	}
	outdated, err := tx.QueueIsThoughtShort(ctx, many)
	if err != nil || !outdated {
		return err
	}
	return tx.QueueAnalyze(ctx)
}

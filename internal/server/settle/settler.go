// Package settle owns the applying of attempts' ends to their beads. It works on one project in a
// transaction, without the fleet's lock, so one project's load or errors never stop another's. It places nothing.
package settle

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/changes"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/project"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/support/batch"
	"github.com/heddle-run/heddle/internal/support/lists"
)

const (
	// maxAtOnce bounds the projects that a replica settles side by side. The others take turns with them, a batch each.
	maxAtOnce = 4
	// batchTimeout ends a batch of several results, which is then halved. One result alone has singleTimeout.
	batchTimeout, singleTimeout = 10 * time.Second, 5 * time.Minute
	// retryAfter is how long a result waits if not even its bead could be marked as failed.
	retryAfter = time.Minute
)

// Settler settles projects for one replica. It keeps no state: what is to be settled is in the table peer_updates.
type Settler struct {
	db        *db.DB
	hub       *wake.Hub
	fleet     *fleet.Fleet
	lander    *changes.Lander
	logger    *slog.Logger
	onSettled func()

	ctx   context.Context
	stop  context.CancelFunc
	turns chan struct{} // one for each transaction under way

	mu       sync.Mutex
	projects map[int64]*batch.Group[struct{}, time.Time]
}

// New makes a settler. It calls onSettled after each commit, since that may have queued work.
func New(database *db.DB, hub *wake.Hub, f *fleet.Fleet, logger *slog.Logger, onSettled func()) *Settler {
	s := &Settler{
		db: database, hub: hub, fleet: f, lander: changes.NewLander(f, hub), logger: logger, onSettled: onSettled,
		turns: make(chan struct{}, max(1, min(maxAtOnce, database.Size()/2))), projects: map[int64]*batch.Group[struct{}, time.Time]{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

// Stop ends the transactions under way, and begins no more. What they leave stays to be settled.
func (s *Settler) Stop() { s.stop() }

// Settle waits until a batch of each project has been tried that began after the instant. It returns when the last of them ended.
// If ctx ends first, the batches go on.
func (s *Settler) Settle(ctx context.Context, projectIDs []int64, after time.Time) time.Time {
	ended := make([]time.Time, len(projectIDs))
	var waiting sync.WaitGroup
	for i, id := range projectIDs {
		waiting.Go(func() { ended[i], _ = s.group(id).DoAfter(ctx, after, struct{}{}) }) // Failures are logged where they happen.
	}
	waiting.Wait()
	for _, at := range ended {
		if at.After(after) {
			after = at
		}
	}
	return after
}

// ListUnsettled lists the projects that have something to settle, and that this replica is not at work on.
func (s *Settler) ListUnsettled(ctx context.Context) (idle []int64, err error) {
	var ids []int64
	err = s.db.ReadNoTx(ctx, func(q *db.Queries) (err error) {
		ids, err = q.ProjectListUnsettled(ctx)
		return err
	})
	for _, id := range ids {
		if !s.group(id).Busy() {
			idle = append(idle, id)
		}
	}
	return idle, err
}

// Start has the projects settled, and does not wait.
func (s *Settler) Start(projectIDs ...int64) {
	for _, id := range projectIDs {
		s.group(id).Start(struct{}{})
	}
}

// group gives what runs a project's batches, one at a time, for all who ask at once.
func (s *Settler) group(projectID int64) *batch.Group[struct{}, time.Time] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.projects[projectID] == nil {
		s.projects[projectID] = batch.New(batch.Unlimited, func(_ context.Context, callers []struct{}) ([]time.Time, error) {
			ended := s.settleOneBatch(projectID)
			return lists.Map(callers, func(struct{}) time.Time { return ended }), nil
		})
	}
	return s.projects[projectID]
}

// settleOneBatch returns when it ended. If more is left, it asks for the next batch, which waits its turn behind other projects'.
func (s *Settler) settleOneBatch(projectID int64) time.Time {
	s.turns <- struct{}{}
	taken, err := s.settleOrIsolate(projectID)
	<-s.turns
	ended := time.Now()
	switch {
	case err == nil && taken.hadWork:
		s.onSettled()
	case err != nil && !db.IsTransient(err) && s.ctx.Err() == nil:
		s.logger.Warn("settling failed; the next sync tries again", "project", projectID, "error", err)
	}
	if err == nil && taken.more {
		s.Start(projectID)
	}
	return ended
}

// settleOrIsolate halves a batch that fails until it passes or is one result, and then isolates that result.
func (s *Settler) settleOrIsolate(projectID int64) (taken batchInfo, err error) {
	for limit := maxPeers; ; limit = max(1, len(taken.peers)/2) {
		timeout := batchTimeout
		if limit == 1 {
			timeout = singleTimeout
		}
		taken = batchInfo{}
		err = s.edit(projectID, timeout, func(ctx context.Context, e *graph.Edit) error { return s.settleBatch(ctx, e, limit, &taken) })
		if err == nil || db.IsTransient(err) || s.ctx.Err() != nil {
			return taken, err
		}
		if limit == 1 {
			return batchInfo{hadWork: true, more: len(taken.peers) > 0}, s.isolate(projectID, cmp.Or(taken.peers...), err)
		}
	}
}

// edit runs fn as one change to a project. It does nothing if the project is being changed already: the scheduler's alarm comes back to it.
func (s *Settler) edit(projectID int64, timeout time.Duration, fn func(context.Context, *graph.Edit) error) (err error) {
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	return s.db.WriteWithKeptPlans(ctx, func(tx *db.Tx) (err error) {
		defer func() { // A bug that one result meets is that result's failure.
			if cause := recover(); cause != nil {
				s.logger.Error("settling panicked", "project", projectID, "cause", cause, "stack", string(debug.Stack()))
				err = fmt.Errorf("panic: %v", cause)
			}
		}()
		p, err := project.TryLock(ctx, tx, projectID)
		if err != nil || p == nil {
			return err
		}
		e := graph.NewEdit(tx, p, s.hub)
		if err := fn(ctx, e); err != nil {
			return err
		}
		return e.Save(ctx)
	})
}

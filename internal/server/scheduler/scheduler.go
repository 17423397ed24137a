// Package scheduler owns the pass: the transaction that holds the fleet's lock, reads the queues and the agents, and
// carries out the plan that the schedule package makes of them. It decides when to settle and when to place, and it says
// why work is not starting, by the checks that a plan uses. It keeps no state: what is due is in Postgres.
package scheduler

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/metrics"
	"github.com/heddle-run/heddle/internal/server/settle"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/support/batch"
)

// Scheduler settles and places for one replica.
type Scheduler struct {
	// LeasesOnly makes a short-lived replica ignore dispatch.enabled, and dispatch only under a lease. Set it before Run.
	LeasesOnly bool

	db        *db.DB
	hub       *wake.Hub
	fleet     *fleet.Fleet
	graph     *graph.Graph
	logger    *slog.Logger
	metrics   *metrics.Metrics
	settler   *settle.Settler
	passes    *batch.Group[trigger, struct{}]
	unsettled *batch.Group[struct{}, []int64]

	stopped     atomic.Bool // Run has ended, so the database may be closed under a pass
	runFailures db.FailureLog
	passed      chan struct{} // wakes the monitor
	alarm       *time.Timer   // a hint: a sync would find the same thing due within a heartbeat
}

// trigger is what a caller wants of a pass.
type trigger int

const (
	toPlace trigger = iota
	// toSweep also looks for silent agents. Only a sync may ask for that: see fleet.Sweep.
	toSweep
)

// New makes a scheduler.
func New(database *db.DB, hub *wake.Hub, f *fleet.Fleet, g *graph.Graph, m *metrics.Metrics, logger *slog.Logger) *Scheduler {
	s := &Scheduler{
		db: database, passed: make(chan struct{}, 1), hub: hub, fleet: f, graph: g, logger: logger, metrics: m,
		runFailures: db.FailureLog{Logger: logger, Message: "runs cannot be advanced; projects go on without them"},
	}
	s.alarm = time.AfterFunc(time.Hour, hub.Kick)
	s.alarm.Stop()
	s.passes = batch.New(batch.Unlimited, func(ctx context.Context, triggers []trigger) ([]struct{}, error) {
		err := s.pass(ctx, slices.Contains(triggers, toSweep))
		if err != nil && !db.IsTrouble(err) && !s.stopped.Load() { // The database's trouble is logged once, where it is found.
			s.logger.Warn("a pass failed; the next sync tries again", "error", err)
		}
		return make([]struct{}, len(triggers)), err
	})
	s.settler = settle.New(database, hub, f, logger, func() { s.passes.Start(toPlace) })
	s.unsettled = batch.New(batch.Unlimited, func(ctx context.Context, callers []struct{}) ([][]int64, error) {
		projects, err := s.settler.ListUnsettled(ctx)
		return slices.Repeat([][]int64{projects}, len(callers)), err
	})
	return s
}

// Run acts on this replica's hints until ctx ends. Without it, work starts up to a heartbeat later.
func (s *Scheduler) Run(ctx context.Context) {
	defer s.stopped.Store(true)
	defer s.alarm.Stop()
	defer s.settler.Stop()
	var monitoring sync.WaitGroup
	defer monitoring.Wait()
	monitoring.Go(func() { s.monitor(ctx) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.hub.Kicks():
			// What was due stays due after a failure, which the pass logs.
			projects, _ := s.unsettled.Do(ctx, struct{}{})
			s.settler.Start(projects...)
			_, _ = s.passes.Do(ctx, toPlace)
		}
	}
}

// syncWait is how long a sync waits for the settling and the pass that it asked for. A lock that is stuck must not keep agents from reporting.
const syncWait = time.Second

// Sync commits an agent's report, settles and places what is due, and returns the
// agent's assignment once there is something new in it or timeout is closed.
func (s *Scheduler) Sync(ctx context.Context, r *fleet.Report, timeout <-chan struct{}) (*fleet.Assignment, error) {
	receipt, err := s.fleet.Record(ctx, r)
	if err != nil {
		return nil, err
	}
	if receipt.PassDue {
		s.settleAndPlace(ctx, receipt)
	}
	return s.fleet.Assignment(ctx, r, timeout)
}

// settleAndPlace returns no error, because the report is committed whatever becomes of these, and what is due stays due.
func (s *Scheduler) settleAndPlace(ctx context.Context, receipt fleet.Receipt) {
	ctx, cancel := context.WithTimeout(ctx, syncWait)
	defer cancel()
	projects := receipt.Projects
	if len(projects) == 0 || receipt.SweepDue { // This picks up what the clock has brought, and what a replica that died has left.
		others, _ := s.unsettled.DoAfter(ctx, receipt.Committed, struct{}{})
		projects = slices.Concat(projects, others)
	}
	settled := s.settler.Settle(ctx, projects, receipt.Committed)
	wanted := toPlace
	if receipt.SweepDue {
		wanted = toSweep
	}
	_, _ = s.passes.DoAfter(ctx, settled, wanted)
}

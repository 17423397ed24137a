// Package scheduler owns the pass: the one transaction that settles ended peers
// and shares the fleet's free slots among projects and runs. It also says why
// work is not starting, by the same rules. It keeps no state: what is due is in Postgres.
package scheduler

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/batch"
	"github.com/heddle-run/heddle/internal/fleet"
	"github.com/heddle-run/heddle/internal/graph"
	"github.com/heddle-run/heddle/internal/metrics"
	"github.com/heddle-run/heddle/internal/wake"
)

// Scheduler runs passes for one replica.
type Scheduler struct {
	db      *db.DB // the lane of passes
	reads   *db.DB
	hub     *wake.Hub
	fleet   *fleet.Fleet
	graph   *graph.Graph
	logger  *slog.Logger
	metrics *metrics.Metrics
	passes  *batch.Group[trigger, struct{}]

	passed chan struct{} // wakes the monitor
	alarm  *time.Timer   // a hint: a sync would find the same thing due within a heartbeat
}

// trigger is what asked for a pass.
type trigger int

const (
	bySync trigger = iota
	byHint
)

// New makes a scheduler.
func New(database *db.DB, hub *wake.Hub, f *fleet.Fleet, g *graph.Graph, m *metrics.Metrics, logger *slog.Logger) *Scheduler {
	s := &Scheduler{db: database.Lane(), reads: database, passed: make(chan struct{}, 1), hub: hub, fleet: f, graph: g, logger: logger, metrics: m}
	s.alarm = time.AfterFunc(time.Hour, hub.Kick)
	s.alarm.Stop()
	const everyCaller = 1 << 30
	s.passes = batch.New(everyCaller, func(ctx context.Context, triggers []trigger) ([]struct{}, error) {
		err := s.pass(ctx, slices.Contains(triggers, bySync))
		if err != nil && !db.IsTrouble(err) { // The database's trouble is logged once, where it is found.
			s.logger.Warn("a pass failed; the next sync tries again", "error", err)
		}
		return make([]struct{}, len(triggers)), err
	})
	return s
}

// Run turns this replica's hints into passes until ctx ends. Without it, work starts up to a heartbeat later.
func (s *Scheduler) Run(ctx context.Context) {
	defer s.alarm.Stop()
	var monitoring sync.WaitGroup
	defer monitoring.Wait()
	monitoring.Go(func() { s.monitor(ctx) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.hub.Kicks():
			_, _ = s.passes.Do(ctx, byHint) // a failure is logged, and what was due stays due
		}
	}
}

// passWait is how long a sync waits for the pass that it asked for. A fleet
// lock that is stuck must not keep agents from reporting.
const passWait = time.Second

// Sync commits an agent's report, runs a pass if one is due, and returns the
// agent's assignment once there is news in it or patience ends.
func (s *Scheduler) Sync(ctx context.Context, r *fleet.Report, patience <-chan struct{}) (*fleet.Assignment, error) {
	receipt, err := s.fleet.Record(ctx, r)
	if err != nil {
		return nil, err
	}
	if receipt.PassDue {
		brief, cancel := context.WithTimeout(ctx, passWait)
		_ = s.passes.DoAfter(brief, receipt.Committed, bySync) // the report is committed, whatever becomes of the pass
		cancel()
	}
	return s.fleet.Assignment(ctx, r, patience)
}

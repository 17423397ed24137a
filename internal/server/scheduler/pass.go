package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/schedule"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/runs"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// pass is the state of one try at a pass.
type pass struct {
	tx     *db.Tx
	fleet  *fleet.Fleet
	now    time.Time
	orders *fleet.Orders
	// only narrows the pass to some projects, unless it is nil. projects are those that took part.
	only, projects []int64
	// leftOut has the errors of the projects that made an earlier try fail, by id. The runs share the id allRuns.
	leftOut    map[int64]error
	leasesOnly bool
}

// pass places what can be placed. If one project makes that fail, it tries again without it.
func (s *Scheduler) pass(ctx context.Context, sweep bool) error {
	began := time.Now()
	tries := &passTries{scheduler: s, sweep: sweep, leftOut: map[int64]error{}}
	err := tries.place(ctx, nil)
	s.metrics.ObservePass(time.Since(began), tries.reserved, err)
	if err != nil {
		return err
	}
	s.WakeMonitor()
	s.runFailures.Record(ctx, tries.leftOut[allRuns])
	if _, failed := tries.leftOut[allRuns]; failed { // They are still due, so the alarm would ring at once.
		return nil
	}
	return s.setAlarm(ctx, tries.now, tries.due)
}

// setAlarm follows the commit, so that neither the fleet's lock nor the new peers wait for it.
// Only the last of a row of passes asks what else is due.
func (s *Scheduler) setAlarm(ctx context.Context, now, due time.Time) (err error) {
	var next time.Time
	if !s.passes.Pending() {
		err = s.db.ReadNoTx(ctx, func(q *db.Queries) (err error) {
			next, err = q.FleetNextDue(ctx, now)
			return err
		})
	}
	due = earliest(due, next)
	if !due.IsZero() {
		s.alarm.Reset(due.Sub(now))
	}
	return err
}

// run locks, reads a snapshot, makes the plan and carries it out. It returns when its runs or its leftovers next need a pass, or zero.
func (p *pass) run(ctx context.Context, hub *wake.Hub, sweep bool) (due time.Time, err error) {
	last, err := p.tx.FleetLock(ctx)
	if err != nil {
		return due, err
	}
	if last.Restored {
		if err := p.tx.FleetSkipPeerIDs(ctx); err != nil {
			return due, err
		}
	}
	states, err := p.tx.QueueStateLockDue(ctx)
	if err != nil {
		return due, err
	}
	states = slices.DeleteFunc(states, func(s *db.QueueState) bool { return p.only != nil && !slices.Contains(p.only, s.ProjectID) })
	agenda, err := p.tx.FleetAgenda(ctx)
	if err != nil {
		return due, err
	}
	p.now, p.orders = agenda.Now, fleet.NewOrders(agenda.Now, hub)
	if sweep {
		if err := p.fleet.Sweep(ctx, p.tx, last, p.orders); err != nil {
			return due, err
		}
	}
	if agenda.Overdue {
		if err := p.orders.StopOverdue(ctx, p.tx); err != nil {
			return due, err
		}
	}
	queues, err := p.readQueues(ctx, states)
	if err != nil {
		return due, err
	}
	var turns []*runs.Turn
	if agenda.Runs && p.leftOut[allRuns] == nil {
		turns, err = runs.Turns(ctx, p.tx, p.now, p.orders)
		if err != nil {
			return due, blame(allRuns, err)
		}
	}
	again, err := p.plan(ctx, queues, turns)
	if err != nil {
		return due, err
	}
	due, err = p.carryOut(ctx, queues, turns)
	if again {
		due = p.now
	}
	return due, err
}

// plan gives each queue its plan, and each run its slots. It reports whether another pass should follow at once.
func (p *pass) plan(ctx context.Context, queues []*lockedQueue, turns []*runs.Turn) (again bool, err error) {
	queues = slices.DeleteFunc(slices.Clone(queues), func(q *lockedQueue) bool { return !q.active() })
	turns = slices.DeleteFunc(slices.Clone(turns), func(t *runs.Turn) bool { return !t.WantsSlot() })
	if len(queues)+len(turns) == 0 {
		return false, nil
	}
	pool, err := p.fleet.Pool(ctx, p.tx, p.now)
	if err != nil || pool.Free() == 0 {
		return false, err
	}
	snapshot := schedule.Snapshot{Pool: pool, Projects: lists.Map(queues, func(q *lockedQueue) *schedule.Project { return q.project })}
	if err := readWork(ctx, p.tx, snapshot.Projects, firstPage); err != nil {
		return false, err
	}
	plan, err := placeWithEnough(ctx, p.tx, snapshot)
	if err != nil {
		return false, err
	}
	// Placing moves a run on, so the runs join only the last plan, once the queues have been read far enough.
	for _, t := range turns {
		if err := t.Admit(ctx, pool); err != nil {
			return false, blame(allRuns, err)
		}
		snapshot.Runs = append(snapshot.Runs, t)
	}
	if len(turns) > 0 {
		plan = schedule.Place(snapshot)
	}
	for i, q := range queues {
		q.plan = plan.Projects[i]
		again = again || q.unfinished()
	}
	return again || plan.Full, nil
}

// carryOut stores the plan, and orders its peers.
func (p *pass) carryOut(ctx context.Context, queues []*lockedQueue, turns []*runs.Turn) (due time.Time, err error) {
	for _, q := range queues {
		if err := p.startAttempts(ctx, q); err != nil {
			return due, blame(q.state.ProjectID, err)
		}
	}
	if err := p.saveQueues(ctx, queues); err != nil {
		return due, err
	}
	for _, t := range turns {
		next, err := t.Finish(ctx)
		if err != nil {
			return due, blame(allRuns, err)
		}
		due = earliest(due, next)
	}
	return due, p.orders.Apply(ctx, p.tx)
}

// earliest ignores a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

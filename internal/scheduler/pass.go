package scheduler

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/fleet"
	"github.com/heddle-run/heddle/internal/placement"
	"github.com/heddle-run/heddle/internal/runs"
)

// A pass is bounded, so that those who wait for its locks never wait long. What it leaves stays due.
const (
	reservationsPerPass = 20_000
	beadsPerPass        = 4000 // of those; a bead's peer costs several times what a run's does
	newsPerPass         = 4000
	projectsPerPass     = 100 // that are due
)

// turn is a project's or a run's part in one pass.
type turn interface {
	// ServedAt is when it last got a slot.
	ServedAt() time.Time
	// Hungry reports whether it may want one.
	Hungry() bool
	// Place takes up to n slots from the pool. Fewer means that it wants no more in this pass.
	Place(ctx context.Context, pool *placement.Pool, n int) (placed int, err error)
	// Finish orders the peers and stores its state. It returns when it next needs a pass, or the zero time.
	Finish(ctx context.Context) (nextDue time.Time, err error)
}

// pass is the state of one pass.
type pass struct {
	tx     *db.Tx
	agenda *db.FleetAgendaRow
	now    time.Time
	orders *fleet.Orders
	pool   func() (*placement.Pool, error) // loaded only if somebody wants it

	beadsLeft int
	cutShort  bool // it reached a bound, so another should follow at once
}

func (s *Scheduler) pass(ctx context.Context, sweep bool) error {
	var now, due time.Time
	var reserved int
	began := time.Now()
	err := s.db.Routine(ctx, func(tx *db.Tx) error {
		last, err := tx.FleetLock(ctx)
		if err != nil {
			return err
		}
		if last.Restored {
			if err := tx.FleetSkipPeerIDs(ctx); err != nil {
				return err
			}
		}
		projects, err := lockDueProjects(ctx, tx)
		if err != nil {
			return err
		}
		p := &pass{tx: tx, beadsLeft: beadsPerPass}
		if p.agenda, err = tx.FleetAgenda(ctx, db.Map(projects, func(due dueProject) int64 { return due.Project.ID })); err != nil {
			return err
		}
		p.now = p.agenda.Now
		p.orders = fleet.NewOrders(p.now, s.hub)
		p.pool = sync.OnceValues(func() (*placement.Pool, error) { return s.fleet.Pool(ctx, tx, p.now) })
		if sweep {
			if err := s.fleet.Sweep(ctx, tx, last, p.orders); err != nil {
				return err
			}
		}
		due, err = p.run(ctx, projects)
		now, reserved = p.now, p.orders.Reserved()
		return err
	})
	s.metrics.ObservePass(time.Since(began), reserved, err)
	if err != nil {
		return err
	}
	s.wakeMonitor()
	return s.setAlarm(ctx, now, due)
}

// setAlarm follows the commit, so that neither the fleet's lock nor the new peers wait for it.
// Only the last of a row of passes asks what else is due.
func (s *Scheduler) setAlarm(ctx context.Context, now, due time.Time) (err error) {
	var next time.Time
	if !s.passes.Pending() {
		err = s.db.Glance(ctx, func(q *db.Queries) (err error) {
			next, err = q.FleetNextDue(ctx, now)
			return err
		})
	}
	if due = earliest(due, next); !due.IsZero() {
		s.alarm.Reset(due.Sub(now))
	}
	return err
}

// run does the work of the pass, and returns when its projects and runs next need one.
func (p *pass) run(ctx context.Context, projects []dueProject) (due time.Time, err error) {
	if p.agenda.Overdue {
		if err := p.orders.StopOverdue(ctx, p.tx); err != nil {
			return due, err
		}
	}
	turns, err := p.begin(ctx, projects)
	if err != nil {
		return due, err
	}
	if err := p.share(ctx, turns); err != nil {
		return due, err
	}
	for _, t := range turns {
		next, err := t.Finish(ctx)
		if err != nil {
			return due, err
		}
		due = earliest(due, next)
	}
	if err := p.orders.Apply(ctx, p.tx); err != nil {
		return due, err
	}
	if p.cutShort {
		return p.now, nil
	}
	return due, nil
}

// begin settles what has ended, and returns a turn for each source of peers.
func (p *pass) begin(ctx context.Context, projects []dueProject) (turns []turn, err error) {
	for _, project := range projects {
		t, err := p.beginProject(ctx, project)
		if err != nil {
			return nil, err
		}
		if t != nil {
			turns = append(turns, t)
		}
	}
	if !p.agenda.Runs {
		return turns, nil
	}
	running, err := runs.Turns(ctx, p.tx, p.now, p.orders)
	for _, t := range running {
		turns = append(turns, t)
	}
	return turns, err
}

// share deals the free slots out in rounds, beginning with whoever has waited longest.
func (p *pass) share(ctx context.Context, turns []turn) error {
	hungry := slices.DeleteFunc(slices.Clone(turns), func(t turn) bool { return !t.Hungry() })
	if len(hungry) == 0 {
		return nil
	}
	slices.SortStableFunc(hungry, func(a, b turn) int { return a.ServedAt().Compare(b.ServedAt()) })
	pool, err := p.pool()
	if err != nil {
		return err
	}
	for left := min(pool.Free(), reservationsPerPass); left > 0 && len(hungry) > 0; {
		// One at a time while there is a rival, who may want the same few agents.
		n := 1
		if len(hungry) == 1 {
			n = left
		}
		t := hungry[0]
		placed, err := t.Place(ctx, pool, n)
		if err != nil {
			return err
		}
		if left, hungry = left-placed, hungry[1:]; placed == n {
			hungry = append(hungry, t)
		}
	}
	p.cutShort = p.cutShort || len(hungry) > 0 && pool.Free() > 0
	return nil
}

// earliest ignores a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

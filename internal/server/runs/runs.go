// Package runs owns runs in the database: starting and stopping them, their
// turns in a scheduling pass, their progress as it is shown, and their items in
// the inbox. What a phase means is the scenario package's; it knows no HTTP.
package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Runs is the runs of one database.
type Runs struct {
	db    *db.DB
	hub   *wake.Hub
	fleet *fleet.Fleet
}

// New makes the service.
func New(database *db.DB, hub *wake.Hub, f *fleet.Fleet) *Runs {
	return &Runs{db: database, hub: hub, fleet: f}
}

// maxSeed bounds a generated seed, so that it is easy to copy and exact in any reader of JSON.
const maxSeed = 1_000_000_000

// Start stores a run of the scenario, which the next pass begins. A seed that is not nil takes the place of the scenario's.
func (r *Runs) Start(ctx context.Context, s *scenario.Scenario, seed *int64, key db.Key) (View, error) {
	return r.once(ctx, key, func(tx *db.Tx) (View, error) { return r.insert(ctx, tx, *s, seed, "") })
}

// Rerun is Start for the scenario of an earlier run.
func (r *Runs) Rerun(ctx context.Context, id string, seed *int64, key db.Key) (View, error) {
	return r.once(ctx, key, func(tx *db.Tx) (View, error) {
		earlier, err := find(ctx, tx, id)
		if err != nil {
			return View{}, err
		}
		return r.insert(ctx, tx, earlier.Scenario, seed, ", as a rerun of run "+idText(earlier.ID))
	})
}

func (r *Runs) once(ctx context.Context, key db.Key, start func(*db.Tx) (View, error)) (view View, err error) {
	err = r.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		view, err = db.Once(ctx, tx, key, func() (View, error) { return start(tx) })
		return err
	})
	return view, err
}

// insert stores a new run. origin ends the detail of its event.
func (r *Runs) insert(ctx context.Context, tx *db.Tx, s scenario.Scenario, seed *int64, origin string) (View, error) {
	for i, phase := range s.Phases {
		if err := filestore.UseUpload(ctx, tx, phase.Peer); err != nil {
			return View{}, problem.Under(err, "phases", i, "peer")
		}
	}
	s.Seed = cmp.Or(seed, s.Seed)
	run := scenario.Start(s, rand.Int64N(maxSeed))
	now, err := tx.Now(ctx)
	if err != nil {
		return View{}, err
	}
	row, err := tx.RunInsert(ctx, db.RunInsertParams{
		Scenario: run.Scenario, Progress: run.Progress, State: run.State, Generation: run.Generation, Now: now,
	})
	if err != nil {
		return View{}, err
	}
	tx.AfterCommit(r.hub.Kick)
	log := events.Log{{
		Kind: "run.started", Actor: auth.From(ctx).Name, RunID: row.ID,
		Detail: fmt.Sprintf("started %q with seed %d%s", s.Name, *run.Scenario.Seed, origin), Facts: &event.Facts{Title: s.Name},
	}}
	if err := log.Write(ctx, tx, "", now); err != nil {
		return View{}, err
	}
	return r.view(ctx, tx, row)
}

// Scenario reads what a run ran, with its seed. Only an admin gets the values of its peers' variables and files.
func (r *Runs) Scenario(ctx context.Context, id string) (s scenario.Scenario, err error) {
	err = r.db.Read(ctx, func(tx *db.Tx) error {
		row, err := find(ctx, tx, id)
		if err == nil {
			s = row.Scenario
		}
		return err
	})
	if auth.From(ctx).Role != auth.Admin {
		s = s.Redacted()
	}
	return s, err
}

// Stop tells a run's peers to stop, and cancels the run unless it has ended or failed already.
func (r *Runs) Stop(ctx context.Context, id string) (View, error) {
	err := r.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		// Without the fleet's lock, this would miss the peers that a pass is reserving.
		if _, err := tx.FleetLock(ctx); err != nil {
			return err
		}
		row, err := find(ctx, tx, id)
		if err != nil {
			return err
		}
		now, err := tx.Now(ctx)
		if err != nil {
			return err
		}
		orders := fleet.NewOrders(now, r.hub)
		turn := newTurn(tx, row, now, orders)
		if stopped, err := turn.run.Stop(turn.peers(ctx), now); err != nil || !stopped {
			return err
		}
		tx.AfterCommit(r.hub.Kick) // Another run may be queued behind this one.
		turn.log.Add(events.Event{Kind: "run.stopped", Actor: auth.From(ctx).Name, RunID: row.ID, Detail: "asked to stop"})
		if _, err := turn.Finish(ctx); err != nil {
			return err
		}
		return orders.Apply(ctx, tx)
	})
	if err != nil {
		return View{}, err
	}
	return r.Get(ctx, id)
}

// Get reads one run.
func (r *Runs) Get(ctx context.Context, id string) (view View, err error) {
	err = r.db.Read(ctx, func(tx *db.Tx) error {
		row, err := find(ctx, tx, id)
		if err != nil {
			return err
		}
		view, err = r.view(ctx, tx, row)
		return err
	})
	return view, err
}

// List lists runs, newest first.
func (r *Runs) List(ctx context.Context, paging db.Paging) (page db.Page[View], err error) {
	before := int64(math.MaxInt64)
	if err := paging.Position(&before); err != nil {
		return page, err
	}
	err = r.db.Read(ctx, func(tx *db.Tx) error {
		rows, err := tx.RunList(ctx, before, paging.Fetch())
		if err != nil {
			return err
		}
		shown := db.PageOf(paging, rows, func(row *db.Run) int64 { return row.ID })
		page.Next = shown.Next
		page.Items, err = r.views(ctx, tx, shown.Items)
		return err
	})
	return page, err
}

func find(ctx context.Context, tx *db.Tx, id string) (*db.Run, error) {
	number, _ := strconv.ParseInt(id, 10, 64) // an id that is not a number finds no run
	row, err := tx.RunGet(ctx, number)
	if errors.Is(err, db.ErrNoRows) {
		return row, problem.Missing("run", id)
	}
	return row, err
}

// runOf copies the row's progress, so that a turn can compare the two to see whether it has changed anything.
func runOf(row *db.Run) *scenario.Run {
	progress := row.Progress
	progress.Steps = slices.Clone(progress.Steps)
	return &scenario.Run{Scenario: row.Scenario, Progress: progress, State: row.State, Error: row.Error, Generation: row.Generation}
}

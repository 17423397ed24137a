package runs

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Turn is one run's part in a transaction that holds the fleet's lock.
type Turn struct {
	tx     *db.Tx
	now    time.Time
	orders *fleet.Orders
	log    events.Log

	stored *db.Run
	run    *scenario.Run

	admission      *admission // This is set if the run was queued in this pass.
	joiner         *scenario.Joiner
	arrivals       []scenario.Arrival
	tookAllOffered bool // The run took every slot that it was offered.
}

func newTurn(tx *db.Tx, row *db.Run, now time.Time, orders *fleet.Orders) *Turn {
	return &Turn{tx: tx, now: now, orders: orders, stored: row, run: runOf(row)}
}

// Turns advances the runs that have updates or are due, and returns them with those that wait for a slot,
// and the ended ones that have lost a peer. A run that only waits for a slot costs no further statement.
func Turns(ctx context.Context, tx *db.Tx, now time.Time, orders *fleet.Orders) ([]*Turn, error) {
	updates, err := takeUpdates(ctx, tx)
	if err != nil {
		return nil, err
	}
	rows, err := tx.RunListAwake(ctx, updates.runs, now)
	if err != nil {
		return nil, err
	}
	if len(updates.withFailures) > 0 {
		ended, err := tx.RunListEnded(ctx, updates.withFailures)
		if err != nil {
			return nil, err
		}
		rows = append(rows, ended...)
	}
	turns := lists.Map(rows, func(row *db.Run) *Turn { return newTurn(tx, row, now, orders) })
	for _, t := range turns {
		switch id := t.stored.ID; {
		case t.run.State.Ended():
			err = t.run.FailIfPeersFailed(t.peers(ctx))
		case slices.Contains(updates.runs, id) || isDue(t.stored, now):
			err = t.advance(ctx, updates.unstarted[id])
		}
		if err != nil {
			return nil, err
		}
	}
	return turns, admitAlone(ctx, tx, now, turns)
}

func isDue(row *db.Run, now time.Time) bool { return !row.DueAt.IsZero() && !row.DueAt.After(now) }

// peerUpdates is what has happened to the runs' peers since the last pass.
type peerUpdates struct {
	runs, withFailures []int64
	unstarted          map[int64][]*db.Peer // by run, peers that could not start
}

func takeUpdates(ctx context.Context, tx *db.Tx) (updates peerUpdates, err error) {
	rows, err := tx.RunUpdatesTake(ctx)
	var unstarted []int64
	for _, row := range rows {
		updates.runs = append(updates.runs, row.RunID)
		if row.Failures {
			updates.withFailures = append(updates.withFailures, row.RunID)
		}
		if row.Unstarted != 0 {
			unstarted = append(unstarted, row.Unstarted)
		}
	}
	if err != nil || len(unstarted) == 0 {
		return updates, err
	}
	peers, err := tx.PeerGetMany(ctx, unstarted)
	updates.unstarted = map[int64][]*db.Peer{}
	for _, p := range peers {
		updates.unstarted[p.RunID] = append(updates.unstarted[p.RunID], p)
	}
	return updates, err
}

func (t *Turn) advance(ctx context.Context, unstarted []*db.Peer) error {
	peers := t.peers(ctx)
	for _, p := range unstarted {
		cause := fmt.Sprintf("peer %s could not start on %s", p.ID, p.AgentID)
		if p.Error != "" {
			cause += ": " + p.Error
		}
		if err := t.run.CouldNotStart(peers, p.Phase, cause, t.now); err != nil {
			return err
		}
	}
	return t.run.Advance(peers, t.now)
}

// LastSlotAt is when the run last got a slot.
func (t *Turn) LastSlotAt() time.Time { return t.stored.LastSlotAt }

// WantsSlot reports whether the run lacks nothing but a slot.
func (t *Turn) WantsSlot() bool { return t.run.WantsSlot(t.now) }

// Admit decides whether the run begins, if it waits behind others. It is for a pass that has a slot to offer.
func (t *Turn) Admit(ctx context.Context, pool *placement.Pool) error {
	if !t.run.Queued() {
		return nil
	}
	return t.admission.decide(ctx, pool)
}

// Place takes up to n slots from the pool. Fewer means that it can take no more in this pass.
func (t *Turn) Place(pool *placement.Pool, n int) (placed int) {
	if t.joiner == nil {
		t.joiner = t.run.Joiner(pool, t.now)
	}
	for ; placed < n; placed++ {
		arrival, ok := t.joiner.Next()
		if !ok {
			break
		}
		t.arrivals = append(t.arrivals, arrival)
	}
	t.tookAllOffered = placed == n
	return placed
}

// Finish reserves what was placed and stores what has changed. It returns when the run is next due, or zero.
func (t *Turn) Finish(ctx context.Context) (nextDue time.Time, err error) {
	if err := t.reserve(ctx); err != nil {
		return time.Time{}, err
	}
	t.run.EndPass(t.now)
	row := db.RunUpdateParams{
		ID: t.stored.ID, Progress: t.run.Progress, State: t.run.State, Error: t.run.Error, Generation: t.run.Generation,
		DueAt: t.run.Due(t.now), LastSlotAt: t.stored.LastSlotAt, EndedAt: t.stored.EndedAt,
	}
	if len(t.arrivals) > 0 {
		row.LastSlotAt = t.now
	}
	if t.tookAllOffered && t.run.Progress.WantsSlot { // The pass may have stopped at its size limit, with slots still free.
		row.DueAt = t.now
	}
	if t.run.State.Ended() && row.EndedAt.IsZero() {
		row.EndedAt = t.now
	}
	t.logPhases(auth.From(ctx).Name)
	if t.run.State.Ended() && t.run.State != t.stored.State {
		facts := &event.Facts{Outcome: string(t.run.State), Title: t.run.Scenario.Name}
		t.log.Add(events.Event{Kind: "run.ended", Actor: auth.From(ctx).Name, RunID: row.ID, Detail: ending(t.run), Facts: facts})
	}
	if reflect.DeepEqual(t.run, runOf(t.stored)) && row.DueAt.Equal(t.stored.DueAt) {
		return row.DueAt, nil
	}
	if err := t.tx.RunUpdate(ctx, row); err != nil {
		return time.Time{}, err
	}
	return row.DueAt, t.log.Write(ctx, t.tx, "", t.now)
}

// logPhases adds an event for each phase that has begun or ended in this turn.
func (t *Turn) logPhases(actor string) {
	before := runOf(t.stored)
	for i, step := range t.run.Progress.Steps {
		was := before.PhaseState(i)
		if was == step.State {
			continue
		}
		facts := event.Facts{Title: t.run.Scenario.Name, Phase: i + 1, PhaseName: t.run.Scenario.Phases[i].Name}
		title := t.run.Scenario.PhaseTitle(i)
		if was == scenario.Pending {
			t.log.Add(events.Event{Kind: "phase.started", Actor: actor, RunID: t.stored.ID, Detail: title, Facts: new(facts)})
		}
		if step.State != scenario.Active {
			facts.Outcome = string(step.State)
			t.log.Add(events.Event{Kind: "phase.ended", Actor: actor, RunID: t.stored.ID, Detail: title + ": " + facts.Outcome, Facts: &facts})
		}
	}
}

func ending(run *scenario.Run) string {
	if run.State == scenario.Failed {
		return "failed in " + run.Error
	}
	return string(run.State)
}

func (t *Turn) reserve(ctx context.Context) error {
	if len(t.arrivals) == 0 {
		return nil
	}
	ids, _, err := fleet.NewPeerIDs(ctx, t.tx, len(t.arrivals))
	if err != nil {
		return err
	}
	specs := map[int]peer.Spec{} // by phase
	for i, a := range t.arrivals {
		if _, known := specs[a.Phase]; !known {
			worker := t.run.Scenario.Phases[a.Phase].Worker()
			specs[a.Phase] = worker.Spec()
		}
		t.orders.Reserve(specs[a.Phase], db.PeerInsertParams{
			ID: ids[i], AgentID: a.AgentID, RunID: t.stored.ID, Generation: t.run.Generation,
			Phase: a.Phase, GroupName: a.Group, GroupIndex: a.Index, LifetimeMs: a.Lifetime.Milliseconds(),
		})
	}
	return nil
}

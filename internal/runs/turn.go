package runs

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/auth"
	"github.com/heddle-run/heddle/internal/events"
	"github.com/heddle-run/heddle/internal/fleet"
	"github.com/heddle-run/heddle/internal/peer"
	"github.com/heddle-run/heddle/internal/placement"
	"github.com/heddle-run/heddle/internal/scenario"
)

// Turn is one run's part in a transaction that holds the fleet's lock.
type Turn struct {
	tx     *db.Tx
	now    time.Time
	orders *fleet.Orders
	log    events.Log

	stored *db.Run
	run    *scenario.Run

	joiner   *scenario.Joiner
	arrivals []scenario.Arrival
	cutShort bool // it took every slot that it was offered
}

func newTurn(tx *db.Tx, row *db.Run, now time.Time, orders *fleet.Orders) *Turn {
	return &Turn{tx: tx, now: now, orders: orders, stored: row, run: runOf(row)}
}

// Turns advances the runs that have news or are due, and returns them with
// those that wait for a slot. A run that only waits costs no further statement.
func Turns(ctx context.Context, tx *db.Tx, now time.Time, orders *fleet.Orders) ([]*Turn, error) {
	withNews, unstarted, err := takeNews(ctx, tx)
	if err != nil {
		return nil, err
	}
	rows, err := tx.RunListAwake(ctx, withNews, now)
	if err != nil {
		return nil, err
	}
	turns := db.Map(rows, func(row *db.Run) *Turn { return newTurn(tx, row, now, orders) })
	for _, t := range turns {
		if id := t.stored.ID; slices.Contains(withNews, id) || isDue(t.stored, now) {
			if err := t.advance(ctx, unstarted[id]); err != nil {
				return nil, err
			}
		}
	}
	return turns, nil
}

func isDue(row *db.Run, now time.Time) bool { return !row.DueAt.IsZero() && !row.DueAt.After(now) }

// takeNews returns the runs that have news and, by run, peers that could not start.
func takeNews(ctx context.Context, tx *db.Tx) (withNews []int64, unstarted map[int64][]*db.Peer, err error) {
	news, err := tx.RunNewsTake(ctx)
	var ids []int64
	for _, item := range news {
		if withNews = append(withNews, item.RunID); item.Unstarted != 0 {
			ids = append(ids, item.Unstarted)
		}
	}
	if err != nil || len(ids) == 0 {
		return withNews, nil, err
	}
	peers, err := tx.PeerGetMany(ctx, ids)
	unstarted = map[int64][]*db.Peer{}
	for _, p := range peers {
		unstarted[p.RunID] = append(unstarted[p.RunID], p)
	}
	return withNews, unstarted, err
}

func (t *Turn) advance(ctx context.Context, unstarted []*db.Peer) error {
	peers := t.peers(ctx)
	for _, p := range unstarted {
		cause := fmt.Sprintf("peer %s could not start on %s", p.ID, p.AgentID)
		if p.Error != "" {
			cause += ": " + p.Error
		}
		if err := t.run.CouldNotStart(peers, p.Phase, cause); err != nil {
			return err
		}
	}
	return t.run.Advance(peers, t.now)
}

// ServedAt is when the run last got a slot.
func (t *Turn) ServedAt() time.Time { return t.stored.ServedAt }

// Hungry reports whether the run lacks nothing but a slot.
func (t *Turn) Hungry() bool { return t.run.Hungry(t.now) }

// Place takes up to n slots from the pool. Fewer means that it can take no more in this pass.
func (t *Turn) Place(_ context.Context, pool *placement.Pool, n int) (placed int, err error) {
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
	t.cutShort = placed == n
	return placed, nil
}

// Finish reserves what was placed and stores what has changed. It returns when the run is next due, or zero.
func (t *Turn) Finish(ctx context.Context) (nextDue time.Time, err error) {
	if err := t.reserve(ctx); err != nil {
		return time.Time{}, err
	}
	t.run.EndPass(t.now)
	row := db.RunUpdateParams{
		ID: t.stored.ID, Progress: t.run.Progress, State: t.run.State, Error: t.run.Error, Generation: t.run.Generation,
		DueAt: t.run.Due(t.now), ServedAt: t.stored.ServedAt, EndedAt: t.stored.EndedAt,
	}
	if len(t.arrivals) > 0 {
		row.ServedAt = t.now
	}
	if t.cutShort && t.run.Progress.Hungry { // the pass may have ended for its size alone
		row.DueAt = t.now
	}
	if t.run.State.Ended() && row.EndedAt.IsZero() {
		row.EndedAt = t.now
		t.log.Add(events.Event{Kind: "run.ended", Actor: auth.From(ctx).Name, RunID: row.ID, Detail: ending(t.run)})
	}
	if reflect.DeepEqual(t.run, runOf(t.stored)) && row.DueAt.Equal(t.stored.DueAt) {
		return row.DueAt, nil
	}
	if err := t.tx.RunUpdate(ctx, row); err != nil {
		return time.Time{}, err
	}
	return row.DueAt, t.log.Write(ctx, t.tx, "", t.now)
}

func ending(run *scenario.Run) string {
	if run.State == scenario.Failed {
		return "failed in " + run.Error
	}
	return string(run.State)
}

func (t *Turn) reserve(ctx context.Context) error {
	specs := map[int]peer.Spec{}
	_, err := t.orders.Reserve(ctx, t.tx, db.Map(t.arrivals, func(a scenario.Arrival) fleet.Reservation {
		if _, known := specs[a.Phase]; !known {
			worker := t.run.Scenario.Phases[a.Phase].Worker()
			specs[a.Phase] = worker.Spec()
		}
		return fleet.Reservation{Spec: specs[a.Phase], Row: db.PeerInsertParams{
			AgentID: a.AgentID, RunID: t.stored.ID, Generation: t.run.Generation,
			Phase: a.Phase, GroupName: a.Group, GroupIndex: a.Index, LifetimeMs: a.Lifetime.Milliseconds(),
		}}
	}))
	return err
}

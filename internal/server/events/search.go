package events

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// This file chooses how the events that a query keeps are found. An event's position is its batch's, so no index of
// events is in the order of the feed. A scan costs the batches that it passes, and a look-up all the events that match.

const (
	// nearBatches is how far a scan goes before a look-up takes over. A reader that follows the feed is within it.
	nearBatches = 2_000
	// farBatches is how far one request scans for kinds that cannot be looked up.
	farBatches = 50_000
)

// indexed reports whether the index events_of_kind has the events of a kind. It leaves out those that every bead has.
func indexed(kind Kind) bool {
	return !slices.Contains([]Kind{"attempt.started", "bead.closed", "bead.created", "bead.imported", "dependency.added"}, kind)
}

func (q Query) canLookUp() bool {
	return q.RunID != 0 || !slices.ContainsFunc(q.Kinds, func(k Kind) bool { return !indexed(k) })
}

// kindNames returns nil if the query keeps every kind.
func (q Query) kindNames() (names []string) {
	for _, kind := range q.Kinds {
		names = append(names, string(kind))
	}
	return names
}

// found is what one search gave.
type found struct {
	rows []*db.EventListRow
	// stoppedAt is the position of the first batch that a scan did not reach, or 0 if nothing cut the search short.
	stoppedAt int64
}

func list(ctx context.Context, tx *db.Tx, q Query, after Cursor) (found, error) {
	switch {
	case q.BeadID != "":
		rows, err := tx.EventListOfBead(ctx, db.EventListOfBeadParams{
			Project: q.Project, BeadID: q.BeadID, Kinds: q.kindNames(), RunID: q.RunID, AfterPosition: after.Position, AfterN: int(after.N), PageSize: q.Fetch(),
		})
		return found{rows: lists.Map(rows, func(r *db.EventListOfBeadRow) *db.EventListRow { return (*db.EventListRow)(r) })}, err
	case q.RunID != 0:
		return lookUp(ctx, tx, q, after)
	case len(q.Kinds) == 0:
		rows, err := tx.EventList(ctx, db.EventListParams{Project: q.Project, AfterPosition: after.Position, AfterN: int(after.N), PageSize: q.Fetch()})
		return found{rows: rows}, err
	case !q.canLookUp():
		return scan(ctx, tx, q, after, farBatches)
	}
	near, err := scan(ctx, tx, q, after, nearBatches)
	if err != nil || near.stoppedAt == 0 || len(near.rows) > q.Limit {
		return near, err
	}
	return lookUp(ctx, tx, q, after)
}

func scan(ctx context.Context, tx *db.Tx, q Query, after Cursor, batches int) (f found, err error) {
	before, err := tx.EventBatchFindAhead(ctx, after.Position, q.Project, batches)
	switch {
	case errors.Is(err, db.ErrNoRows):
		before = math.MaxInt64
	case err != nil:
		return f, err
	default:
		f.stoppedAt = before
	}
	rows, err := tx.EventScanForKinds(ctx, db.EventScanForKindsParams{
		Project: q.Project, Kinds: q.kindNames(), AfterPosition: after.Position, AfterN: int(after.N), BeforePosition: before, PageSize: q.Fetch(),
	})
	f.rows = lists.Map(rows, func(r *db.EventScanForKindsRow) *db.EventListRow { return (*db.EventListRow)(r) })
	return f, err
}

func lookUp(ctx context.Context, tx *db.Tx, q Query, after Cursor) (found, error) {
	rows, err := tx.EventLookUp(ctx, db.EventLookUpParams{
		Project: q.Project, Kinds: q.kindNames(), RunID: q.RunID, AfterPosition: after.Position, AfterN: int(after.N), PageSize: q.Fetch(),
	})
	return found{rows: lists.Map(rows, func(r *db.EventLookUpRow) *db.EventListRow { return (*db.EventListRow)(r) })}, err
}

// findBeforeLast finds the event that has q.Last others after it, of those that the query keeps.
func findBeforeLast(ctx context.Context, tx *db.Tx, q Query, after Cursor) (*db.EventFindBeforeLastRow, error) {
	switch {
	case q.BeadID != "":
		row, err := tx.EventFindBeforeLastOfBead(ctx, db.EventFindBeforeLastOfBeadParams{
			Project: q.Project, BeadID: q.BeadID, Kinds: q.kindNames(), RunID: q.RunID, Count: q.Last,
		})
		return (*db.EventFindBeforeLastRow)(row), err
	case len(q.Kinds) == 0 && q.RunID == 0:
		return tx.EventFindBeforeLast(ctx, q.Project, q.Last)
	case q.canLookUp():
		row, err := tx.EventLookUpBeforeLast(ctx, db.EventLookUpBeforeLastParams{Project: q.Project, Kinds: q.kindNames(), RunID: q.RunID, Count: q.Last})
		return (*db.EventFindBeforeLastRow)(row), err
	}
	row, err := tx.EventScanBeforeLast(ctx, db.EventScanBeforeLastParams{Project: q.Project, Kinds: q.kindNames(), AfterPosition: after.Position, Count: q.Last})
	return (*db.EventFindBeforeLastRow)(row), err
}

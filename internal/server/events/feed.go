package events

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/support/batch"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Cursor is a place in the feed: just after event N of the batch at Position.
type Cursor struct {
	Position int64
	N        int32
}

func (c Cursor) String() string { return fmt.Sprintf("%d.%d", c.Position, c.N) }

// Before reports whether c is an earlier place than d.
func (c Cursor) Before(d Cursor) bool {
	return c.Position < d.Position || c.Position == d.Position && c.N < d.N
}

// Entry is an event as the feed gives it.
type Entry struct {
	Event
	Cursor  Cursor
	At      time.Time
	Project string
}

// Query asks for the events after a cursor; "" is the start, and "now" the end.
type Query struct {
	Project, BeadID string
	Kinds           []Kind // If there are any, only events of these kinds are kept.
	RunID           int64
	Last            int // If it is set, all but the last so many events are skipped.
	db.Paging
}

// Page is a run of consecutive events, of those that the query keeps. Its cursor is past those that were left out.
// With Query.Kinds, a page may be short or even empty, and still have More.
type Page struct {
	Entries []Entry
	Cursor  Cursor // The next page starts after it.
	More    bool

	project string // It is the project that was read, which the caller's token may have chosen.
}

// Feed reads events.
type Feed struct {
	db *db.DB
	// Streams share the recent activity, so that each need not ask the database whether it has more.
	activity  atomic.Pointer[activity]
	refreshes *batch.Group[struct{}, struct{}]
}

// NewFeed reads from the database.
func NewFeed(database *db.DB) *Feed {
	f := &Feed{db: database}
	f.refreshes = batch.New(batch.Unlimited, f.refreshActivity)
	return f
}

// Read returns a page. It sees every event that was committed before the call.
func (f *Feed) Read(ctx context.Context, q Query) (page Page, err error) {
	q.Project, err = auth.From(ctx).Narrow(q.Project)
	if err != nil {
		return page, err
	}
	if q.BeadID != "" && q.Project == "" {
		return page, problem.Invalidf("bead= needs project= too")
	}
	last, err := f.CatchUp(ctx)
	if err != nil {
		return page, err
	}
	end := Cursor{Position: last + 1}
	after, err := parseCursor(q.After, end)
	if err != nil {
		return page, err
	}
	var found found
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		page.Cursor, err = pastPruned(ctx, tx, q.After, after)
		if err != nil {
			return err
		}
		page.Cursor, err = skipToLast(ctx, tx, q, page.Cursor)
		if err != nil {
			return err
		}
		found, err = list(ctx, tx, q, page.Cursor)
		if err != nil || len(found.rows) > 0 || q.Project == "" {
			return err
		}
		return checkProject(ctx, tx, q.Project)
	})
	if err != nil {
		return page, err
	}
	page.project = q.Project
	page.More = len(found.rows) > q.Limit
	page.Entries = lists.Map(found.rows[:min(len(found.rows), q.Limit)], entryOf)
	if len(page.Entries) > 0 {
		page.Cursor = page.Entries[len(page.Entries)-1].Cursor
	}
	if !page.More && found.stoppedAt != 0 {
		page.Cursor, page.More = Cursor{Position: found.stoppedAt}, true
	}
	// The cursor skips other projects' events too. Otherwise pruning them would invalidate the cursor of a quiet project's reader.
	if !page.More && page.Cursor.Before(end) {
		page.Cursor = end
	}
	return page, nil
}

func entryOf(r *db.EventListRow) Entry {
	e := Event{Kind: Kind(r.Kind), Actor: r.Actor, Detail: r.Detail, BeadID: r.BeadID, Peer: r.PeerID, AgentID: r.AgentID, RunID: r.RunID, Facts: &event.Facts{}}
	if r.Replaced != nil {
		_ = json.Unmarshal(r.Replaced, &e.Replaced) // Write encoded it.
	}
	if r.Facts != nil {
		_ = json.Unmarshal(r.Facts, e.Facts) // Write encoded them.
	}
	return Entry{e, Cursor{r.Position, int32(r.N)}, r.At, r.Project}
}

// pastPruned moves the start of the feed past the pruned events. It refuses a cursor whose reader would miss some.
func pastPruned(ctx context.Context, tx *db.Tx, asked string, after Cursor) (Cursor, error) {
	row, err := tx.EventFeedPruned(ctx)
	switch pruned := (Cursor{row.PrunedPosition, int32(row.PrunedN)}); {
	case err != nil || !after.Before(pruned):
		return after, err
	case asked == "" || asked == "now":
		return pruned, nil
	}
	return after, problem.New(problem.Conflict, "cursor_pruned", "events after %s have been pruned: leave out the cursor to start from the oldest that is kept", after)
}

// skipToLast moves the cursor forward, so that at most q.Last events follow it.
func skipToLast(ctx context.Context, tx *db.Tx, q Query, after Cursor) (Cursor, error) {
	if q.Last == 0 {
		return after, nil
	}
	row, err := findBeforeLast(ctx, tx, q, after)
	if errors.Is(err, db.ErrNoRows) {
		return after, nil
	}
	if err != nil {
		return after, err
	}
	if start := (Cursor{row.Position, int32(row.N)}); after.Before(start) {
		return start, nil
	}
	return after, nil
}

// checkProject refuses a name that neither a project nor an event has.
func checkProject(ctx context.Context, tx *db.Tx, name string) error {
	known, err := tx.EventProjectKnown(ctx, name)
	if err == nil && !known {
		return problem.Missing("project", name)
	}
	return err
}

// parseCursor refuses a cursor beyond the end, whose reader would miss every event up to it.
func parseCursor(text string, end Cursor) (c Cursor, err error) {
	switch text {
	case "":
	case "now":
		c = end
	default:
		if _, err := fmt.Sscanf(text, "%d.%d", &c.Position, &c.N); err != nil || c.String() != text || c.N < 0 || c.N > 1<<30 {
			return c, problem.Invalidf("%.100q is not a cursor that the events gave", text)
		}
	}
	if end.Before(c) {
		return c, problem.New(problem.Conflict, "cursor_unknown",
			"the cursor %s lies beyond the last event, so it is another database's, or this one was restored: leave it out to start from the oldest event, or use now", c)
	}
	return c, nil
}

// CatchUp gives every committed batch its position, and returns the last. Readers
// do this, one at a time, so that writers never wait for each other to commit.
func (f *Feed) CatchUp(ctx context.Context) (last int64, err error) {
	const batchSize = 10_000
	var state *db.EventFeedStateRow
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		state, err = tx.EventFeedState(ctx)
		return err
	})
	if err != nil {
		return 0, err
	}
	last = state.LastPosition
	for more := state.Behind; more && err == nil; {
		err = f.db.Write(ctx, db.Short, func(tx *db.Tx) error {
			after, err := tx.EventFeedLock(ctx)
			if err != nil {
				return err
			}
			row, err := tx.EventBatchPlace(ctx, after, batchSize)
			last, more = row.LastPosition, row.Placed == batchSize
			return err
		})
	}
	return last, err
}

package events

import (
	"context"
	"maps"
	"time"

	"github.com/heddle-run/heddle/db"
)

const (
	// activityMaxAge is how long all of a replica's streams share one reading of the feed.
	activityMaxAge = 100 * time.Millisecond
	// activityMaxGap bounds the range of the feed that one reading goes through. After a longer pause, tracking starts again.
	activityMaxGap = 10 * time.Second
)

// activity says which projects have events in a range of the feed. It is never changed once it is shared.
type activity struct {
	readAt      time.Time
	after, last int64            // The range is the positions above after, up to and including last.
	lastOf      map[string]int64 // It holds the position of each project's last batch in the range.
}

// ReadNext is Read for a stream, which calls it again and again with the cursor of its last page. While the
// project has no new events, the calls of all streams share a few statements. Events may come a moment late.
func (f *Feed) ReadNext(ctx context.Context, q Query, previous Page) (Page, error) {
	q.After, q.Last = previous.Cursor.String(), 0
	if previous.More {
		return f.Read(ctx, q)
	}
	recent, err := f.recentActivity(ctx)
	if err != nil {
		return Page{}, err
	}
	if !recent.quietSince(previous.Cursor, previous.project) {
		return f.Read(ctx, q)
	}
	// The cursor passes over other projects' events, as in Read.
	return Page{Cursor: Cursor{Position: recent.last + 1}, project: previous.project}, nil
}

// quietSince reports whether the range shows that the project has no event after the cursor. The project "" stands for all.
func (a *activity) quietSince(cursor Cursor, project string) bool {
	end := Cursor{Position: a.last + 1}
	switch {
	case cursor.Position <= a.after || end.Before(cursor):
		return false // The cursor is outside the range.
	case project == "":
		return cursor == end
	}
	return a.lastOf[project] < cursor.Position
}

func (f *Feed) recentActivity(ctx context.Context) (*activity, error) {
	oldest := time.Now().Add(-activityMaxAge)
	if a := f.activity.Load(); a != nil && a.readAt.After(oldest) {
		return a, nil
	}
	if _, err := f.refreshes.DoAfter(ctx, oldest, struct{}{}); err != nil {
		return nil, err
	}
	return f.activity.Load(), nil
}

// refreshActivity extends the range to the end of the feed. It is the work of f.refreshes, so only one call runs at a time.
func (f *Feed) refreshActivity(ctx context.Context, callers []struct{}) ([]struct{}, error) {
	last, err := f.CatchUp(ctx)
	if err != nil {
		return nil, err
	}
	next := &activity{after: last, last: last, lastOf: map[string]int64{}}
	switch old := f.activity.Load(); {
	case old == nil || last < old.last: // This is the first reading, or the database was restored.
	case last == old.last:
		next.after, next.lastOf = old.after, old.lastOf
	case time.Since(old.readAt) < activityMaxGap:
		if err := f.db.Read(ctx, func(tx *db.Tx) error { return next.extend(ctx, tx, old) }); err != nil {
			return nil, err
		}
	}
	next.readAt = time.Now()
	f.activity.Store(next)
	return callers, nil
}

// extend makes the range start where the old one did, unless events between the two were pruned before they were read.
func (a *activity) extend(ctx context.Context, tx *db.Tx, old *activity) error {
	pruned, err := tx.EventFeedPruned(ctx)
	if err != nil || pruned.PrunedPosition > old.last {
		return err
	}
	changed, err := tx.StreamListChangedProjects(ctx, old.last, a.last)
	if err != nil {
		return err
	}
	a.after, a.lastOf = old.after, maps.Clone(old.lastOf)
	for _, row := range changed {
		a.lastOf[row.Project] = row.Position
	}
	return nil
}

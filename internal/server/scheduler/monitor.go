package scheduler

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// WakeMonitor has this replica watch for silent agents, until every agent is offline.
func (s *Scheduler) WakeMonitor() {
	select {
	case s.passed <- struct{}{}:
	default:
	}
}

// monitor writes the events that no request causes: an agent that falls
// silent, and work that no agent can run. Nothing depends on it but those events.
// It looks once a heartbeat after a pass, and sleeps once every agent is offline.
func (s *Scheduler) monitor(ctx context.Context) {
	began := time.Now()
	for again := false; ; {
		if !again {
			select {
			case <-ctx.Done():
				return
			case <-s.passed:
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.fleet.Heartbeat()):
		}
		var err error
		again = true
		if time.Since(began) > s.fleet.OnlineWindow { // Before that, agents may not have found this replica yet.
			again, err = s.fleet.NoteOffline(ctx)
		}
		if err == nil {
			err = s.noteUnplaceable(ctx)
		}
		if err != nil && ctx.Err() == nil && problem.Code(err) == "" {
			s.logger.Warn("looking for silent agents and unplaceable work failed", "error", err)
		}
		again = again || err != nil
	}
}

// noteUnplaceable writes an event when no agent can run one of a project's workers any more.
func (s *Scheduler) noteUnplaceable(ctx context.Context) error {
	var names []string
	var pool *placement.Pool
	err := s.db.Read(ctx, func(tx *db.Tx) (err error) {
		names, err = tx.ProjectListWatched(ctx)
		if err != nil || len(names) == 0 {
			return err
		}
		now, err := tx.Now(ctx)
		if err != nil {
			return err
		}
		pool, err = s.fleet.Pool(ctx, tx, now)
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range names { // One project's error keeps no other from its events.
		err = cmp.Or(err, s.noteUnplaceableOf(ctx, name, pool))
	}
	return err
}

func (s *Scheduler) noteUnplaceableOf(ctx context.Context, project string, pool *placement.Pool) error {
	var items []inbox.Item
	changed := false
	err := s.graph.Read(ctx, project, func(v *graph.View) error {
		heads, err := queueHeads(ctx, v, nil)
		items = unplaceableItems(v, pool, heads)
		changed = !slices.Equal(v.Project.Unplaceable, lists.Map(items, func(item inbox.Item) string { return item.Worker }))
		return err
	})
	if err != nil || !changed {
		return err
	}
	return s.graph.NoteUnplaceable(ctx, project, items)
}

package runs

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/scenario"
	"github.com/heddle-run/heddle/internal/rules/timeline"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// timelinePage is how many peers' rows are in memory at once.
const timelinePage = 5000

// Timeline is a period of a run, with the rows of the peers that it lists.
type Timeline struct {
	timeline.Timeline
	Listed map[peer.ID]*db.Peer
}

// Timeline reads a period of a run. Its time grows with all the run's peers, and its size does not.
// It is worked out from the peers' rows on each request, so reports and passes write nothing for it.
func (r *Runs) Timeline(ctx context.Context, id string, focus timeline.Focus) (t Timeline, err error) {
	if focus.To != 0 && focus.To <= focus.From {
		return t, problem.Invalidf("the period must end after it begins: it is from %d ms to %d ms", focus.From, focus.To)
	}
	err = r.db.Read(ctx, func(tx *db.Tx) error {
		row, err := find(ctx, tx, id)
		if err != nil {
			return err
		}
		now, err := tx.Now(ctx)
		if err != nil {
			return err
		}
		groups := lists.Map(row.Scenario.Groups(), func(g scenario.Group) string { return g.Name })
		builder := timeline.New(row.CreatedAt, row.EndedAt, groups, focus)
		if err := addPeers(ctx, tx, row.ID, builder); err != nil {
			return err
		}
		t.Timeline = builder.Timeline(now)

		var ids []int64
		for _, a := range t.Agents {
			for _, bar := range a.Bars {
				ids = append(ids, int64(bar.ID))
			}
		}
		listed, err := tx.PeerGetMany(ctx, ids)
		t.Listed = lists.Index(listed, func(p *db.Peer) peer.ID { return p.ID })
		return err
	})
	return t, err
}

func addPeers(ctx context.Context, tx *db.Tx, runID int64, builder *timeline.Builder) error {
	page := db.TimelineListPeersParams{RunID: runID, AfterIndex: -1, PageSize: timelinePage}
	for {
		rows, err := tx.TimelineListPeers(ctx, page)
		if err != nil {
			return err
		}
		for _, p := range rows {
			builder.Add(timeline.Peer{
				ID: p.ID, Group: p.GroupName, Agent: p.AgentID, Outcome: p.Outcome,
				ReservedAt: p.ReservedAt, StartingAt: p.StartingAt, RunningAt: p.RunningAt, ExitedAt: p.ExitedAt, RemovedAt: p.RemovedAt, LostAt: p.LostAt,
			})
			page.AfterGroup, page.AfterIndex = p.GroupName, p.GroupIndex
		}
		if len(rows) < timelinePage {
			return nil
		}
	}
}

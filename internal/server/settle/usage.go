package settle

import (
	"cmp"
	"context"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/ledger"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// recordUsage puts the peers that ran in the ledger, whether or not they are still their beads' attempts.
func recordUsage(ctx context.Context, e *graph.Edit, rows []*db.PeerUpdateListRow) error {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row *db.PeerUpdateListRow) bool { return !row.Ended && !isLate(row) || !ran(row) })
	if len(rows) == 0 {
		return nil
	}
	workers, err := fleet.ReadSpecs(ctx, e.Tx, lists.Map(rows, func(row *db.PeerUpdateListRow) string { return row.SpecID }))
	if err != nil {
		return err
	}
	return ledger.Record(ctx, e.Tx, &e.Project.Project, lists.Map(rows, func(row *db.PeerUpdateListRow) ledger.Entry {
		return ledger.Entry{
			Peer: row.ID, BeadID: row.BeadID, Worker: row.Worker, Kind: row.Kind, EndedAt: cmp.Or(row.ExitedAt, e.Now),
			Succeeded: row.Outcome == peer.Succeeded, Usage: usageOf(row, workers[row.SpecID]), SpecID: rerunnableSpec(row),
		}
	}))
}

// noteBudgetCaps marks the coders that stopped because a budget was reached, so that they spend no attempt.
// Any other that stopped at a cost cap met a cap in its own command, and has failed.
func noteBudgetCaps(ctx context.Context, e *graph.Edit, attempts []*ended) error {
	for _, a := range attempts {
		if !a.ending.AtCostCap() {
			continue
		}
		budgets, err := ledger.Budgets(ctx, e.Tx, &e.Project.Project, a.BeadID, e.Now)
		if err != nil {
			return err
		}
		a.ending.OverBudget = slices.ContainsFunc(budgets, usage.Use.Reached)
	}
	return nil
}

// isLate reports whether the update brings the result of a peer that was declared lost.
func isLate(row *db.PeerUpdateListRow) bool { return row.Outcome == peer.Lost && row.HasResult }

// ran is false only of a peer that is known never to have started.
func ran(row *db.PeerUpdateListRow) bool {
	return !row.RunningAt.IsZero() || row.ExitCode != nil || row.Outcome == peer.Lost || row.CoderReport != nil && !row.CoderReport.Usage.IsZero()
}

// rerunnableSpec is the peer's spec, or "" if it made a change. Running that again would not replace what has landed.
func rerunnableSpec(row *db.PeerUpdateListRow) string {
	if row.ChangeID != 0 {
		return ""
	}
	return row.SpecID
}

// usageOf gives what a coder's output said, or else the result file. It is nil for a worker that is no coder and reported nothing.
func usageOf(row *db.PeerUpdateListRow, w *peer.Worker) *usage.Reported {
	used := peer.ReadAnyExitResult(row.Result).Usage
	switch {
	case row.CoderReport != nil && !row.CoderReport.Usage.IsZero():
		used = &row.CoderReport.Usage
	case used == nil && w.Coder == "":
		return nil
	case used == nil:
		return &usage.Reported{}
	}
	for i := range used.Models {
		used.Models[i].Model = cmp.Or(used.Models[i].Model, w.Model)
	}
	return used
}

package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/usage"
)

// Spending reads what the checks of a project's budget need. With no budget it reads nothing.
func Spending(ctx context.Context, tx *db.Tx, projectID int64, budget usage.Budget, now time.Time) (s usage.Spending, err error) {
	if !budget.IsSet() {
		return s, nil
	}
	if s, err = totals(ctx, tx, projectID, now); err != nil {
		return s, err
	}
	s.Beads, s.Unpriced = map[string]usage.Spent{}, map[string]usage.Unpriced{}
	unpriced, err := tx.UsageListUnpriced(ctx, projectID)
	for _, row := range unpriced {
		s.Unpriced[row.Worker] = usage.Unpriced{Attempts: row.Attempts, Since: row.Since, HasTokens: row.HasTokens, Succeeded: row.Succeeded}
	}
	if err != nil || budget.PerBead == nil {
		return s, err
	}
	costly, err := tx.UsageListCostlyBeads(ctx, projectID, *budget.PerBead)
	for _, row := range costly {
		s.Beads[row.BeadID] = usage.Spent{Cost: row.Cost}
	}
	return s, err
}

func totals(ctx context.Context, tx *db.Tx, projectID int64, now time.Time) (usage.Spending, error) {
	today, _ := usage.Day(now)
	spent, err := tx.UsageGetSpent(ctx, today, projectID)
	if err != nil {
		return usage.Spending{}, err
	}
	return usage.Spending{
		Total: usage.Spent{Cost: spent.Total, Unpriced: spent.Unpriced}, Today: usage.Spent{Cost: spent.Today, Unpriced: spent.UnpricedToday}, LastAt: spent.LastAt,
	}, nil
}

// Budgets lists the limits on a project, and on one of its beads unless that is "".
func Budgets(ctx context.Context, tx *db.Tx, project *db.Project, beadID string, now time.Time) ([]usage.Use, error) {
	budget := project.Settings.Budget
	if !budget.IsSet() {
		return nil, nil
	}
	spending, err := totals(ctx, tx, project.ID, now)
	if err != nil || beadID == "" {
		return budget.OfProject(spending), err
	}
	onBead, err := Selection{ProjectID: project.ID, Beads: []string{beadID}}.Total(ctx, tx)
	return slices.Concat(budget.OfProject(spending), budget.OfBead(usage.Spent{Cost: onBead.Cost, Unpriced: onBead.Unpriced})), err
}

// Remaining gives what an attempt at the bead may cost, or nil with no budget.
func Remaining(ctx context.Context, tx *db.Tx, project *db.Project, beadID string, now time.Time) (*float64, error) {
	uses, err := Budgets(ctx, tx, project, beadID, now)
	return usage.Remaining(uses), err
}

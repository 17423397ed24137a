package stackcmd

import (
	"context"
	"math"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/usagetext"
)

func (p *projectRun) readUsage(ctx context.Context) (client.Usage, error) {
	reply, err := p.api.GetUsageWithResponse(ctx, p.name, &client.GetUsageParams{})
	if err != nil {
		return client.Usage{}, err
	}
	return *reply.JSON200, nil
}

// usageOfRun subtracts what was used before the run. To ask for the usage since its start would depend on this host's clock.
func (w *watch) usageOfRun(ctx context.Context) (*client.Usage, error) {
	u, err := w.run.readUsage(ctx)
	if err != nil {
		return nil, err
	}
	before := w.usedBefore
	u.CostUsd = math.Round((u.CostUsd-before.CostUsd)*1e9) / 1e9 // Costs are exact to a billionth.
	u.InputTokens -= before.InputTokens
	u.OutputTokens -= before.OutputTokens
	u.Attempts -= before.Attempts
	u.Unpriced = max(u.Unpriced-before.Unpriced, 0) // A price that came during the run applies to earlier attempts too.
	if !usagetext.Total(u).Metered() {
		return nil, nil
	}
	return &u, nil
}

func usageLines(u *client.Usage) []string {
	if u == nil {
		return nil
	}
	lines := []string{"Cost of this run: " + usagetext.Total(*u).Cost()}
	for _, b := range u.Budgets {
		lines = append(lines, usagetext.BudgetName(b)+": "+usagetext.BudgetSpent(b))
	}
	return lines
}

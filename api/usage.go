package api

import (
	"context"

	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/server/board"
	"github.com/heddle-run/heddle/internal/server/ledger"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (s *Server) GetUsage(ctx context.Context, req GetUsageRequestObject) (GetUsageResponseObject, error) {
	u, err := s.Boards.Usage(ctx, req.Project, board.UsageFilter{BeadID: req.Params.Bead, Since: req.Params.Since, By: ledger.Grouping(req.Params.By)})
	return GetUsage200JSONResponse(usageOf(u)), err
}

func usageOf(u board.Usage) Usage {
	return Usage{
		CostUsd: u.Cost, InputTokens: u.InputTokens, OutputTokens: u.OutputTokens, Attempts: u.Attempts, Unpriced: u.Unpriced,
		Groups: lists.Map(u.Groups, func(g *ledger.Sum) UsageGroup {
			return UsageGroup{
				Key: g.Key, Title: u.Titles[g.Key], CostUsd: g.Cost, InputTokens: g.InputTokens, OutputTokens: g.OutputTokens, Attempts: g.Attempts, Unpriced: g.Unpriced,
			}
		}),
		Budgets: lists.Map(u.Budgets, func(b usage.Use) BudgetUse {
			return BudgetUse{Name: b.Name, LimitUsd: b.Limit, SpentUsd: b.Spent.Cost, Unpriced: b.Spent.Unpriced, Reached: b.Reached()}
		}),
	}
}

package board

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/ledger"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// UsageFilter narrows and groups a project's usage. Each field may be zero.
type UsageFilter struct {
	BeadID string // An epic stands for its descendants too.
	Since  time.Time
	By     ledger.Grouping
}

// Usage is what some of a project's attempts have cost.
type Usage struct {
	ledger.Sum
	Groups  []*ledger.Sum
	Titles  map[string]string // of the groups that are beads
	Budgets []usage.Use
}

// Usage sums a project's attempts.
func (r *Reader) Usage(ctx context.Context, project string, f UsageFilter) (Usage, error) {
	return graph.ReadValue(ctx, r.graph, project, func(v *graph.View) (Usage, error) { return SumUsage(ctx, v, f) })
}

// SumUsage is Reader.Usage inside a transaction.
func SumUsage(ctx context.Context, v *graph.View, f UsageFilter) (u Usage, err error) {
	selection := ledger.Selection{ProjectID: v.Project.ID, Since: f.Since}
	selection.Beads, err = usageScope(ctx, v, f.BeadID)
	if err != nil {
		return u, err
	}
	u.Sum, err = selection.Total(ctx, v.Tx)
	if err != nil {
		return u, err
	}
	u.Budgets, err = ledger.Budgets(ctx, v.Tx, &v.Project.Project, f.BeadID, v.Now)
	if err != nil || f.By == "" {
		return u, err
	}
	u.Groups, err = selection.Groups(ctx, v.Tx, f.By)
	if err != nil || f.By != ledger.ByBead && f.By != ledger.ByEpic {
		return u, err
	}
	beads, err := v.Tx.BeadGetMany(ctx, v.Project.ID, lists.Map(u.Groups, func(s *ledger.Sum) string { return s.Key }))
	u.Titles = map[string]string{}
	for _, b := range beads {
		u.Titles[b.ID] = b.Title
	}
	return u, err
}

func usageScope(ctx context.Context, v *graph.View, id string) ([]string, error) {
	if id == "" {
		return nil, nil
	}
	t, err := v.Get(ctx, id)
	if err != nil || t.Type != bead.Epic {
		return []string{id}, err
	}
	return v.Family(ctx, id)
}

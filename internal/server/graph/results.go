package graph

import (
	"context"
	"math"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// maxResultPageBytes ends a page of results early. One output may have 1 MiB.
const maxResultPageBytes = 8 << 20

// Result is a bead with the parameters that its output came from, and what has changed since.
type Result struct {
	*bead.Tracked
	Stale []string
}

type resultPosition struct {
	CreatedUs int64
	ID        string
}

// Results lists a bead and its descendants, oldest first. If the ref has no id, it lists every bead that has parameters or an output.
func (g *Graph) Results(ctx context.Context, ref Ref, paging db.Paging) (db.Page[Result], error) {
	return ReadValue(ctx, g, ref.Project, func(v *View) (page db.Page[Result], err error) {
		ids, err := listResults(ctx, v, ref.ID, paging)
		if err != nil {
			return page, err
		}
		rows, err := v.Tx.BeadGetMany(ctx, v.Project.ID, ids.Items)
		if err != nil {
			return page, err
		}
		history, err := readHistory(ctx, v, ids.Items)
		if err != nil {
			return page, err
		}
		beads := slices.SortedFunc(slices.Values(lists.Map(rows, Track)), bead.ByCreation)
		if err := v.loadEdges(ctx, beads); err != nil {
			return page, err
		}
		page.Next = ids.Next
		for _, t := range beads {
			if t.LeftMatrix() && t.ID != ref.ID { // It is never stale, so beside the others it would pass for current.
				continue
			}
			t.Params = t.ResultParams()
			page.Items = append(page.Items, Result{t, history.Changes(t.ID)})
		}
		return page, nil
	})
}

func listResults(ctx context.Context, v *View, root string, paging db.Paging) (ids db.Page[string], err error) {
	after := resultPosition{CreatedUs: math.MinInt64}
	if err := paging.Position(&after); err != nil {
		return ids, err
	}
	family, err := v.Family(ctx, root)
	if err != nil {
		return ids, err
	}
	rows, err := v.Tx.SweepListRows(ctx, db.SweepListRowsParams{
		ProjectID: v.Project.ID, Scope: family, AfterCreatedUs: after.CreatedUs, AfterID: after.ID, PageSize: paging.Fetch(),
	})
	bytes := 0
	for i, row := range rows {
		bytes += row.Bytes
		if bytes >= maxResultPageBytes {
			paging.Limit = min(paging.Limit, i+1)
			break
		}
	}
	cut := db.PageOf(paging, rows, func(r *db.SweepListRowsRow) resultPosition { return resultPosition{r.CreatedUs, r.ID} })
	return db.Page[string]{Items: lists.Map(cut.Items, func(r *db.SweepListRowsRow) string { return r.ID }), Next: cut.Next}, err
}

package changes

import (
	"context"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// This file has what a coder's task says of a bead's changes.

// Resumes reports whether the bead's next checkout has earlier work in it.
func Resumes(ctx context.Context, v *graph.View, t *bead.Tracked) (bool, error) {
	rows, err := v.Tx.ChangeListOfBead(ctx, t.ID, v.Project.ID)
	return landing.ToResume(lists.Map(rows, changeOf), t.Landing.Floor, t.Landing.Merges) != nil, err
}

// UnderReview reads the change that the bead has on its way, if any: what its worker said of it, and its diff.
func UnderReview(ctx context.Context, v *graph.View, t *bead.Tracked) (summary, diff string, _ error) {
	if t.Landing.Change == 0 {
		return "", "", nil
	}
	row, err := v.Tx.ChangeGet(ctx, t.Landing.Change)
	if err != nil {
		return "", "", err
	}
	text, err := v.Tx.ChangeGetDiff(ctx, row.ID)
	return row.Progress.Reason, string(text), err
}

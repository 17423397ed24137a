package ledger

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// maxGroups bounds the sums of one grouping.
const maxGroups = 1000

// Grouping says what sums are kept apart.
type Grouping string

// The groupings.
const (
	ByBead   Grouping = "bead"
	ByEpic   Grouping = "epic"
	ByWorker Grouping = "worker"
	ByDay    Grouping = "day"
)

// Sum is the usage of some attempts. Its Cost leaves out the Unpriced ones.
type Sum = db.UsageSumRow

// Selection is some of a project's attempts.
type Selection struct {
	ProjectID int64
	Beads     []string  // nil for all
	Since     time.Time // zero for all
}

// Total sums all the attempts.
func (s Selection) Total(ctx context.Context, tx *db.Tx) (Sum, error) {
	sums, err := s.Groups(ctx, tx, "")
	if len(sums) == 0 {
		return Sum{}, err
	}
	return *sums[0], err
}

// Groups gives the sums of the costliest groups, or of the latest days.
func (s Selection) Groups(ctx context.Context, tx *db.Tx, by Grouping) ([]*Sum, error) {
	if by != ByEpic {
		return tx.UsageSum(ctx, db.UsageSumParams{ProjectID: s.ProjectID, Scope: s.Beads, Since: s.Since, Grouping: string(by), PageSize: maxGroups})
	}
	rows, err := tx.UsageSumByEpic(ctx, db.UsageSumByEpicParams{ProjectID: s.ProjectID, Scope: s.Beads, Since: s.Since, PageSize: maxGroups})
	return lists.Map(rows, func(row *db.UsageSumByEpicRow) *Sum { return (*Sum)(row) }), err
}

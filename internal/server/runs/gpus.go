package runs

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

// LastGPUAt is when the run last got a slot of any kind. A run has only so many peers, so that cannot put it last for ever.
func (t *Turn) LastGPUAt() time.Time { return t.stored.LastSlotAt }

// ClaimGPUs keeps devices for the first of the run's joins that waits for any.
func (t *Turn) ClaimGPUs(pool *placement.Pool) { t.run.ClaimGPUs(pool, t.now) }

// Waiting returns the runs that wait for a slot, for their claims on GPUs alone. It needs no lock.
func Waiting(ctx context.Context, tx *db.Tx, now time.Time) (turns []*Turn, _ error) {
	rows, err := tx.RunListLive(ctx)
	for _, row := range rows {
		if t := newTurn(tx, row, now, nil); t.WantsSlot() {
			turns = append(turns, t)
		}
	}
	return turns, err
}

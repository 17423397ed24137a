// Package ledger owns the record of what each attempt used, and its sums. It outlives peers, and knows nothing of beads but their ids.
package ledger

import (
	"context"
	"encoding/json"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/usage"
)

// unknown stands for a cost in a list that can hold no NULL.
const unknown = -1

// Entry is an attempt that ran.
type Entry struct {
	Peer           peer.ID
	BeadID, Worker string
	Kind           attempt.Kind
	EndedAt        time.Time
	Succeeded      bool
	// SpecID says what ran, so that a later change of it is known after the peer is pruned.
	SpecID string
	// Usage is nil unless it is a coder's, or reported some.
	Usage *usage.Reported
}

// Record stores the entries, with the costs that the project's prices give them now. Its row must be locked. Repeating it changes nothing.
// Costs are stored as whole billionths of a dollar, so that sums are exact: $0.10 and $0.70 reach a budget of $0.80.
func Record(ctx context.Context, tx *db.Tx, project *db.Project, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	c := db.UsageInsertParams{ProjectID: project.ID}
	for _, e := range entries {
		var used usage.Reported
		if e.Usage != nil {
			used = *e.Usage
		}
		var tokens []byte
		if len(used.Models) > 0 {
			tokens, _ = json.Marshal(used.Models) // Strings and integers always encode.
		}
		cost := float64(unknown)
		if known := project.Settings.Cost(e.Worker, used); known != nil {
			cost = *known
		}
		c.BeadIDS, c.PeerIDS = append(c.BeadIDS, e.BeadID), append(c.PeerIDS, int64(e.Peer))
		c.Kinds, c.Workers = append(c.Kinds, string(e.Kind)), append(c.Workers, e.Worker)
		c.EndedAts, c.Succeeded = append(c.EndedAts, e.EndedAt), append(c.Succeeded, e.Succeeded)
		c.Metered, c.Costs, c.Tokens = append(c.Metered, e.Usage != nil), append(c.Costs, cost), append(c.Tokens, tokens)
		c.SpecIDS = append(c.SpecIDS, e.SpecID)
		input, output := used.Sum()
		c.InputTokens, c.OutputTokens = append(c.InputTokens, input), append(c.OutputTokens, output)
	}
	return tx.UsageInsert(ctx, c)
}

// Reprice gives a cost to the attempts that lacked only a price, and have one now. A cost that is known never changes. The project's row must be locked.
func Reprice(ctx context.Context, tx *db.Tx, project *db.Project) error {
	if len(project.Settings.Prices) == 0 {
		return nil
	}
	rows, err := tx.UsageListWithoutPrice(ctx, project.ID)
	if err != nil {
		return err
	}
	c := db.UsageSetCostsParams{ProjectID: project.ID}
	for _, row := range rows {
		if cost := project.Settings.Cost(row.Worker, usage.Reported{Models: row.Tokens}); cost != nil {
			c.BeadIDS, c.PeerIDS, c.Costs = append(c.BeadIDS, row.BeadID), append(c.PeerIDS, int64(row.PeerID)), append(c.Costs, *cost)
		}
	}
	return tx.UsageSetCosts(ctx, c)
}

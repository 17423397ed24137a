package fleet

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/auth"
)

// ReadSpecs gives, by spec, the workers as they were when their peers were reserved. It reorders ids.
func ReadSpecs(ctx context.Context, tx *db.Tx, ids []string) (map[string]*peer.Worker, error) {
	slices.Sort(ids)
	specs, err := tx.SpecGet(ctx, slices.Compact(ids))
	if err != nil {
		return nil, err
	}
	workers := map[string]*peer.Worker{}
	for _, spec := range specs {
		workers[spec.ID] = &peer.Worker{}
		if err := json.Unmarshal(spec.Worker, workers[spec.ID]); err != nil {
			return nil, err
		}
	}
	return workers, nil
}

// visibleSpec reads one spec, without the values that only an admin may see.
func visibleSpec(ctx context.Context, tx *db.Tx, id string) (*peer.Worker, error) {
	workers, err := ReadSpecs(ctx, tx, []string{id})
	if w := workers[id]; w != nil && auth.From(ctx).Role != auth.Admin {
		return new(w.Redacted()), nil
	}
	return workers[id], err
}

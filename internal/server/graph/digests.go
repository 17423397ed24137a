package graph

import (
	"context"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/sweep"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// This file reads the digests of beads' results. A start records those of its inputs, and staleness compares them later.

// readResults adds the results of those of the beads that are not there yet, and of the children of those that are matrices. It lists all that it read.
func readResults(ctx context.Context, tx *db.Tx, projectID int64, results *sweep.Results, ids []string) (read []string, _ error) {
	ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), results.Has)
	var matrices []string
	for chunk := range slices.Chunk(ids, chunkSize) {
		rows, err := tx.SweepGetResults(ctx, projectID, chunk)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			ran := bead.Ran{Params: param.Set(row.RanParams), Files: files.SetID(row.RanFiles), Reopened: row.Reopened}
			results.Add(row.ID, sweep.Result{Status: row.Status, IsMatrix: row.IsMatrix, OutputSum: row.OutputSum, Ran: ran})
			if row.IsMatrix && results.Has(row.ID) {
				matrices = append(matrices, row.ID)
			}
		}
	}
	if len(matrices) == 0 {
		return ids, nil
	}
	edges, err := tx.EdgeListIncoming(ctx, projectID, matrices, []string{string(bead.ParentChild)})
	if err != nil {
		return nil, err
	}
	for _, e := range edges {
		results.AddChild(e.TargetID, e.BeadID)
	}
	children, err := readResults(ctx, tx, projectID, results, lists.Map(edges, func(e *db.EdgeListIncomingRow) string { return e.BeadID }))
	return append(ids, children...), err
}

// readGiven returns, by bead, the inputs of the work that is about to start. It lacks the beads that have none.
func readGiven(ctx context.Context, tx *db.Tx, projectID int64, starts []Start) (map[string]bead.Inputs, error) {
	var ids, targets []string
	for _, s := range starts {
		if s.Kind.Rules().IsWork {
			ids = append(ids, s.BeadID)
		}
	}
	edges, err := tx.EdgeListAwaited(ctx, projectID, ids)
	if err != nil {
		return nil, err
	}
	awaited := map[string][]string{}
	for _, e := range edges {
		awaited[e.BeadID], targets = append(awaited[e.BeadID], e.TargetID), append(targets, e.TargetID)
	}
	var results sweep.Results
	if _, err := readResults(ctx, tx, projectID, &results, targets); err != nil {
		return nil, err
	}
	given := make(map[string]bead.Inputs, len(awaited))
	for id, targets := range awaited {
		given[id] = results.Inputs(targets)
	}
	return given, nil
}

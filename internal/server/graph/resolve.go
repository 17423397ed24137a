package graph

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/search"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// maxCandidates is how many beads an UnresolvedError names.
const maxCandidates = 10

// UnresolvedError says that a typed id means no one bead, and names the beads that may have been meant.
type UnresolvedError struct {
	Problem    *problem.Error
	Candidates []Candidate // the first few
	Total      int
}

// Candidate is a bead that a typed id may have meant.
type Candidate struct{ ID, Title string }

func (e *UnresolvedError) Error() string { return e.Problem.Error() }
func (e *UnresolvedError) Unwrap() error { return e.Problem }

// Resolve returns the bead that a typed id means: the one with that id, or else with that id after the
// project's prefix, or else, if partial is set, the only one whose id contains it.
// The id of a deleted bead stands for no other.
func (g *Graph) Resolve(ctx context.Context, project, text string, partial bool) (Bead, error) {
	return ReadValue(ctx, g, project, func(v *View) (Bead, error) {
		id, err := resolveID(ctx, v, search.TypedID{Text: text, Prefix: v.Project.Prefix()}, partial)
		if err != nil {
			return Bead{}, err
		}
		return v.presentOne(ctx, id)
	})
}

func resolveID(ctx context.Context, v *View, typed search.TypedID, partial bool) (string, error) {
	rows, err := v.Tx.BeadGetStatuses(ctx, v.Project.ID, []string{typed.Text, typed.Prefixed()})
	if err != nil {
		return "", err
	}
	byID := lists.Index(rows, func(r *db.BeadGetStatusesRow) string { return r.ID })
	if exact := byID[typed.Text]; exact != nil {
		if exact.Status == bead.Tombstone {
			return "", deletedError(exact.ID)
		}
		return exact.ID, nil
	}
	prefixed := byID[typed.Prefixed()]
	if prefixed != nil && prefixed.Status != bead.Tombstone {
		return prefixed.ID, nil
	}
	if partial && prefixed == nil {
		ids, err := v.Tx.SearchIDs(ctx, v.Project.ID, []string{typed.Text})
		if err != nil {
			return "", err
		}
		matches := typed.PartialMatches(ids)
		if len(matches) == 1 {
			return matches[0], nil
		}
		if len(matches) > 1 {
			ambiguous := problem.New(problem.Conflict, "ambiguous_id", "%q is ambiguous: it is part of %d ids", typed.Text, len(matches))
			return "", unresolvedError(ctx, v, ambiguous, matches)
		}
	}
	ids, err := v.Tx.SearchIDs(ctx, v.Project.ID, typed.Fragments())
	if err != nil {
		return "", err
	}
	return "", unresolvedError(ctx, v, problem.Missing("bead", typed.Text), typed.Suggestions(ids))
}

func unresolvedError(ctx context.Context, v *View, cause *problem.Error, candidates []string) error {
	first := candidates[:min(len(candidates), maxCandidates)]
	rows, err := v.Tx.CardGetMany(ctx, v.Project.ID, first)
	if err != nil {
		return err
	}
	byID := lists.Index(rows, func(r *db.CardGetManyRow) string { return r.ID })
	unresolved := &UnresolvedError{Problem: cause, Total: len(candidates)}
	for _, id := range first {
		if row := byID[id]; row != nil {
			unresolved.Candidates = append(unresolved.Candidates, Candidate{ID: id, Title: row.Title})
		}
	}
	return unresolved
}

package graph

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

// Replacement is an imported bead that is to be stored whole, with its edges, its comments and its line.
type Replacement struct {
	Before *bead.Tracked // This is nil for a new bead, and has another id for a renamed one.
	After  *bead.Tracked
	Line   []byte
	// StandingKnown says that After's standing is exact, provided that the project had no beads before the import.
	StandingKnown bool
}

// ReplaceBeads stores imported beads at once, in place of any with their ids, and writes the events noted so far.
// The next Flush brings readiness and epics up to date. wasEmpty says that the project had no beads before the import.
//
// It bypasses the edit's tracking of changes, and so stamps nothing and checks no edge: a file's beads keep their own
// times and their irregular edges, and there may be too many to hold in memory twice.
func ReplaceBeads(ctx context.Context, e *Edit, replacements []Replacement, wasEmpty bool) error {
	if len(replacements) == 0 {
		return nil
	}
	e.Project.MarkChanged()
	project := e.Project.ID
	var replaced []string
	var comments []db.CommentInsertParams
	beads := make([]*bead.Tracked, len(replacements))
	lines := make([]db.BeadLineInsertParams, len(replacements))
	for i, r := range replacements {
		t := e.route(r.After)
		e.dirty.addReplacement(r, wasEmpty)
		if r.Before != nil {
			replaced = append(replaced, t.ID)
		}
		for n, c := range t.Comments {
			comments = append(comments, commentRow(project, t.ID, n+1, c))
		}
		beads[i] = t
		lines[i] = db.BeadLineInsertParams{ProjectID: project, BeadID: t.ID, Line: r.Line}
	}
	if err := e.Tx.BeadDelete(ctx, project, replaced); err != nil {
		return err
	}
	if err := insertBeads(ctx, e, beads); err != nil {
		return err
	}
	if err := e.queue.Write(ctx, &e.Project.Settings.Dispatch); err != nil {
		return err
	}
	if _, err := e.Tx.CommentInsert(ctx, comments); err != nil {
		return err
	}
	if _, err := e.Tx.BeadLineInsert(ctx, lines); err != nil {
		return err
	}
	return e.Project.Log.Write(ctx, e.Tx, e.Project.Name, e.Now)
}

// addReplacement marks the beads whose readiness must be recomputed because of an imported bead.
func (d *dirty) addReplacement(r Replacement, wasEmpty bool) {
	d.imported = true
	before, t := r.Before, r.After
	if before != nil && before.ID != t.ID {
		before = nil
	}
	d.add(before, t, bead.Compare(before, t))
	if wasEmpty && !t.WasRejected() { // Every bead with an edge to it is in the file too, and is marked unless statuses tell its standing.
		delete(d.targets, t.ID)
		if r.StandingKnown {
			delete(d.beads, t.ID)
		}
	}
	if r.Before != nil { // The row is written anew with a guessed standing, so its children cannot go by what changed.
		d.targets[t.ID], d.beads[t.ID] = true, true
	}
}

package graph

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/beadsfile"
	"github.com/heddle-run/heddle/internal/dispatch"
)

// oldProject is what is remembered of a project that is being started over.
type oldProject struct {
	folder   *dispatch.Folder
	contents []content
}

// content is a bead, a person's comment or a memory: something that running the project again would not bring back.
type content struct {
	key  string
	note dispatch.Note
}

// startOver deletes the project for a fresh plan. It returns nil if there is none.
func startOver(ctx context.Context, tx *db.Tx, name string, plan *Plan) (*oldProject, error) {
	p, err := tx.ProjectLock(ctx, name)
	if errors.Is(err, db.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	v := &View{Tx: tx, Project: p}
	if v.Now, err = tx.Now(ctx); err != nil {
		return nil, err
	}
	if err := v.admit(plan); err != nil {
		return nil, err
	}
	if err := v.refuseDuringOthersRun(plan, "delete it"); err != nil {
		return nil, err
	}
	old := &oldProject{folder: p.Folder}
	if old.contents, err = v.contents(ctx); err != nil {
		return nil, err
	}
	if !plan.DryRun { // A dry run must be able to say what would be lost before any peer is stopped for it.
		if err := checkIdle(ctx, tx, p); err != nil {
			return nil, err
		}
		return old, deleteProject(ctx, tx, p)
	}
	return old, deleteGraph(ctx, tx, p)
}

// replace gives the new project the old one's folder, and lists what the old one had and it lacks.
func (e *Edit) replace(ctx context.Context, old *oldProject, result *Applied) error {
	if old.folder != nil {
		e.Project.Folder = old.folder
	}
	contents, err := e.contents(ctx)
	kept := db.Set(db.Map(contents, func(c content) string { return c.key }))
	for _, c := range old.contents {
		if kept[c.key] {
			continue
		}
		if result.LostCount++; len(result.Lost) < maxNotes {
			result.Lost = append(result.Lost, c.note)
		}
	}
	return err
}

func (v *View) contents(ctx context.Context) (contents []content, err error) {
	beads, err := v.Tx.BeadListTitles(ctx, v.Project.ID)
	if err != nil {
		return nil, err
	}
	titles := make(map[string]string, len(beads))
	for _, b := range beads {
		titles[b.ID] = b.Title
		contents = append(contents, content{"bead " + b.ID, dispatch.Note{ID: b.ID, Title: b.Title, Reason: "the bead"}})
	}
	comments, err := v.Tx.CommentListByPeople(ctx, v.Project.ID)
	if err != nil {
		return nil, err
	}
	for _, c := range comments {
		note := dispatch.Note{ID: c.BeadID, Title: titles[c.BeadID], Reason: "a comment by " + c.Author}
		contents = append(contents, content{fmt.Sprintf("comment %q %q %q", c.BeadID, c.Author, c.Text), note})
	}
	memories, err := v.Tx.OtherLineList(ctx, db.OtherLineListParams{ProjectID: v.Project.ID, Prefix: beadsfile.MemoryPrefix, PageSize: math.MaxInt32})
	for _, row := range memories {
		m, _ := beadsfile.Record{Source: row.Line}.Memory()
		contents = append(contents, content{fmt.Sprintf("memory %q %q", m.Key, m.Value), dispatch.Note{ID: row.Key, Title: m.Key, Reason: "the memory"}})
	}
	return contents, err
}

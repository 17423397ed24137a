package graph

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// AddComment comments on a bead in the caller's name.
func (g *Graph) AddComment(ctx context.Context, ref Ref, text string, key db.Key) (bead.Comment, error) {
	return editOnce(ctx, g, ref.Project, key, func(e *Edit) (bead.Comment, error) {
		t, err := takeFenced(ctx, e, auth.From(ctx), ref.ID)
		if err != nil {
			return bead.Comment{}, err
		}
		return e.commentWithinLimits(ctx, t, text)
	})
}

// commentWithinLimits is Comment for a request, which must not take the bead past its limits.
func (e *Edit) commentWithinLimits(ctx context.Context, t *bead.Tracked, text string) (bead.Comment, error) {
	has, err := e.Tx.CommentTotals(ctx, t.ID, e.Project.ID)
	if err := cmp.Or(err, bead.CheckComments(t.ID, has.Comments+1, has.Bytes+len(text))); err != nil {
		return bead.Comment{}, err
	}
	return e.Comment(ctx, t, text)
}

// Comment adds a comment to a bead that was taken.
func (e *Edit) Comment(ctx context.Context, t *bead.Tracked, text string) (bead.Comment, error) {
	c := bead.Comment{ID: strings.ToLower(rand.Text()[:12]), Author: e.actor, Text: text, CreatedAt: e.Now}
	last, err := e.Tx.CommentLastPosition(ctx, t.ID, e.Project.ID)
	if err != nil {
		return c, err
	}
	e.taken[t.ID].uncomparedChange = true
	e.Project.Log.Add(events.Event{Kind: "bead.commented", Actor: e.actor, BeadID: t.ID, Detail: text})
	_, err = e.Tx.CommentInsert(ctx, []db.CommentInsertParams{commentRow(e.Project.ID, t.ID, last+1, c)})
	return c, err
}

// Comments lists a bead's comments, oldest first.
func (g *Graph) Comments(ctx context.Context, ref Ref, paging db.Paging) (db.Page[bead.Comment], error) {
	return ReadValue(ctx, g, ref.Project, func(v *View) (page db.Page[bead.Comment], err error) {
		var after int32
		if err := paging.Position(&after); err != nil {
			return page, err
		}
		if _, err := v.GetUndeleted(ctx, ref.ID); err != nil {
			return page, err
		}
		rows, err := v.Tx.CommentList(ctx, db.CommentListParams{ProjectID: v.Project.ID, BeadID: ref.ID, After: int(after), PageSize: paging.Fetch()})
		cut := db.PageOf(paging, rows, func(c *db.Comment) int { return c.Position })
		return db.Page[bead.Comment]{Items: lists.Map(cut.Items, commentOf), Next: cut.Next}, err
	})
}

// LoadComments gives the beads their comments.
func (v *View) LoadComments(ctx context.Context, beads []*bead.Tracked) error {
	rows, err := v.Tx.CommentGetMany(ctx, v.Project.ID, bead.IDs(beads))
	byBead := map[string][]bead.Comment{}
	for _, r := range rows {
		byBead[r.BeadID] = append(byBead[r.BeadID], commentOf(r))
	}
	for _, t := range beads {
		t.Comments = byBead[t.ID]
	}
	return err
}

package settle

import (
	"context"
	"fmt"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// isolate gets a peer's result, which failed to be applied, out of the way of the project's others. Its bead is held as failed,
// which puts it in the inbox. If even that fails, the result is postponed. With no peer, the failure is the whole project's.
func (s *Settler) isolate(projectID int64, id peer.ID, cause error) error {
	s.logger.Warn("a result could not be settled, and is left out", "project", projectID, "peer", id, "error", cause)
	if id != 0 {
		err := s.edit(projectID, singleTimeout, func(ctx context.Context, e *graph.Edit) error { return failBead(ctx, e, id, cause) })
		if err == nil || db.IsTransient(err) {
			return err
		}
	}
	return s.db.Write(s.ctx, db.Short, func(tx *db.Tx) error {
		if id == 0 {
			if postponed, err := tx.ProjectPostponeExpiry(s.ctx, retryAfter.Seconds(), projectID); err != nil || postponed > 0 {
				return err
			}
		}
		if err := tx.ProjectBumpRevision(s.ctx, projectID); err != nil { // A postponed attempt no longer counts towards the width.
			return err
		}
		return tx.PeerUpdatePostpone(s.ctx, db.PeerUpdatePostponeParams{
			ProjectID: projectID, Peer: int64(id), Error: problem.Clean(cause.Error(), peer.MaxErrorBytes), Seconds: retryAfter.Seconds(),
		})
	})
}

func failBead(ctx context.Context, e *graph.Edit, id peer.ID, cause error) error {
	rows, err := listUpdates(ctx, e.Tx, e.Project.ID, id, 1, e.Now)
	if err != nil || len(rows) == 0 || rows[0].ID != id { // Another replica has dealt with it.
		return err
	}
	a := &ended{PeerUpdateListRow: rows[0], ending: endingOf(rows[0])}
	if err := e.Attempts().Take(ctx, []string{a.BeadID}); err != nil {
		return err
	}
	if t := e.Attempts().Ended(a.BeadID, id); t != nil {
		a.ending.Refuse("the controller could not apply its result: " + cause.Error())
		a.ending.Final = true
		if t.Landing.Change != 0 { // No verdict can be taken on its change, so the bead fails as if its work had. The queue then withdraws that change.
			a.Kind, t.Landing.Underway = attempt.Work, bead.Underway{}
		}
		if _, err := a.end(ctx, e, t); err != nil {
			return err
		}
	}
	return consume(ctx, e, rows)
}

// Postponed is a result that can be neither applied nor made a failure of its bead.
type Postponed = db.PeerUpdateListPostponedRow

// Describe says what the postponed result's bead waits for.
func Describe(p *Postponed) string {
	return fmt.Sprintf("the attempt at %s has ended, and the controller cannot apply its result: %s. It tries again every minute", p.BeadID, p.Error)
}

// Inbox lists a project's postponed results. A nil scope is the whole project.
func Inbox(ctx context.Context, v *graph.View, scope []string) ([]inbox.Item, error) {
	rows, err := v.Tx.PeerUpdateListPostponed(ctx, v.Project.ID)
	return lists.Map(rows, func(p *Postponed) inbox.Item {
		return inbox.Item{
			ID: inbox.ID("bead", v.Project.Name, p.BeadID, "unsettled"), Kind: inbox.Stuck, Title: "The result of " + p.BeadID + " cannot be applied",
			Detail: Describe(p), Since: p.ExitedAt, Project: v.Project.Name, BeadID: p.BeadID, HoldsWork: graph.InScope(scope, p.BeadID),
			Commands: []string{inbox.Command("peers", "show", p.PeerID.String()), v.Command("cancel", p.BeadID)},
		}
	}), err
}

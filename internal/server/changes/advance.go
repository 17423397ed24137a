package changes

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Endings are what the ends of attempts bring to a merge queue.
type Endings struct {
	Submissions []Submission
	Verdicts    []Verdict
	// RemoteErrors has git's words, by agent, where no checkout could be made.
	RemoteErrors map[string]string
}

// Submission is a change whose attempt has succeeded.
type Submission struct {
	Change int64
	Peer   peer.ID
	Reason string
}

// Verdict is the end of a peer that judged a change.
type Verdict struct {
	Change int64
	landing.Verdict
}

// Advance is the graph.Hooks.Land: it brings the merge queue up to date with whatever the edit has done.
func (l *Lander) Advance(ctx context.Context, e *graph.Edit) error {
	return l.Settle(ctx, e, Endings{})
}

// Settle is Advance for an edit that has applied the ends of attempts.
func (l *Lander) Settle(ctx context.Context, e *graph.Edit, ended Endings) error {
	if e.Project.Settings.Repository == nil {
		return forgetBranch(ctx, e)
	}
	submitted := lists.Map(ended.Submissions, func(s Submission) int64 { return s.Change })
	return l.edit(ctx, e, submitted, func(q *landing.Queue) error {
		for _, s := range ended.Submissions {
			q.Change(s.Change).Submit(s.Reason)
			if err := e.Tx.ChangeKeepResult(ctx, s.Peer, s.Change); err != nil {
				return err
			}
		}
		for agentID, cause := range ended.RemoteErrors {
			q.NoteUnreachable(agentID, cause)
		}
		for _, v := range ended.Verdicts {
			if c := q.Change(v.Change); c != nil && c.State.Active() {
				q.Judge(c, v.Verdict)
			}
		}
		return nil
	})
}

// edit loads the queue with the given changes, lets fn apply what has happened, advances the queue and stores it. The project must have a repository.
func (l *Lander) edit(ctx context.Context, e *graph.Edit, also []int64, fn func(q *landing.Queue) error) error {
	if err := e.Flush(ctx); err != nil {
		return err
	}
	q, stored, err := l.load(ctx, e, also)
	if err != nil {
		return err
	}
	q.AdoptSettings()
	if err := fn(q); err != nil {
		return err
	}
	if err := readBeads(ctx, e, q); err != nil {
		return err
	}
	if err := protect(ctx, e, q); err != nil {
		return err
	}
	q.Advance()
	if err := updateBeads(ctx, e, q, stored); err != nil {
		return err
	}
	return l.store(ctx, e, q, stored)
}

// protect checks the files of each change that is new, and of all once the settings protect something else.
func protect(ctx context.Context, e *graph.Edit, q *landing.Queue) error {
	protection := q.Policy.Protection
	id := protection.ID()
	for _, c := range q.Changes {
		if !c.State.Active() || c.ProtectedBy == id {
			continue
		}
		files, err := e.Tx.ChangeGetFiles(ctx, c.ID)
		if err != nil {
			return err
		}
		c.Reprotect(protection, files)
	}
	return nil
}

// forgetBranch is for a project with no repository. It refuses the edit that would take one away from under its changes.
func forgetBranch(ctx context.Context, e *graph.Edit) error {
	if e.Project.Branch == nil {
		return nil
	}
	active, err := activeRows(ctx, e.View)
	if err != nil {
		return err
	}
	if len(active) > 0 {
		return problem.Invalidf("it cannot be removed while the changes of %s are on their way: let them land, or cancel those beads",
			problem.Few(lists.Map(active, func(c *db.Change) string { return c.BeadID }))).At("repository")
	}
	e.Project.Branch = nil
	return e.Tx.GitTaskDeleteOfProject(ctx, e.Project.ID)
}

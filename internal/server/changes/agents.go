package changes

import (
	"context"
	"errors"
	"strconv"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file answers agentd.

// Checkout is what a peer's checkout is made of.
type Checkout struct {
	Remote  landing.Remote
	At      *landing.Commit
	Resume  *landing.Work
	SaveRef string
}

// Checkout describes the calling worker's checkout.
func (c *Changes) Checkout(ctx context.Context) (Checkout, error) {
	caller := auth.From(ctx)
	if caller.Role != auth.Worker {
		return Checkout{}, problem.New(problem.Conflict, "not_a_worker", "only the token of a bead's peer has a checkout")
	}
	return graph.ReadValue(ctx, c.graph, caller.Project, func(v *graph.View) (Checkout, error) {
		if err := checkRepository(v); err != nil {
			return Checkout{}, err
		}
		checkout := Checkout{Remote: v.Project.Branch.Remote()}
		t, err := v.Get(ctx, caller.BeadID)
		if err != nil {
			return checkout, err
		}
		if t.Peer != caller.Peer {
			return checkout, problem.New(problem.Conflict, "superseded", "this attempt at %s is over; the bead is now %s", t.ID, t.Status)
		}
		rows, err := v.Tx.ChangeListOfBead(ctx, t.ID, v.Project.ID)
		changes := lists.Map(rows, changeOf)
		switch rules := caller.Kind.Rules(); {
		case rules.IsWork:
			checkout.Resume, checkout.SaveRef = landing.ToResume(changes, t.Landing.Floor, t.Landing.Merges), landing.WorkRef(landing.NameOf(caller.Peer, caller.Nonce))
		case rules.Judges:
			for _, change := range changes {
				if change.ID == t.Landing.Change {
					checkout.At = new(change.Checkout())
				}
			}
		}
		return checkout, err
	})
}

// SavedWork is the commit that an agent has made of a worker's checkout.
type SavedWork struct {
	AgentID, PeerID, Nonce, URL string
	Work                        landing.Work
	Files                       []string
	Diff                        []byte
	Pushed                      bool
}

// SaveWork records a change, whatever has become of its attempt meanwhile. It takes no lock: the queue first reads it when the peer's end is settled.
func (c *Changes) SaveWork(ctx context.Context, w SavedWork) error {
	if err := auth.From(ctx).CheckAgent(w.AgentID); err != nil {
		return err
	}
	return c.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		row, err := tx.PeerGet(ctx, peer.ParseID(w.PeerID))
		if err != nil && !errors.Is(err, db.ErrNoRows) {
			return err
		}
		p := &row.Peer
		if err != nil || p.AgentID != w.AgentID || w.Nonce != "" && w.Nonce != p.Nonce || !p.Checkout || !p.Kind.Rules().IsWork {
			return problem.New(problem.NotFound, "peer_not_found", "agent %s has no peer %.100q that works in a checkout", w.AgentID, w.PeerID)
		}
		change := landing.Change{Name: landing.NameOf(p.ID, p.Nonce), Location: landing.OnHost, State: landing.Saved}
		if w.Work.Commit == "" || w.Work.Base == "" || w.Work.Ref != landing.WorkRef(change.Name) {
			return problem.Invalidf("it needs a commit, a base, and the ref that the checkout named").At("work")
		}
		if w.Pushed {
			change.Location = landing.OnRemote
		}
		_, err = tx.ChangeInsert(ctx, db.ChangeInsertParams{
			ProjectID: p.ProjectID, BeadID: p.BeadID, PeerID: p.ID, Attempt: p.Attempt, AgentID: p.AgentID, Footprint: p.Footprint,
			URL: w.URL, Name: change.Name, Work: w.Work, Location: change.Location, State: change.State, Open: change.Open(),
			Files: db.NotNull(w.Files), Diff: db.NotNull(w.Diff),
		})
		return err
	})
}

// StartTask says what an agent's git task is to do.
func (c *Changes) StartTask(ctx context.Context, agentID, id string) (in landing.Instructions, err error) {
	err = c.editTask(ctx, agentID, id, func(q *landing.Queue, t *landing.Task) error {
		in = q.Start(t)
		return nil
	})
	return in, err
}

// FinishTask applies what an agent's git task has found and done.
func (c *Changes) FinishTask(ctx context.Context, agentID, id string, report landing.Report) error {
	return c.editTask(ctx, agentID, id, func(q *landing.Queue, t *landing.Task) error {
		if !t.Started {
			return problem.Invalidf("task %s was never started", id)
		}
		q.Finish(t, report)
		return nil
	})
}

func (c *Changes) editTask(ctx context.Context, agentID, id string, fn func(*landing.Queue, *landing.Task) error) error {
	if err := auth.From(ctx).CheckAgent(agentID); err != nil {
		return err
	}
	var project string
	err := c.db.ReadNoTx(ctx, func(q *db.Queries) (err error) {
		project, err = q.GitTaskGetProject(ctx, parseID(id), agentID)
		return err
	})
	if err == nil {
		err = c.editQueue(ctx, project, func(_ *graph.Edit, q *landing.Queue) error {
			if t := q.Task(agentID, parseID(id)); t != nil {
				return fn(q, t)
			}
			return db.ErrNoRows
		})
	}
	if code := problem.Code(err); errors.Is(err, db.ErrNoRows) || code == "project_not_found" || code == "no_repository" {
		return problem.Missing("task", id)
	}
	return err
}

// editQueue runs fn as one change to a project's merge queue.
func (c *Changes) editQueue(ctx context.Context, project string, fn func(*graph.Edit, *landing.Queue) error) error {
	return c.graph.Edit(ctx, project, func(e *graph.Edit) error {
		if err := checkRepository(e.View); err != nil {
			return err
		}
		return c.lander.edit(ctx, e, nil, func(q *landing.Queue) error { return fn(e, q) })
	})
}

// Judged reads the change that the calling worker judges, and for a reviewer its diff. It returns nil for a worker that judges none.
func (c *Changes) Judged(ctx context.Context, id int64) (_ *Change, diff []byte, err error) {
	caller := auth.From(ctx)
	if id == 0 || !caller.Kind.Rules().Judges {
		return nil, nil, nil
	}
	change, err := c.Get(ctx, caller.Project, strconv.FormatInt(id, 10))
	if err == nil && caller.Kind == attempt.Review {
		diff, err = c.Diff(ctx, caller.Project, strconv.FormatInt(id, 10))
	}
	if err != nil {
		return nil, nil, err
	}
	return &change, diff, nil
}

package fleet

import (
	"context"
	"errors"
	"strconv"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Peer is a peer's row, with the name of its project.
type Peer struct {
	db.Peer
	Project string
	Result  []byte // not in lists
	// Spec is its worker as that was when it was reserved. It is not in lists.
	Spec   *peer.Worker
	Left   Left
	Inputs []peer.Input // not in lists
}

// PeerFilter keeps the peers that match all of its fields that are set.
type PeerFilter struct {
	AgentID, RunID, Group, Project, BeadID string
	Holding                                bool
}

// Peers lists the peers that the caller may see, oldest first.
func (f *Fleet) Peers(ctx context.Context, filter PeerFilter, paging db.Paging) (page db.Page[Peer], err error) {
	caller := auth.From(ctx)
	q := db.PeerListParams{
		AgentID: filter.AgentID, RunID: caller.RunID, GroupName: filter.Group, BeadID: filter.BeadID, Holding: filter.Holding, PageSize: paging.Fetch(),
	}
	q.Project, err = caller.Narrow(filter.Project)
	if err != nil {
		return page, err
	}
	if filter.RunID != "" {
		q.RunID, err = strconv.ParseInt(filter.RunID, 10, 64)
		if err != nil || q.RunID <= 0 {
			return page, problem.Missing("run", filter.RunID)
		}
		if caller.RunID != 0 && caller.RunID != q.RunID {
			return page, auth.Forbid("this token is for run %d only", caller.RunID)
		}
	}
	if err := paging.Position(&q.After); err != nil {
		return page, err
	}
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		rows, err := tx.PeerList(ctx, q)
		if err == nil && len(rows) == 0 && paging.After == "" {
			err = checkFilter(ctx, tx, q, filter.Project != "")
		}
		peers := lists.Map(rows, func(r *db.PeerListRow) Peer { return Peer{Peer: r.Peer, Project: r.Project} })
		page = db.PageOf(paging, peers, func(p Peer) peer.ID { return p.ID })
		if err != nil {
			return err
		}
		return addLeft(ctx, tx, page.Items)
	})
	return page, err
}

// checkFilter refuses the name of something that does not exist, for which an empty list would mislead.
// The id of a bead is a name only beside that of its project.
func checkFilter(ctx context.Context, tx *db.Tx, q db.PeerListParams, ofProject bool) error {
	known, err := tx.PeerFilterKnown(ctx, db.PeerFilterKnownParams{Project: q.Project, BeadID: q.BeadID, AgentID: q.AgentID, RunID: q.RunID})
	switch {
	case err != nil:
		return err
	case q.Project != "" && !known.Project:
		return problem.Missing("project", q.Project)
	case q.BeadID != "" && ofProject && !known.Bead:
		return problem.Missing("bead", q.BeadID)
	case q.AgentID != "" && !known.Agent:
		return problem.Missing("agent", q.AgentID)
	case q.RunID != 0 && !known.Run:
		return problem.Missing("run", strconv.FormatInt(q.RunID, 10))
	}
	return nil
}

// Peer reads one peer, with its worker and its result file.
func (f *Fleet) Peer(ctx context.Context, id string) (p Peer, err error) {
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		p, err = visiblePeer(ctx, tx, id)
		if err != nil {
			return err
		}
		p.Spec, err = visibleSpec(ctx, tx, p.SpecID)
		if err != nil {
			return err
		}
		if err := addFiles(ctx, tx, &p); err != nil {
			return err
		}
		p.Result, err = tx.PeerResultGet(ctx, p.ID)
		if errors.Is(err, db.ErrNoRows) {
			return nil
		}
		return err
	})
	return p, err
}

// StopPeer asks for a peer to be stopped and removed.
func (f *Fleet) StopPeer(ctx context.Context, id string) (p Peer, err error) {
	actor := auth.From(ctx).Name
	err = f.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		p, err = visiblePeer(ctx, tx, id)
		if err != nil || p.State == peer.Removed || p.StopReason != "" {
			return err
		}
		now, err := tx.Now(ctx)
		if err != nil {
			return err
		}
		orders := NewOrders(now, f.hub)
		orders.Stop(p.ID, "stopped by "+actor)
		if err := orders.Apply(ctx, tx); err != nil {
			return err
		}
		log := events.Log{{Kind: "peer.stopped", Actor: actor, Detail: "asked to stop", BeadID: p.BeadID, Peer: p.ID, AgentID: p.AgentID, RunID: p.RunID}}
		if err := log.Write(ctx, tx, p.Project, now); err != nil {
			return err
		}
		p, err = visiblePeer(ctx, tx, id)
		return err
	})
	return p, err
}

func visiblePeer(ctx context.Context, tx *db.Tx, id string) (Peer, error) {
	row, err := tx.PeerGet(ctx, peer.ParseID(id))
	switch caller := auth.From(ctx); {
	case errors.Is(err, db.ErrNoRows):
		return Peer{}, problem.Missing("peer", id)
	case err != nil:
		return Peer{}, err
	case caller.RunID != 0 && caller.RunID != row.Peer.RunID:
		return Peer{}, auth.Forbid("this token is for run %d only", caller.RunID)
	default:
		return Peer{Peer: row.Peer, Project: row.Project}, caller.CheckProject(row.Project)
	}
}

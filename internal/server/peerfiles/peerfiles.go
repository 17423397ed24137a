// Package peerfiles says which peers' files are a bead's or a run's, and under what
// names. It changes nothing, and the files' lists and contents are the file store's.
package peerfiles

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Folders finds the folders of one database.
type Folders struct {
	db    *db.DB
	fleet *fleet.Fleet
	graph *graph.Graph
}

// New returns a finder of peers' folders.
func New(database *db.DB, f *fleet.Fleet, g *graph.Graph) *Folders {
	return &Folders{db: database, fleet: f, graph: g}
}

// Folder is what one peer left.
type Folder struct {
	// Name is where it goes among others, or "" if it is alone. It is one name that files.CheckPath takes.
	Name string
	Peer *db.Peer
	fleet.Left
}

// CheckKept refuses a folder that retention has deleted, which must not pass for an empty one.
func (f Folder) CheckKept() error {
	switch {
	case f.DeletedAt.IsZero():
		return nil
	case f.Peer.RunID != 0 || f.Peer.Outcome != peer.Succeeded:
		return problem.New(problem.Conflict, "files_deleted", "retention has deleted the files of peer %s", f.Peer.ID)
	}
	return problem.New(problem.Conflict, "files_deleted", "retention has deleted the files of attempt %d at %s; `%s` makes them again",
		f.Peer.Attempt, f.Peer.BeadID, inbox.Command("rerun", f.Peer.BeadID))
}

// OfPeer returns a peer's folder, if the caller may see the peer.
func (s *Folders) OfPeer(ctx context.Context, id string) (Folder, error) {
	p, err := s.fleet.PeerWithFiles(ctx, id)
	return Folder{Peer: &p.Peer, Left: p.Left}, err
}

// OfBead lists a bead's folders: those of a matrix's closed children, or else one attempt's. For the number 0, that
// is the attempt that closed the bead or, while it is not closed, the latest that has ended.
func (s *Folders) OfBead(ctx context.Context, ref graph.Ref, number int, paging db.Paging) (db.Page[Folder], error) {
	return graph.ReadValue(ctx, s.graph, ref.Project, func(v *graph.View) (page db.Page[Folder], err error) {
		t, err := v.Get(ctx, ref.ID)
		if err != nil || t.Status == bead.Tombstone && number == 0 {
			return page, err
		}
		if t.IsMatrix && number == 0 {
			return ofChildren(ctx, v, t.ID, paging)
		}
		if number == 0 && t.ClosedBy == 0 && t.Record.Ran.Files != "" {
			return page, graph.FilesElsewhere([]string{t.ID})
		}
		id, err := findAttempt(ctx, v, t, number)
		if err != nil || id == 0 {
			return page, err
		}
		peers, err := v.Tx.PeerGetMany(ctx, []int64{int64(id)})
		if err != nil {
			return page, err
		}
		page.Items, err = folders(ctx, v.Tx, peers, func(*db.Peer) string { return "" })
		return page, err
	})
}

// findAttempt returns 0 if the number is 0, and the bead has no such attempt.
func findAttempt(ctx context.Context, v *graph.View, t *bead.Tracked, number int) (peer.ID, error) {
	if number == 0 && (t.Status == bead.Closed || t.LastAttempt == 0) {
		return t.ClosedBy, nil
	}
	absent := problem.New(problem.NotFound, "attempt_not_found", "%s has had no attempt %d, or it was pruned", t.ID, number)
	if number > t.LastAttempt {
		return 0, absent
	}
	q := db.PeerFilesFindAttemptParams{
		ProjectID: v.Project.ID, BeadID: t.ID, Attempt: number, OtherKinds: attempt.Names(func(r *attempt.Rules) bool { return r.Judges }), Since: time.Unix(0, 0),
	}
	if number == 0 {
		q.Since = t.CreatedAt
	}
	id, err := v.Tx.PeerFilesFindAttempt(ctx, q)
	switch {
	case number > 0 && errors.Is(err, db.ErrNoRows):
		return 0, absent
	case errors.Is(err, db.ErrNoRows):
		return 0, nil
	}
	return id, err
}

func ofChildren(ctx context.Context, v *graph.View, id string, paging db.Paging) (page db.Page[Folder], err error) {
	q := db.PeerFilesListOfChildrenParams{ProjectID: v.Project.ID, ParentID: id, PageSize: paging.Fetch()}
	if err := paging.Position(&q.After); err != nil {
		return page, err
	}
	absent, err := v.Tx.PeerFilesListChildrenElsewhere(ctx, id, v.Project.ID)
	if err != nil {
		return page, err
	}
	if len(absent) > 0 { // A list of only the other children's files would look complete.
		return page, graph.FilesElsewhere(absent)
	}
	rows, err := v.Tx.PeerFilesListOfChildren(ctx, q)
	if err != nil {
		return page, err
	}
	peers := db.PageOf(paging, rows, func(p *db.Peer) string { return p.BeadID })
	page.Next = peers.Next
	page.Items, err = folders(ctx, v.Tx, peers.Items, func(p *db.Peer) string { return files.FolderName(p.BeadID) })
	return page, err
}

// member is the place of a peer in its run.
type member struct {
	Group string
	Index int32
}

// OfRun lists the folders of a run's peers, by group and index.
func (s *Folders) OfRun(ctx context.Context, id string, paging db.Paging) (page db.Page[Folder], err error) {
	after := member{Index: -1}
	if err := paging.Position(&after); err != nil {
		return page, err
	}
	number, _ := strconv.ParseInt(id, 10, 64) // An id that is not a number finds no run.
	err = s.db.Read(ctx, func(tx *db.Tx) error {
		if known, err := tx.PeerFilterKnown(ctx, db.PeerFilterKnownParams{RunID: number}); err != nil {
			return err
		} else if !known.Run {
			return problem.Missing("run", id)
		}
		rows, err := tx.PeerFilesListOfRun(ctx, db.PeerFilesListOfRunParams{RunID: number, AfterGroup: after.Group, AfterIndex: int(after.Index), PageSize: paging.Fetch()})
		if err != nil {
			return err
		}
		peers := db.PageOf(paging, rows, func(p *db.Peer) member { return member{p.GroupName, int32(p.GroupIndex)} })
		page.Next = peers.Next
		page.Items, err = folders(ctx, tx, peers.Items, func(p *db.Peer) string { return files.FolderName(fmt.Sprint(p.GroupName, "-", p.GroupIndex)) })
		return err
	})
	return page, err
}

// folders leaves out the peers that left no files and have no note about any.
func folders(ctx context.Context, tx *db.Tx, peers []*db.Peer, name func(*db.Peer) string) (list []Folder, _ error) {
	left, err := fleet.ReadLeft(ctx, tx, lists.Map(peers, func(p *db.Peer) peer.ID { return p.ID }))
	for _, p := range peers {
		if p.FilesNotKept || left[p.ID].Any() {
			list = append(list, Folder{Name: name(p), Peer: p, Left: left[p.ID]})
		}
	}
	return list, err
}

// All gathers every page of a list of folders. It fails if retention has deleted any of them.
func All(list func(db.Paging) (db.Page[Folder], error)) (all []Folder, _ error) {
	for paging := (db.Paging{Limit: 1000}); ; {
		page, err := list(paging)
		if err != nil {
			return nil, err
		}
		for _, f := range page.Items {
			if err := f.CheckKept(); err != nil {
				return nil, err
			}
		}
		all = append(all, page.Items...)
		if page.Next == "" {
			return all, nil
		}
		paging.After = page.Next
	}
}

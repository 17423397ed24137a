package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Left is what became of a peer's output folder.
type Left struct {
	// Files is nil if it left none, and once they are deleted.
	Files     *files.Summary
	Notes     []string
	DeletedAt time.Time
}

// Any reports whether there is anything to show.
func (l Left) Any() bool { return l.Files != nil || len(l.Notes) > 0 || !l.DeletedAt.IsZero() }

// ReadLeft reads what the peers left. One that left nothing may have no entry.
func ReadLeft(ctx context.Context, tx *db.Tx, ids []peer.ID) (map[peer.ID]Left, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := tx.PeerFilesListOutputs(ctx, lists.Map(ids, func(id peer.ID) int64 { return int64(id) }))
	left := make(map[peer.ID]Left, len(rows))
	for _, row := range rows {
		l := Left{Notes: row.Notes, DeletedAt: row.DeletedAt}
		if row.SetID != "" {
			l.Files = &files.Summary{ID: files.SetID(row.SetID), Count: row.FileCount, Bytes: row.Bytes}
		}
		left[row.PeerID] = l
	}
	return left, err
}

// PeerWithFiles reads one peer, with what it left and was given, but not its result file.
func (f *Fleet) PeerWithFiles(ctx context.Context, id string) (p Peer, err error) {
	err = f.db.Read(ctx, func(tx *db.Tx) error {
		p, err = visiblePeer(ctx, tx, id)
		if err != nil {
			return err
		}
		return addFiles(ctx, tx, &p)
	})
	return p, err
}

// addLeft gives each of the peers what it left.
func addLeft(ctx context.Context, tx *db.Tx, peers []Peer) error {
	left, err := ReadLeft(ctx, tx, lists.Map(peers, func(p Peer) peer.ID { return p.ID }))
	for i := range peers {
		peers[i].Left = left[peers[i].ID]
	}
	return err
}

// addFiles gives the peer what it left, and what it was given.
func addFiles(ctx context.Context, tx *db.Tx, p *Peer) error {
	left, err := ReadLeft(ctx, tx, []peer.ID{p.ID})
	if err != nil {
		return err
	}
	p.Left = left[p.ID]
	p.Inputs, err = tx.PeerFilesGetInputs(ctx, p.ID)
	if errors.Is(err, db.ErrNoRows) {
		return nil
	}
	return err
}

// reportedFiles gathers the files that reports name, to be written in one statement.
type reportedFiles struct {
	stored map[files.SetID]files.Summary
	byPeer map[peer.ID]*peer.FilesReport
}

// lookUp finds the sets that the reports name, and keeps them from being collected.
// It takes them in order, so that two transactions cannot wait for each other.
func (f *reportedFiles) lookUp(ctx context.Context, tx *db.Tx, reports []*Report) error {
	var ids []files.SetID
	for _, r := range reports {
		for _, entry := range r.Peers {
			if entry.Files != nil && entry.Files.ID.Valid() {
				ids = append(ids, entry.Files.ID)
			}
		}
	}
	slices.Sort(ids)
	f.stored, f.byPeer = map[files.SetID]files.Summary{}, map[peer.ID]*peer.FilesReport{}
	for _, id := range slices.Compact(ids) {
		summary, found, err := filestore.Use(ctx, tx, id)
		if err != nil {
			return err
		}
		if found {
			f.stored[id] = summary
		}
	}
	return nil
}

// verified returns the report, with a refusal in place of a set that is not stored.
func (f *reportedFiles) verified(r *peer.FilesReport) *peer.FilesReport {
	if r == nil || r.ID == "" {
		return r
	}
	if _, found := f.stored[r.ID]; !found {
		return r.WithoutSet()
	}
	return r
}

// keep notes a verified report.
func (f *reportedFiles) keep(id peer.ID, r *peer.FilesReport) {
	if !r.Empty() && f.byPeer[id] == nil {
		f.byPeer[id] = r
	}
}

func (f *reportedFiles) write(ctx context.Context, tx *db.Tx) error {
	var columns db.PeerFilesSetOutputsParams
	for _, id := range slices.Sorted(maps.Keys(f.byPeer)) {
		report := f.byPeer[id]
		set := f.stored[report.ID]
		if set.Count == 0 { // An empty set would give dependents an empty folder.
			set = files.Summary{}
		}
		notes, _ := json.Marshal(report.KeptNotes()) // Strings always encode.
		columns.PeerIDS, columns.SetIDS = append(columns.PeerIDS, int64(id)), append(columns.SetIDS, string(set.ID))
		columns.FileCounts, columns.Bytes, columns.Notes = append(columns.FileCounts, set.Count), append(columns.Bytes, set.Bytes), append(columns.Notes, notes)
	}
	return tx.PeerFilesSetOutputs(ctx, columns)
}

// announceNotes writes an event for each peer of which a file was left out or renamed. That fails nothing, so nothing else would report it.
func (f *reportedFiles) announceNotes(ctx context.Context, tx *db.Tx, now time.Time) error {
	for _, id := range slices.Sorted(maps.Keys(f.byPeer)) {
		if notes := f.byPeer[id].NotesInBrief(); notes != "" {
			if err := notePeer(ctx, tx, id, "peer.files-noted", now, func(*db.Peer) string { return notes }); err != nil {
				return err
			}
		}
	}
	return nil
}

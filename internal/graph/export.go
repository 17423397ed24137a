package graph

import (
	"context"
	"net"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/beadsfile"
)

// Export returns the graph as a bd file: beads by id, then the lines that are no
// bead. All of it is read before any is sent, so that a slow client holds no snapshot.
func (g *Graph) Export(ctx context.Context, project string) (net.Buffers, error) {
	return read(ctx, g, project, func(v *View) (file net.Buffers, err error) {
		write := func(lines [][]byte) {
			var chunk []byte
			for _, line := range lines {
				chunk = append(append(chunk, line...), '\n')
			}
			file = append(file, chunk)
		}
		if err := v.walk(ctx, db.BeadListParams{WithDeleted: true}, func(beads []*bead.Tracked) error {
			lines, err := v.lines(ctx, beads)
			write(lines)
			return err
		}); err != nil {
			return nil, err
		}
		for q := (db.OtherLineListParams{ProjectID: v.Project.ID, PageSize: chunkSize}); ; {
			rows, err := v.Tx.OtherLineList(ctx, q)
			if err != nil || len(rows) == 0 {
				return file, err
			}
			write(db.Map(rows, func(r *db.OtherLineListRow) []byte { return r.Line }))
			q.After = rows[len(rows)-1].Key
		}
	})
}

// lines writes each bead's line: the one that it was imported from, with what has changed since.
func (v *View) lines(ctx context.Context, beads []*bead.Tracked) ([][]byte, error) {
	if len(beads) == 0 {
		return nil, nil
	}
	if err := v.loadComments(ctx, beads); err != nil {
		return nil, err
	}
	rows, err := v.Tx.BeadLineGet(ctx, v.Project.ID, idsOf(beads))
	sources := make(map[string][]byte, len(rows))
	for _, r := range rows {
		sources[r.BeadID] = r.Line
	}
	lines := make([][]byte, len(beads))
	for i := 0; i < len(beads) && err == nil; i++ {
		lines[i], err = beadsfile.Format(&beads[i].Bead, sources[beads[i].ID])
	}
	return lines, err
}

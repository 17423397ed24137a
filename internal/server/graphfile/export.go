package graphfile

import (
	"context"
	"net"
	"strings"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/rules/merge"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Export returns the graph as a bd file: beads by id, then the lines that are not beads. It reads everything before any
// is sent, so that a slow client does not keep a snapshot open.
func (f *Files) Export(ctx context.Context, project string) (net.Buffers, error) {
	return graph.ReadValue(ctx, f.graph, project, func(v *graph.View) (file net.Buffers, err error) {
		write := func(lines [][]byte) {
			var chunk []byte
			for _, line := range lines {
				chunk = append(append(chunk, line...), '\n')
			}
			file = append(file, chunk)
		}
		if err := v.Walk(ctx, db.BeadListParams{WithDeleted: true}, func(beads []*bead.Tracked) error {
			stored, err := withLines(ctx, v, beads)
			write(lists.Map(stored, func(s *merge.Stored) []byte { return s.Line }))
			return err
		}); err != nil {
			return nil, err
		}
		for q := (db.OtherLineListParams{ProjectID: v.Project.ID, PageSize: chunkSize}); ; {
			rows, err := v.Tx.OtherLineList(ctx, q)
			if err != nil || len(rows) == 0 {
				return file, err
			}
			write(lists.Map(rows, func(r *db.OtherLineListRow) []byte { return r.Line }))
			q.After = rows[len(rows)-1].Key
		}
	})
}

// storedByID reads those of the beads that exist, with their lines.
func storedByID(ctx context.Context, v *graph.View, ids []string) (map[string]*merge.Stored, error) {
	beads, err := v.GetMany(ctx, ids)
	if err != nil {
		return nil, err
	}
	stored, err := withLines(ctx, v, beads)
	return lists.Index(stored, func(s *merge.Stored) string { return s.ID }), err
}

// withLines pairs each bead with its line: the one that it was imported from, updated with what has changed since.
func withLines(ctx context.Context, v *graph.View, beads []*bead.Tracked) ([]*merge.Stored, error) {
	if len(beads) == 0 {
		return nil, nil
	}
	if err := v.LoadComments(ctx, beads); err != nil {
		return nil, err
	}
	rows, err := v.Tx.BeadLineGet(ctx, v.Project.ID, bead.IDs(beads))
	if err != nil {
		return nil, err
	}
	sources := make(map[string][]byte, len(rows))
	for _, r := range rows {
		sources[r.BeadID] = r.Line
	}
	var all, changed []*merge.Stored
	for _, t := range beads {
		version, unchanged, err := beadsfile.Stored(t, sources[t.ID])
		if err != nil {
			return nil, err
		}
		s := &merge.Stored{Version: version, Line: version.Source}
		all = append(all, s)
		if !unchanged {
			changed = append(changed, s)
		}
	}
	return all, writeLines(ctx, v, changed)
}

func writeLines(ctx context.Context, v *graph.View, beads []*merge.Stored) error {
	var targets []string
	for _, s := range beads {
		if err := s.CompleteStamps(); err != nil {
			return err
		}
		s.Targets = map[string]string{}
		for name := range s.Stamps.Fields { // An edge that was removed has a stamp too.
			if target, isEdge := strings.CutPrefix(name, bead.EdgeField); isEdge {
				s.Targets[target] = ""
				targets = append(targets, target)
			}
		}
	}
	marks, err := readMarks(ctx, v, targets)
	for i := 0; i < len(beads) && err == nil; i++ {
		s := beads[i]
		for target := range s.Targets {
			s.Targets[target] = marks[target]
			if marks[target] == "" {
				delete(s.Targets, target)
			}
		}
		s.Line, err = beadsfile.Format(&s.Version)
	}
	return err
}

// readMarks returns the merge.Mark of each of the beads that exists, which distinguishes it from others with its id.
func readMarks(ctx context.Context, v *graph.View, ids []string) (map[string]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := v.Tx.BeadGetCreations(ctx, v.Project.ID, ids)
	marks := make(map[string]string, len(rows))
	for _, r := range rows {
		marks[r.ID] = merge.Mark(time.UnixMicro(r.CreatedUs), r.CreatedBy)
	}
	return marks, err
}

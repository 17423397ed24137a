package graph

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/beadsfile"
	"github.com/heddle-run/heddle/internal/events"
	"github.com/heddle-run/heddle/internal/problem"
)

// Memory is something that everyone who works on the project should know.
type Memory struct{ Key, Value string }

// Remember stores a memory, replacing the one with the same key.
func (g *Graph) Remember(ctx context.Context, project string, m Memory) error {
	if len(m.Key) > bead.MaxIDBytes {
		return problem.Invalidf("a memory's key may have at most %d bytes", bead.MaxIDBytes)
	}
	record := beadsfile.MemoryRecord(m.Key, m.Value)
	return g.edit(ctx, project, func(e *Edit) error {
		e.noteEvent(events.Event{Kind: "project.updated", Detail: "remembered " + m.Key})
		return e.Tx.OtherLinePut(ctx, e.Project.ID, []string{record.Key}, [][]byte{record.Source})
	})
}

// Memories lists the project's memories, by key.
func (g *Graph) Memories(ctx context.Context, project string, paging db.Paging) (db.Page[Memory], error) {
	return read(ctx, g, project, func(v *View) (page db.Page[Memory], err error) {
		q := db.OtherLineListParams{ProjectID: v.Project.ID, Prefix: beadsfile.MemoryPrefix, PageSize: paging.Fetch()}
		if err := paging.Position(&q.After); err != nil {
			return page, err
		}
		rows, err := v.Tx.OtherLineList(ctx, q)
		cut := db.PageOf(paging, rows, func(r *db.OtherLineListRow) string { return r.Key })
		return db.Page[Memory]{Next: cut.Next, Items: db.Map(cut.Items, func(r *db.OtherLineListRow) Memory {
			key, value, _ := beadsfile.Record{Source: r.Line}.Memory()
			return Memory{key, value}
		})}, err
	})
}

package graphfile

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/rules/merge"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Memory is something that everyone who works on the project should know.
type Memory struct{ Key, Value string }

// Remember stores a memory, replacing the one with the same key.
func (f *Files) Remember(ctx context.Context, project string, m Memory) error {
	if len(m.Key) > bead.MaxIDBytes {
		return problem.Invalidf("a memory's key may have at most %d bytes", bead.MaxIDBytes)
	}
	return f.graph.Edit(ctx, project, func(e *graph.Edit) error {
		key := beadsfile.MemoryPrefix + m.Key
		stored, err := readRecords(ctx, e.View, []string{key})
		old, existed := stored[key].Memory()
		if err != nil || existed && old.Value == m.Value {
			return err
		}
		if !existed {
			old.Stamp.Value = bead.DigestOf("")
		}
		noteMemory(e, "remembered "+m.Key, old.Value)
		record := beadsfile.Memory{Key: m.Key, Value: m.Value, Stamp: old.Stamp.Next(bead.DigestOf(m.Value), e.Now)}.Record()
		return e.Tx.OtherLinePut(ctx, e.Project.ID, []string{key}, [][]byte{record.Source})
	})
}

func noteMemory(e *graph.Edit, detail, replaced string) {
	event := events.Event{Kind: "project.updated", Detail: detail}
	if replaced != "" {
		event.Replaced = map[string]string{"value": replaced}
	}
	e.NoteEvent(event)
}

// Memories lists the project's memories, by key.
func (f *Files) Memories(ctx context.Context, project string, paging db.Paging) (db.Page[Memory], error) {
	return graph.ReadValue(ctx, f.graph, project, func(v *graph.View) (page db.Page[Memory], err error) {
		q := db.OtherLineListParams{ProjectID: v.Project.ID, Prefix: beadsfile.MemoryPrefix, PageSize: paging.Fetch()}
		if err := paging.Position(&q.After); err != nil {
			return page, err
		}
		rows, err := v.Tx.OtherLineList(ctx, q)
		cut := db.PageOf(paging, rows, func(r *db.OtherLineListRow) string { return r.Key })
		return db.Page[Memory]{Next: cut.Next, Items: lists.Map(cut.Items, memoryOf)}, err
	})
}

// FirstMemories reads the project's memories by key, up to the limit.
func FirstMemories(ctx context.Context, v *graph.View, limit int) ([]Memory, error) {
	rows, err := v.Tx.OtherLineList(ctx, db.OtherLineListParams{ProjectID: v.Project.ID, Prefix: beadsfile.MemoryPrefix, PageSize: limit})
	return lists.Map(rows, memoryOf), err
}

func memoryOf(r *db.OtherLineListRow) Memory {
	m, _ := beadsfile.Record{Source: r.Line}.Memory()
	return Memory{m.Key, m.Value}
}

// readRecords reads those of the lines that are stored, by key.
func readRecords(ctx context.Context, v *graph.View, keys []string) (map[string]merge.Record, error) {
	rows, err := v.Tx.OtherLineGet(ctx, v.Project.ID, keys)
	records := make(map[string]merge.Record, len(rows))
	for _, row := range rows {
		records[row.Key] = merge.Record{Record: beadsfile.Record{Key: row.Key, Source: row.Line}, HasHistory: row.HasHistory}
	}
	return records, err
}

// importRecords imports the lines that are not beads. Only a memory can differ from the stored line with its key.
func (im *importer) importRecords(ctx context.Context, records []beadsfile.Record) error {
	kept, err := readRecords(ctx, im.edit.View, lists.Map(records, func(r beadsfile.Record) string { return r.Key }))
	if err != nil {
		return err
	}
	changed := map[string]bool{}
	for _, line := range records {
		stored, exists := kept[line.Key]
		if exists && bead.SameJSON(stored.Source, line.Source) {
			continue
		}
		merged := line
		if exists {
			var conflict *merge.Conflict
			merged, conflict = merge.Memory(stored, line, im.edit.Now)
			if conflict != nil {
				im.report.noteConflict(line.Key, "", conflict.String()+"; `heddle events` has the other")
				noteMemory(im.edit, line.Key+": "+conflict.String(), conflict.Lost)
			}
		}
		was, _ := stored.Memory()
		if is, isMemory := merged.Memory(); isMemory && is.Value != was.Value {
			im.report.Memories++
		}
		kept[line.Key] = merge.Record{Record: merged, HasHistory: true}
		changed[line.Key] = changed[line.Key] || !bytes.Equal(merged.Source, stored.Source)
	}
	maps.DeleteFunc(kept, func(key string, _ merge.Record) bool { return !changed[key] })
	keys := slices.Sorted(maps.Keys(kept))
	return im.edit.Tx.OtherLinePut(ctx, im.edit.Project.ID, keys, lists.Map(keys, func(key string) []byte { return kept[key].Source }))
}

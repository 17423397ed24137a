package graph

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/rules/merge"
	"github.com/heddle-run/heddle/internal/server/events"
)

// linesAtOnce is how many lines are parsed at a time. A parsed line takes about ten times its size in memory.
const linesAtOnce = 1000

// Import merges a bd file into the graph, all or nothing.
func (g *Graph) Import(ctx context.Context, project string, file *beadsfile.Skimmed) (result *Imported, err error) {
	err = g.transact(ctx, project, db.Long, func(tx *db.Tx) error {
		return g.editIn(ctx, tx, project, func(e *Edit) error {
			result, err = e.importFile(ctx, file)
			return err
		})
	})
	return result, err
}

// importer writes beads directly, a chunk at a time, bypassing the Edit's tracking of changes: a file's beads keep
// their own times and their irregular edges, and there may be too many to hold in memory twice.
type importer struct {
	*Edit
	Imported
	file      *beadsfile.Skimmed
	namesakes namesakes
	inFile    map[string]bead.Status // by id
	repeats   map[string]int         // by id: its lines after the first
	first     bool                   // the project had no beads
	taken     map[string]int         // by id: a line of each that was created or replaced
}

// group is the lines of one bead in an import, with its stored version.
type group struct {
	id      string
	entries []*beadsfile.Entry
	stored  *merge.Stored
}

// replacement is a bead whose rows are to be inserted, replacing any that exist.
type replacement struct {
	before *bead.Tracked // nil for a new bead
	after  *merge.Version
	line   int
}

func (e *Edit) importFile(ctx context.Context, file *beadsfile.Skimmed) (*Imported, error) {
	hadBeads, err := e.Tx.BeadAny(ctx, e.Project.ID)
	if err != nil {
		return nil, err
	}
	im := &importer{Edit: e, file: file, first: !hadBeads, taken: map[string]int{}}
	im.Warnings = slices.Clone(file.Warnings[:min(len(file.Warnings), maxNotes)])
	if err := im.separateNamesakes(ctx); err != nil {
		return nil, err
	}
	im.listIDs()
	for groups := range im.groups {
		if err := im.importBeads(ctx, groups); err != nil {
			return nil, err
		}
	}
	for chunk := range slices.Chunk(file.Records, chunkSize) {
		if err := im.importRecords(ctx, chunk); err != nil {
			return nil, err
		}
	}
	if len(im.taken) > 0 {
		if err := im.checkShape(ctx); err != nil {
			return nil, err
		}
		e.Project.MarkChanged()
		e.dirty.imported = true
	}
	if err := im.importDeletions(ctx); err != nil {
		return nil, err
	}
	return &im.Imported, e.Flush(ctx)
}

// listIDs notes which beads the file has, and takes the project's prefix from them if it has none.
func (im *importer) listIDs() {
	im.inFile, im.repeats = make(map[string]bead.Status, len(im.file.Beads)), map[string]int{}
	var ids []string // without tombstones, which are often another project's beads that were deleted
	for _, l := range im.file.Beads {
		id := im.namesakes.idOf(l.ID, l.Number)
		if im.inFile[id] != "" {
			im.repeats[id]++
		}
		im.inFile[id] = l.Status
		if l.Status != bead.Tombstone {
			ids = append(ids, id)
		}
	}
	switch p := im.Project; {
	case p.FilePrefix != "":
	case !im.first && slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(id, p.Name+"-") }): // It is the project's own file.
		p.FilePrefix = p.Name
	default:
		p.FilePrefix = bead.CommonPrefix(ids)
	}
}

// groups parses the file's beads and yields them a chunk at a time, each bead with all its lines.
func (im *importer) groups(yield func([]*group) bool) {
	var chunk []*group
	incomplete := map[string]*group{}
	for entry := range im.file.Entries(im.file.Beads) {
		id := im.namesakes.idOf(entry.ID, entry.Line)
		g := cmp.Or(incomplete[id], &group{id: id})
		g.entries = append(g.entries, entry)
		if len(g.entries) <= im.repeats[id] {
			incomplete[id] = g
			continue
		}
		delete(incomplete, id)
		chunk = append(chunk, g)
		if len(chunk) == linesAtOnce {
			if !yield(chunk) {
				return
			}
			chunk = nil
		}
	}
	yield(chunk)
}

func (im *importer) importBeads(ctx context.Context, groups []*group) error {
	if !im.first {
		stored, err := im.storedByID(ctx, db.Map(groups, func(g *group) string { return g.id }))
		if err != nil {
			return err
		}
		for _, g := range groups {
			g.stored = stored[g.id]
		}
	}
	groups = slices.DeleteFunc(groups, func(g *group) bool {
		if g.stored == nil || len(g.entries) > 1 || !beadsfile.SameJSON(g.stored.Line, g.entries[0].Source) {
			return false
		}
		im.Unchanged++
		im.warnOfHold(g.entries[0].Line, &g.stored.Tracked)
		return true
	})
	if err := im.followRenamings(ctx, groups); err != nil {
		return err
	}
	var writes []replacement
	for _, g := range groups {
		w, err := im.mergeGroup(g)
		if err != nil {
			return err
		}
		if w.after != nil {
			writes = append(writes, w)
		}
	}
	if err := im.warnOfEdges(ctx, writes); err != nil {
		return err
	}
	return im.write(ctx, writes)
}

// mergeGroup merges a bead's lines into it, and records the outcome in the report and the event log. It returns a zero
// replacement if there is nothing to write.
func (im *importer) mergeGroup(g *group) (w replacement, err error) {
	last := g.entries[len(g.entries)-1]
	result, err := merge.Merge(g.stored, db.Map(g.entries, func(e *beadsfile.Entry) merge.Version { return e.Version }))
	if err != nil {
		return w, err
	}
	event := events.Event{Kind: "bead.imported", Actor: im.actor, BeadID: strings.Clone(g.id), Detail: result.Title}
	changed := result.Before.Differing(result.After)
	switch stored := g.stored; {
	case stored == nil:
		im.Created++
	case stored.Peer != 0 && !stored.KeepsAttempt(&result.Tracked):
		im.skip(g.id, last.Title, fmt.Sprintf("peer %s is working on it, so its line is merged by the first sync after that attempt", stored.Peer))
		im.Waiting = append(im.Waiting, g.id)
		return w, nil
	case stored.Status == bead.Tombstone && last.Status != bead.Tombstone && result.Outdated:
		const reason = "it was deleted here, and a file brings no bead back"
		im.skip(g.id, last.Title, reason)
		if len(changed) > 0 {
			im.noteConflict(g.id, last.Title, reason)
		}
	case len(changed) > 0:
		im.Updated++
		if result.Status == bead.Tombstone && stored.Status != bead.Tombstone && result.Outdated {
			im.noteConflict(g.id, stored.Title, "it was deleted elsewhere; what was done to it here stays in its line")
		}
	case result.Outdated:
		im.skip(g.id, last.Title, "the stored bead is newer")
	default:
		im.Unchanged++
	}
	if g.stored != nil {
		w.before = &g.stored.Tracked
		event.Detail, event.Replaced = describeMerge(w.before, &result.Tracked, changed), bead.Replaced(result.Before, result.After)
	}
	if g.stored == nil || len(changed) > 0 {
		im.log.Add(event)
	}
	for _, c := range result.Conflicts {
		im.noteConflict(g.id, result.Title, c.String()+"; its history has the other")
		im.log.Add(events.Event{Kind: "bead.conflict", Actor: im.actor, BeadID: g.id, Detail: c.String(), Replaced: map[string]string{c.Field: c.Lost}})
	}
	if g.stored == nil || len(result.Conflicts) > 0 || !bytes.Equal(result.Source, g.stored.Line) {
		w.after, w.line = &result.Version, last.Line
	}
	return w, nil
}

// describeMerge says, for a bead's history, what an import changed.
func describeMerge(before, after *bead.Tracked, fields []string) string {
	changes := bead.Compare(before, after).Fields
	for kind, words := range map[string]string{bead.EdgeField: "dependencies", bead.CommentField: "comments", bead.FieldOutput: "output", bead.FieldHold: "hold"} {
		if slices.ContainsFunc(fields, func(name string) bool { return strings.HasPrefix(name, kind) }) {
			changes = append(changes, words)
		}
	}
	slices.Sort(changes)
	return strings.Join(append([]string{"merged a line"}, changes...), "; ")
}

// accept builds the bead to store, and marks the beads whose readiness must be recomputed because of it.
func (im *importer) accept(w replacement) *bead.Tracked {
	t, before := bead.FromLine(w.before, &w.after.Tracked, im.Now), w.before
	t.ID = strings.Clone(t.ID) // it outlives the chunk, and would keep the whole line alive
	im.taken[t.ID] = w.line
	im.warnOfHold(w.line, t)
	epic.Resume(t)
	sure := t.GuessStanding(im.inFile) && len(im.repeats) == 0
	if before != nil && before.ID != t.ID {
		before = nil
	}
	im.dirty.add(before, t, bead.Compare(before, t))
	if im.first { // whatever has an edge to it is in the file too, and answers for itself
		delete(im.dirty.targets, t.ID)
		if sure {
			delete(im.dirty.beads, t.ID)
		}
	}
	if w.before != nil { // The row is written anew with a guessed standing, so its children cannot go by what changed.
		im.dirty.targets[t.ID], im.dirty.beads[t.ID] = true, true
	}
	return t
}

func (im *importer) write(ctx context.Context, writes []replacement) error {
	project := im.Project.ID
	if len(writes) == 0 {
		return nil
	}
	beads := db.Map(writes, im.accept)
	var replaced []string
	var comments []db.CommentInsertParams
	lines := make([]db.BeadLineInsertParams, len(beads))
	for i, t := range beads {
		if writes[i].before != nil {
			replaced = append(replaced, t.ID)
		}
		for n, c := range t.Comments {
			comments = append(comments, commentRow(project, t.ID, n+1, c))
		}
		lines[i] = db.BeadLineInsertParams{ProjectID: project, BeadID: t.ID, Line: writes[i].after.Source}
	}
	if err := im.Tx.BeadDelete(ctx, project, replaced); err != nil {
		return err
	}
	if err := insertBeads(ctx, im.Edit, beads); err != nil {
		return err
	}
	if err := im.queue.Write(ctx, &im.Project.Settings.Dispatch); err != nil {
		return err
	}
	if _, err := im.Tx.CommentInsert(ctx, comments); err != nil {
		return err
	}
	if _, err := im.Tx.BeadLineInsert(ctx, lines); err != nil {
		return err
	}
	return im.log.Write(ctx, im.Tx, im.Project.Name, im.Now)
}

// importDeletions deletes the beads that bd has listed as deleted. It skips a bead that was created after its deletion,
// since the id has been reused.
func (im *importer) importDeletions(ctx context.Context) error {
	if err := im.TakeMany(ctx, db.Map(im.file.Deletions, func(d beadsfile.Deletion) string { return d.ID })); err != nil {
		return err
	}
	for _, d := range im.file.Deletions {
		t := im.Taken(d.ID)
		if t == nil || t.Status == bead.Tombstone || t.Peer != 0 || !d.At.IsZero() && t.CreatedAt.After(d.At) {
			continue
		}
		if _, counted := im.taken[t.ID]; !counted {
			im.Updated++
		}
		im.note(t, "bead.deleted", cmp.Or(d.Reason, "bd lists it as deleted"))
		t.Delete(cmp.Or(d.By, im.actor), d.Reason, cmp.Or(d.At, im.Now))
	}
	return nil
}

package graphfile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/rules/merge"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// linesAtOnce is how many lines are parsed at a time. A parsed line takes about ten times its size in memory.
const linesAtOnce = 1000

// Import merges a bd file into the graph, all or nothing.
func (f *Files) Import(ctx context.Context, project string, file *beadsfile.Skimmed) (result *Imported, err error) {
	err = f.graph.BulkEdit(ctx, project, nil, func(e *graph.Edit) error {
		result, err = importFile(ctx, e, file)
		return err
	})
	return result, err
}

// importer merges one file into a project, a chunk at a time.
type importer struct {
	edit      *graph.Edit
	report    Imported
	file      *beadsfile.Skimmed
	namesakes namesakes
	inFile    map[string]bead.Status // by id
	repeats   map[string]int         // by id: its lines after the first
	wasEmpty  bool                   // The project had no beads before the import.
	written   map[string]int         // by id: a line of each that was created or replaced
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

func importFile(ctx context.Context, e *graph.Edit, file *beadsfile.Skimmed) (*Imported, error) {
	hadBeads, err := e.Tx.BeadAny(ctx, e.Project.ID)
	if err != nil {
		return nil, err
	}
	im := &importer{edit: e, file: file, wasEmpty: !hadBeads, written: map[string]int{}}
	im.report.Warnings = slices.Clone(file.Warnings[:min(len(file.Warnings), maxNotes)])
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
	if len(im.written) > 0 {
		if err := im.checkShape(ctx); err != nil {
			return nil, err
		}
	}
	if err := im.importDeletions(ctx); err != nil {
		return nil, err
	}
	return &im.report, e.Flush(ctx)
}

// listIDs notes which beads the file has, and takes the project's prefix from them if it has none.
func (im *importer) listIDs() {
	im.inFile, im.repeats = make(map[string]bead.Status, len(im.file.Beads)), map[string]int{}
	var ids []string // This leaves out tombstones, which are often another project's beads that were deleted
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
	switch p := im.edit.Project; {
	case p.FilePrefix != "":
	case !im.wasEmpty && slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(id, p.Name+"-") }): // It is the project's own file.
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
	if !im.wasEmpty {
		stored, err := storedByID(ctx, im.edit.View, lists.Map(groups, func(g *group) string { return g.id }))
		if err != nil {
			return err
		}
		for _, g := range groups {
			g.stored = stored[g.id]
		}
	}
	groups = slices.DeleteFunc(groups, func(g *group) bool {
		if g.stored == nil || len(g.entries) > 1 || !bead.SameJSON(g.stored.Line, g.entries[0].Source) {
			return false
		}
		im.report.Unchanged++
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
	result, err := merge.Merge(g.stored, lists.Map(g.entries, func(e *beadsfile.Entry) merge.Version { return e.Version }))
	if err != nil {
		return w, err
	}
	event := events.Event{Kind: "bead.imported", Actor: im.edit.Actor(), BeadID: strings.Clone(g.id), Detail: result.Title}
	changed := result.Before.Differing(result.After)
	switch stored := g.stored; {
	case stored == nil:
		im.report.Created++
	case stored.Busy() && !stored.KeepsAttempt(&result.Tracked):
		busy := fmt.Sprintf("peer %s is working on it", stored.Peer)
		if stored.Landing.Change != 0 {
			busy = "its change is on its way to the branch"
		}
		im.report.skip(g.id, last.Title, busy+", so its line is merged by the first sync after that attempt")
		im.report.Waiting = append(im.report.Waiting, g.id)
		return w, nil
	case stored.Status == bead.Tombstone && last.Status != bead.Tombstone && result.Outdated:
		const reason = "it was deleted here, and a file brings no bead back"
		im.report.skip(g.id, last.Title, reason)
		if len(changed) > 0 {
			im.report.noteConflict(g.id, last.Title, reason)
		}
	case len(changed) > 0:
		im.report.Updated++
		if result.Status == bead.Tombstone && stored.Status != bead.Tombstone && result.Outdated {
			im.report.noteConflict(g.id, stored.Title, "it was deleted elsewhere; what was done to it here stays in its line")
		}
	case result.Outdated:
		im.report.skip(g.id, last.Title, "the stored bead is newer")
	default:
		im.report.Unchanged++
	}
	if g.stored != nil {
		w.before = &g.stored.Tracked
		event.Detail = describeMerge(w.before, &result.Tracked, changed)
		event.Replaced = bead.Replaced(result.Before, result.After)
	}
	if g.stored == nil || len(changed) > 0 {
		im.edit.Project.Log.Add(event)
	}
	for _, c := range result.Conflicts {
		im.report.noteConflict(g.id, result.Title, c.String()+"; its history has the other")
		im.edit.Project.Log.Add(events.Event{Kind: "bead.conflict", Actor: im.edit.Actor(), BeadID: g.id, Detail: c.String(), Replaced: map[string]string{c.Field: c.Lost}})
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

// accept builds the bead to store.
func (im *importer) accept(w replacement) graph.Replacement {
	t := bead.FromLine(w.before, &w.after.Tracked, im.edit.Now)
	t.ID = strings.Clone(t.ID) // The id outlives the chunk, and would keep the whole line alive.
	im.written[t.ID] = w.line
	im.warnOfHold(w.line, t)
	epic.Resume(t)
	known := t.GuessStanding(im.inFile) && len(im.repeats) == 0
	return graph.Replacement{Before: w.before, After: t, Line: w.after.Source, StandingKnown: known}
}

func (im *importer) write(ctx context.Context, writes []replacement) error {
	return graph.ReplaceBeads(ctx, im.edit, lists.Map(writes, im.accept), im.wasEmpty)
}

// importDeletions deletes the beads that bd has listed as deleted. It skips a bead that was created after its deletion,
// since the id has been reused.
func (im *importer) importDeletions(ctx context.Context) error {
	if err := im.edit.TakeMany(ctx, lists.Map(im.file.Deletions, func(d beadsfile.Deletion) string { return d.ID })); err != nil {
		return err
	}
	for _, d := range im.file.Deletions {
		t := im.edit.Taken(d.ID)
		if t == nil || t.Status == bead.Tombstone || t.Busy() || !d.At.IsZero() && t.CreatedAt.After(d.At) {
			continue
		}
		if _, counted := im.written[t.ID]; !counted {
			im.report.Updated++
		}
		im.edit.NoteEvent(events.Event{Kind: "bead.deleted", BeadID: t.ID, Detail: cmp.Or(d.Reason, "bd lists it as deleted")})
		t.Delete(cmp.Or(d.By, im.edit.Actor()), d.Reason, cmp.Or(d.At, im.edit.Now))
	}
	return nil
}

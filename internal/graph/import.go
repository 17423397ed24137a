package graph

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/beadsfile"
	"github.com/heddle-run/heddle/internal/dispatch"
	"github.com/heddle-run/heddle/internal/epic"
	"github.com/heddle-run/heddle/internal/events"
	"github.com/heddle-run/heddle/internal/problem"
)

const (
	maxNotes    = 1000 // in each list of remarks in a result
	linesAtOnce = 1000 // that are read in full, which takes some ten times their size
)

// Imported says what an import did.
type Imported struct {
	Created, Updated, Unchanged, Skipped int
	SkippedBeads                         []dispatch.Note
	Warnings                             Warnings
}

// Warnings keeps the first maxNotes.
type Warnings []string

func (w *Warnings) add(format string, args ...any) {
	if len(*w) < maxNotes {
		*w = append(*w, fmt.Sprintf(format, args...))
	}
}

func (r *Imported) skip(id, title, reason string) {
	if r.Skipped++; len(r.SkippedBeads) < maxNotes {
		r.SkippedBeads = append(r.SkippedBeads, dispatch.Note{ID: id, Title: title, Reason: reason})
	}
}

// Import takes in what is newer in a bd file, all or nothing.
func (g *Graph) Import(ctx context.Context, project string, file *beadsfile.Skimmed) (result *Imported, err error) {
	err = g.transact(ctx, project, db.Bulk, func(tx *db.Tx) error {
		return g.editIn(ctx, tx, project, func(e *Edit) error {
			result, err = e.importFile(ctx, file)
			return err
		})
	})
	return result, err
}

// importer writes past the edit, a chunk at a time: a file's beads keep their own
// times and their untidy edges, and there may be too many to hold twice.
type importer struct {
	*Edit
	Imported
	inFile map[string]bead.Status // by id
	first  bool                   // the project had no beads
	taken  map[string]int         // by id: the line of each that was created or replaced

	unreadable map[int]int // by line: the place in Warnings of the one that may hold its bead
}

func (e *Edit) importFile(ctx context.Context, file *beadsfile.Skimmed) (*Imported, error) {
	hadBeads, err := e.Tx.BeadAny(ctx, e.Project.ID)
	if err != nil {
		return nil, err
	}
	im := &importer{Edit: e, first: !hadBeads, inFile: make(map[string]bead.Status, len(file.Beads)), taken: map[string]int{}}
	im.Warnings, im.unreadable = slices.Clone(file.Warnings[:min(len(file.Warnings), maxNotes)]), file.Unreadable
	var ids []string // without tombstones, which are often another project's beads, cleared out
	for i := range file.Beads {
		b := &file.Beads[i]
		if im.inFile[b.ID] = b.Status; b.Status != bead.Tombstone {
			ids = append(ids, b.ID)
		}
	}
	if e.Project.FilePrefix == "" {
		e.Project.FilePrefix = bead.CommonPrefix(ids)
	}
	for chunk := range file.Chunks(linesAtOnce) {
		if err := im.importBeads(ctx, chunk); err != nil {
			return nil, err
		}
	}
	for chunk := range slices.Chunk(file.Records, chunkSize) {
		if err := im.importRecords(ctx, chunk); err != nil {
			return nil, err
		}
	}
	if len(im.taken) == 0 {
		return &im.Imported, nil
	}
	if err := im.checkShape(ctx); err != nil {
		return nil, err
	}
	e.stirred, e.ripple.imported = true, true
	return &im.Imported, e.Flush(ctx)
}

func (im *importer) importBeads(ctx context.Context, entries []beadsfile.Entry) error {
	var ids []string
	for i := 0; i < len(entries) && !im.first; i++ {
		ids = append(ids, entries[i].ID)
	}
	stored, err := im.GetMany(ctx, ids)
	if err != nil {
		return err
	}
	lines, err := im.lines(ctx, stored)
	if err != nil {
		return err
	}
	place := make(map[string]int, len(stored))
	for i, t := range stored {
		place[t.ID] = i
	}
	var replaced []string
	var beads []*bead.Tracked
	var accepted []*beadsfile.Entry
	for i := range entries {
		entry := &entries[i]
		var before *bead.Tracked
		if at, exists := place[entry.ID]; exists {
			if before = stored[at]; beadsfile.SameJSON(lines[at], entry.Source) {
				im.Unchanged++
				im.warnOfHold(entry, before)
				continue
			}
			if reason := before.RefuseLine(&entry.Bead); reason != "" {
				im.skip(entry.ID, entry.Title, reason)
				continue
			}
			replaced = append(replaced, entry.ID)
		}
		beads, accepted = append(beads, im.accept(before, entry)), append(accepted, entry)
	}
	im.Created, im.Updated = im.Created+len(beads)-len(replaced), im.Updated+len(replaced)
	if err := im.warnOfEdges(ctx, accepted); err != nil {
		return err
	}
	return im.write(ctx, replaced, beads, accepted)
}

func (im *importer) accept(before *bead.Tracked, entry *beadsfile.Entry) *bead.Tracked {
	t := bead.FromLine(before, entry.Bead, im.Now)
	t.ID = strings.Clone(t.ID) // it outlives the chunk, and would keep the whole line alive
	im.taken[t.ID] = entry.Line
	im.warnOfHold(entry, t)
	epic.Resume(t)
	sure := t.GuessStanding(im.inFile)
	diff := bead.Compare(before, t)
	im.ripple.add(before, t, diff)
	if im.first { // whatever has an edge to it is in the file too, and answers for itself
		if delete(im.ripple.targets, t.ID); sure {
			delete(im.ripple.stale, t.ID)
		}
	}
	detail := t.Title
	if before != nil {
		detail = strings.Join(append([]string{"a newer line"}, diff.Fields...), "; ")
		// The row is written anew with a guessed standing, so its children cannot go by what changed.
		im.ripple.targets[t.ID], im.ripple.stale[t.ID] = true, true
	}
	im.log.Add(events.Event{Kind: "bead.imported", Actor: im.actor, BeadID: t.ID, Detail: detail})
	return t
}

func (im *importer) write(ctx context.Context, replaced []string, beads []*bead.Tracked, entries []*beadsfile.Entry) error {
	project := im.Project.ID
	if len(beads) == 0 {
		return nil
	}
	if err := im.Tx.BeadDelete(ctx, project, replaced); err != nil {
		return err
	}
	if err := im.insert(ctx, beads); err != nil {
		return err
	}
	var comments []db.CommentInsertParams
	for _, t := range beads {
		for i, c := range t.Comments {
			comments = append(comments, commentRow(project, t.ID, i+1, c))
		}
	}
	if _, err := im.Tx.CommentInsert(ctx, comments); err != nil {
		return err
	}
	if _, err := im.Tx.BeadLineInsert(ctx, db.Map(entries, func(entry *beadsfile.Entry) db.BeadLineInsertParams {
		return db.BeadLineInsertParams{ProjectID: project, BeadID: entry.ID, Line: entry.Source}
	})); err != nil {
		return err
	}
	return im.log.Write(ctx, im.Tx, im.Project.Name, im.Now)
}

// importRecords takes in the lines that are no bead. They carry no time, so what is stored stays.
func (im *importer) importRecords(ctx context.Context, records []beadsfile.Record) error {
	rows, err := im.Tx.OtherLineGet(ctx, im.Project.ID, db.Map(records, func(r beadsfile.Record) string { return r.Key }))
	if err != nil {
		return err
	}
	stored := db.Index(rows, func(r *db.OtherLineGetRow) string { return r.Key })
	var keys []string
	var lines [][]byte
	for _, r := range records {
		switch row := stored[r.Key]; {
		case row == nil:
			keys, lines = append(keys, r.Key), append(lines, r.Source)
		case !beadsfile.SameJSON(row.Line, r.Source):
			im.skip(r.Key, "", "a different memory is stored under this key; change it with remember")
		}
	}
	return im.Tx.OtherLinePut(ctx, im.Project.ID, keys, lines)
}

// checkShape refuses a cycle of parents, and warns of any other cycle that the file has a part in.
func (im *importer) checkShape(ctx context.Context) error {
	web, toParents, err := im.web(ctx, false)
	if err != nil {
		return err
	}
	lines := im.taken
	lastLine := func(ids []string) int { return slices.Max(db.Map(ids, func(id string) int { return lines[id] })) }
	switch cycle, tooDeep := bead.CheckParents(toParents); {
	case cycle != nil:
		return problem.Invalidf("line %d: these beads are each other's parents: %s", lastLine(cycle), cycle)
	case tooDeep != "" && lines[tooDeep] > 0:
		return problem.New(problem.Invalid, "too_deep", "line %d: %v", lines[tooDeep], depthError(tooDeep))
	case tooDeep != "":
		return depthError(tooDeep)
	}
	cycles := web.Cycles()
	im.Project.MayHaveCycles = len(cycles) > 0
	for _, cycle := range cycles {
		if line := lastLine(cycle); line > 0 {
			im.Warnings.add("line %d: these beads wait for each other, a cycle that only closing one or removing an edge can end: %s", line, cycle)
		}
	}
	return nil
}

// warnOfHold adds, to the warning about a line, that it holds its bead. It does not once that is approved or closed.
func (im *importer) warnOfHold(entry *beadsfile.Entry, t *bead.Tracked) {
	at, warned := im.unreadable[entry.Line]
	if warned && at < len(im.Warnings) && t.Hold.Kind == bead.HoldStuck && t.Status.Live() {
		im.Warnings[at] += ", and holds the bead from dispatch"
	}
}

// warnOfEdges names the beads whose edges lead nowhere, or to several parents.
func (im *importer) warnOfEdges(ctx context.Context, entries []*beadsfile.Entry) error {
	var outside []string
	for _, entry := range entries {
		for _, edge := range entry.Edges {
			if im.inFile[edge.Target] == "" {
				outside = append(outside, edge.Target)
			}
		}
	}
	stored, err := im.statuses(ctx, outside)
	for _, entry := range entries {
		for _, oddity := range entry.Oddities(func(id string) bool { return im.inFile[id] != "" || stored[id] != "" }) {
			im.Warnings.add("line %d: %s %s", entry.Line, entry.ID, oddity)
		}
	}
	return err
}

package graphfile

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/project"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// oldProject is what is remembered of a project that is being started over.
type oldProject struct {
	folder   *dispatch.Folder
	contents []content
}

// content is a bead, a person's comment or edit, or a memory: something that running the project again would not bring back.
type content struct {
	key  contentKey
	note dispatch.Note
}

// contentKey identifies a content. The key of a bead itself has only the id.
type contentKey struct {
	id, field string
	value     bead.Digest
}

func (c content) isEdit() bool {
	return c.key.field != "" && !strings.HasPrefix(c.key.field, bead.CommentField)
}

// startOver deletes the project for a fresh plan. It returns nil if there is none.
func startOver(ctx context.Context, tx *db.Tx, name string, plan *Plan) (*oldProject, error) {
	p, err := project.Lock(ctx, tx, name)
	if problem.Code(err) == "project_not_found" {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	v := graph.NewView(tx, p)
	if err := checkFolder(v, plan); err != nil {
		return nil, err
	}
	if err := refuseDuringOthersRun(v, plan, "delete it"); err != nil {
		return nil, err
	}
	old := &oldProject{folder: p.Folder}
	old.contents, err = listContents(ctx, v, true)
	if err != nil {
		return nil, err
	}
	if !plan.DryRun { // A dry run must be able to say what would be lost before any peer is stopped for it.
		return old, graph.DeleteLocked(ctx, tx, p)
	}
	return old, graph.DeleteRowAndBeads(ctx, tx, p)
}

// handOver gives the new project the old one's folder, and lists what the old one had and it lacks.
func (old *oldProject) handOver(ctx context.Context, e *graph.Edit, result *Applied) error {
	if old.folder != nil {
		e.Project.Folder = old.folder
	}
	contents, err := listContents(ctx, e.View, false)
	kept := make(map[contentKey]bool, len(contents))
	for _, c := range contents {
		kept[c.key] = true
	}
	for _, c := range old.contents {
		if kept[c.key] || c.isEdit() && !kept[contentKey{id: c.key.id}] { // A lost bead is named once, without its edits.
			continue
		}
		result.LostCount++
		if len(result.Lost) < maxNotes {
			result.Lost = append(result.Lost, c.note)
		}
	}
	return err
}

// automatedActors matches the names that workers and Heddle itself act under.
var automatedActors = lazyregexp.New(`^(peer [0-9]+|` + events.System + `)$`)

// listContents lists the project's beads, their fields and its memories. With skipReproducible, it leaves out
// the fields that starting over would bring back: those from a line or a plan, and what running a bead did.
func listContents(ctx context.Context, v *graph.View, skipReproducible bool) (contents []content, err error) {
	if err := v.Walk(ctx, db.BeadListParams{WithDeleted: true}, func(beads []*bead.Tracked) error {
		if err := v.LoadComments(ctx, beads); err != nil {
			return err
		}
		var reproducible map[contentKey]bool
		if skipReproducible {
			reproducible, err = reproducibleFields(ctx, v, beads)
			if err != nil {
				return err
			}
		}
		for _, t := range beads {
			contents = append(contents, slices.DeleteFunc(contentsOf(t), func(c content) bool { return reproducible[c.key] })...)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	memories, err := v.Tx.OtherLineList(ctx, db.OtherLineListParams{ProjectID: v.Project.ID, Prefix: beadsfile.MemoryPrefix, PageSize: math.MaxInt32})
	for _, row := range memories {
		m, _ := beadsfile.Record{Source: row.Line}.Memory()
		contents = append(contents, content{keyOf(row.Key, "", m.Value), dispatch.Note{ID: row.Key, Title: m.Key, Reason: "the memory"}})
	}
	return contents, err
}

func keyOf(id, field, value string) contentKey { return contentKey{id, field, bead.DigestOf(value)} }

func contentsOf(t *bead.Tracked) []content {
	note := func(what string) dispatch.Note { return dispatch.Note{ID: t.ID, Title: t.Title, Reason: what} }
	fields := t.Bead.Fields()
	if t.Status == bead.Tombstone {
		return []content{{keyOf(t.ID, bead.FieldStatus, fields[bead.FieldStatus]), note("its deletion")}}
	}
	contents := []content{{contentKey{id: t.ID}, note("the bead")}}
	for _, c := range t.Comments {
		if !automatedActors().MatchString(c.Author) {
			contents = append(contents, content{keyOf(t.ID, bead.CommentField+c.Author, c.Text), note("a comment by " + c.Author)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch key := keyOf(t.ID, name, fields[name]); {
		case name == bead.FieldClosed, strings.HasPrefix(name, bead.CommentField):
		case name == bead.FieldStatus:
			contents = append(contents, content{key, note("its status, " + string(t.Status))})
		default:
			contents = append(contents, content{key, note("an edit of " + bead.DescribeField(name))})
		}
	}
	return contents
}

// reproducibleFields gives the keys of the beads' fields that came from a line or a plan, or that a worker or Heddle changed.
func reproducibleFields(ctx context.Context, v *graph.View, beads []*bead.Tracked) (map[contentKey]bool, error) {
	ids, keys := bead.IDs(beads), map[contentKey]bool{}
	add := func(id string, fields bead.Fields) {
		for name, value := range fields {
			keys[keyOf(id, name, value)] = true
		}
	}
	lines, linesErr := v.Tx.BeadLineGet(ctx, v.Project.ID, ids)
	entries, entriesErr := v.Tx.PlanEntryListOfBeads(ctx, v.Project.ID, ids)
	changes, err := v.Tx.EventListTimesByActors(ctx, ids, v.Project.Name, automatedActors().String())
	if err := cmp.Or(linesErr, entriesErr, err); err != nil {
		return nil, err
	}
	for _, row := range lines {
		line, _ := beadsfile.Parse(row.Line) // It was read when it was stored.
		add(row.BeadID, line.Tracked.Fields())
	}
	for _, row := range entries {
		var draft bead.Draft
		_ = json.Unmarshal(row.Entry, &draft) // It was checked when it was stored.
		planned, _ := draft.Build("", v.Now)
		add(row.BeadID, planned.Fields())
	}
	for _, t := range beads { // The start and the success of an attempt leave no stamp.
		if status := t.Fields()[bead.FieldStatus]; t.Status == bead.Open || t.Stamps.Of(bead.FieldStatus).Value != bead.DigestOf(status) {
			keys[keyOf(t.ID, bead.FieldStatus, status)] = true
		}
	}
	byID := lists.Index(beads, func(t *bead.Tracked) string { return t.ID })
	for _, change := range changes {
		t := byID[change.BeadID]
		for name, stamp := range t.Stamps.Fields {
			if stamp.At.Equal(change.At) {
				keys[contentKey{t.ID, name, stamp.Value}] = true
			}
		}
	}
	return keys, nil
}

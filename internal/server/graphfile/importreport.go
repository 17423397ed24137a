package graphfile

import (
	"context"
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file has what an import reports, and the checks that lead to its warnings and refusals.

// maxNotes bounds each list of notes or warnings in a result.
const maxNotes = 1000

// Imported says what an import did.
type Imported struct {
	Created, Updated, Unchanged, Skipped int
	Memories                             int // that were added, or got a new value
	Renamed                              []Renaming
	Waiting                              []string // the skipped beads whose lines can be merged once their attempts have ended
	SkippedBeads, Conflicts              []dispatch.Note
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
	r.Skipped++
	if len(r.SkippedBeads) < maxNotes {
		r.SkippedBeads = append(r.SkippedBeads, dispatch.Note{ID: id, Title: title, Reason: reason})
	}
}

func (r *Imported) noteConflict(id, title, reason string) {
	if len(r.Conflicts) < maxNotes {
		r.Conflicts = append(r.Conflicts, dispatch.Note{ID: id, Title: title, Reason: reason})
	}
}

// checkShape refuses a cycle of parents, and warns of any other cycle that includes a bead from the file.
func (im *importer) checkShape(ctx context.Context) error {
	waits, toParents, err := im.edit.WaitGraph(ctx, false)
	if err != nil {
		return err
	}
	lines := im.written
	lastLine := func(ids []string) int { return slices.Max(lists.Map(ids, func(id string) int { return lines[id] })) }
	switch cycle, tooDeep := bead.CheckParents(toParents); {
	case cycle != nil:
		return problem.Invalidf("line %d: these beads are each other's parents: %s", lastLine(cycle), cycle)
	case tooDeep != "" && lines[tooDeep] > 0:
		return problem.New(problem.Invalid, "too_deep", "line %d: %v", lines[tooDeep], graph.DepthError(tooDeep))
	case tooDeep != "":
		return graph.DepthError(tooDeep)
	}
	cycles := waits.Cycles()
	im.edit.Project.MayHaveCycles = len(cycles) > 0
	for _, cycle := range cycles {
		if line := lastLine(cycle); line > 0 {
			im.report.Warnings.add("line %d: these beads wait for each other, a cycle that only closing one or removing an edge can end: %s", line, cycle)
		}
	}
	return nil
}

// warnOfHold extends the warning about an unreadable line to say that its bead is held, unless the bead has been
// approved or closed.
func (im *importer) warnOfHold(line int, t *bead.Tracked) {
	at, warned := im.file.Unreadable[line]
	if warned && at < len(im.report.Warnings) && t.Hold.Kind == bead.HoldStuck && t.Status.Live() {
		im.report.Warnings[at] += ", and holds the bead from dispatch"
	}
}

// warnOfEdges names the beads whose edges lead nowhere, or to several parents.
func (im *importer) warnOfEdges(ctx context.Context, writes []replacement) error {
	var outside []string
	for _, w := range writes {
		for _, edge := range w.after.Edges {
			if im.inFile[edge.Target] == "" {
				outside = append(outside, edge.Target)
			}
		}
	}
	stored, err := im.edit.Statuses(ctx, outside)
	for _, w := range writes {
		for _, oddity := range w.after.Oddities(func(id string) bool { return im.inFile[id] != "" || stored[id] != "" }) {
			im.report.Warnings.add("line %d: %s %s", w.line, w.after.ID, oddity)
		}
	}
	return err
}

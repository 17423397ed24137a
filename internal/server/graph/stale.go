package graph

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/sweep"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Stale lists the stale beads among a bead and its descendants, or in the whole project if the ref has no id.
func (g *Graph) Stale(ctx context.Context, ref Ref) (sweep.Report, error) {
	return ReadValue(ctx, g, ref.Project, func(v *View) (sweep.Report, error) {
		family, err := v.Family(ctx, ref.ID)
		if err != nil {
			return sweep.Report{}, err
		}
		return FindStale(ctx, v, family)
	})
}

// FindStale lists the stale beads in scope. A nil scope is the whole project.
func FindStale(ctx context.Context, v *View, scope []string) (report sweep.Report, err error) {
	ids, err := v.Tx.SweepListClosed(ctx, v.Project.ID, scope)
	if err != nil {
		return report, err
	}
	history, err := readHistory(ctx, v, ids)
	if err != nil {
		return report, err
	}
	report = history.Report(ids)
	if report.Count == 0 {
		return report, nil
	}
	cards, err := v.Tx.CardGetMany(ctx, v.Project.ID, lists.Map(report.Beads, func(n dispatch.Note) string { return n.ID }))
	if err != nil {
		return report, err
	}
	byID := lists.Index(cards, func(c *db.CardGetManyRow) string { return c.ID })
	for i, note := range report.Beads {
		report.Beads[i].Title = byID[note.ID].Title
	}
	return report, nil
}

// historyReader gathers a sweep.History. It reads no text and no output, so that a whole project's fits in memory.
type historyReader struct {
	view    *View
	history *sweep.History
	specs   map[string]string // by bead: the spec of the attempt that closed it
}

// readHistory reads what is needed to judge the beads.
func readHistory(ctx context.Context, v *View, ids []string) (*sweep.History, error) {
	h := &sweep.History{Settings: &v.Project.Settings, Beads: map[string]*bead.Tracked{}, Ran: map[string]sweep.Ran{}}
	r := historyReader{view: v, history: h, specs: map[string]string{}}
	judged, err := r.readBeads(ctx, ids)
	if err != nil || !slices.ContainsFunc(judged, (*bead.Tracked).HasResult) {
		return h, err
	}
	ids, err = r.readUpstream(ctx, judged)
	if err != nil {
		return nil, err
	}
	if err := r.readWorkers(ctx); err != nil {
		return nil, err
	}
	unplanned, err := v.Tx.SweepListUnplanned(ctx, v.Project.ID, ids)
	h.Unplanned = lists.Set(unplanned)
	return h, err
}

// maxRounds is how many steps up the graph are taken one by one. Past that, reading every result at once is quicker.
const maxRounds = 16

// readUpstream reads the inputs of the beads, and theirs in turn. It lists the beads whose inputs it has read.
func (r historyReader) readUpstream(ctx context.Context, beads []*bead.Tracked) (followed []string, _ error) {
	h, seen := r.history, map[string]bool{}
	var next []*bead.Tracked
	var follow func(*bead.Tracked)
	follow = func(t *bead.Tracked) {
		if seen[t.ID] {
			return
		}
		seen[t.ID] = true
		if t.IsMatrix {
			for _, child := range h.Inputs(t) {
				follow(child)
			}
		} else if t.HasResult() {
			next = append(next, t)
		}
	}
	for _, t := range beads {
		if !t.IsMatrix { // Its children are not read yet.
			follow(t)
		}
	}
	for round := 0; len(next) > 0; round++ {
		if round == maxRounds {
			all, err := r.view.Tx.SweepListClosed(ctx, r.view.Project.ID, nil)
			if err == nil {
				_, err = r.readBeads(ctx, all)
			}
			if err != nil {
				return nil, err
			}
			for _, id := range all {
				if t := h.Beads[id]; !t.IsMatrix {
					follow(t)
				}
			}
		}
		beads, next = next, nil
		if err := r.readInputs(ctx, beads); err != nil {
			return nil, err
		}
		followed = append(followed, bead.IDs(beads)...)
		for _, t := range beads {
			for _, input := range h.Inputs(t) {
				follow(input)
			}
		}
	}
	return followed, nil
}

// readBeads adds those of the beads that the history lacks, and returns them.
func (r historyReader) readBeads(ctx context.Context, ids []string) (added []*bead.Tracked, err error) {
	h := r.history
	ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool { return h.Beads[id] != nil })
	for chunk := range slices.Chunk(ids, chunkSize) {
		rows, err := r.view.Tx.SweepGetBeads(ctx, r.view.Project.ID, chunk)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			t, err := trackJudged(row)
			if err != nil {
				return nil, err
			}
			added, h.Beads[t.ID] = append(added, t), t
			if row.RanSpecID != "" {
				h.Ran[t.ID], r.specs[t.ID] = sweep.Ran{WorkerName: row.RanWorker}, row.RanSpecID
			}
		}
	}
	return added, nil
}

func trackJudged(row *db.SweepGetBeadsRow) (t *bead.Tracked, err error) {
	t = &bead.Tracked{
		Bead:     bead.Bead{ID: row.ID, Status: row.Status, Labels: row.Labels, IsMatrix: row.IsMatrix, Params: row.Params},
		Progress: bead.Progress{ClosedBy: row.ClosedBy, Output: row.Output},
	}
	if row.Ran != nil {
		err = json.Unmarshal(row.Ran, &t.Record.Ran)
	}
	if err == nil && row.Stamps != nil {
		err = json.Unmarshal(row.Stamps, &t.Stamps)
	}
	return t, err
}

func (r historyReader) readWorkers(ctx context.Context) error {
	workers, err := fleet.ReadSpecs(ctx, r.view.Tx, slices.Collect(maps.Values(r.specs)))
	for id, spec := range r.specs {
		ran := r.history.Ran[id]
		ran.Worker = workers[spec]
		r.history.Ran[id] = ran
	}
	return err
}

// readInputs gives the beads their edges, and adds their present inputs, with the results of those and of their recorded ones.
func (r historyReader) readInputs(ctx context.Context, beads []*bead.Tracked) error {
	for chunk := range slices.Chunk(beads, chunkSize) {
		if err := r.view.loadEdges(ctx, chunk); err != nil {
			return err
		}
	}
	inputs := map[string]bead.Digest{} // Only its keys are used.
	for _, t := range beads {
		given, err := t.Record.Ran.Inputs.Digests()
		if err != nil {
			return err
		}
		maps.Copy(inputs, given)
		for _, e := range t.Edges {
			if e.Type.Structural() { // A report names a parent in place of its children, if it is a matrix and they have all changed.
				inputs[e.Target] = ""
			}
		}
	}
	added, err := readResults(ctx, r.view.Tx, r.view.Project.ID, &r.history.Results, slices.Collect(maps.Keys(inputs)))
	if err == nil {
		_, err = r.readBeads(ctx, added)
	}
	return err
}

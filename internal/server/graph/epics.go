package graph

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Epic is an epic with its progress and its verdicts.
type Epic struct {
	*bead.Tracked
	State                    epic.State
	Children, ClosedChildren int
	Rounds                   []epic.Round
}

// epics is the part of an edit that moves epics on.
type epics struct{ edit *Edit }

// review moves on the epics and matrices whose children changed, and the epics that waited only for a blocker.
func (x epics) review(ctx context.Context, d *dirty) error {
	e := x.edit
	parents := slices.Sorted(maps.Keys(d.children))
	if err := e.TakeMany(ctx, slices.Concat(parents, d.epics)); err != nil {
		return err
	}
	for _, id := range parents {
		t := e.Taken(id)
		if t != nil && t.IsMatrix {
			t.FollowChildren(e.Now)
			continue
		}
		if t == nil || t.Type != bead.Epic || !t.Status.Live() {
			continue
		}
		change, err := describeChildren(ctx, e.View, t, d)
		if err != nil {
			return err
		}
		noteStep(e, t, epic.ChildrenChanged(t, change, e.Now))
	}
	for _, id := range d.epics {
		epic.Conclude(e.Taken(id), e.Now)
	}
	return nil
}

func describeChildren(ctx context.Context, v *View, t *bead.Tracked, d *dirty) (c epic.Change, err error) {
	c = epic.Change{Children: d.children[t.ID], Imported: d.imported}
	c.ClosedChild, err = onlyClosedChildren(ctx, v, t)
	if err != nil || !c.Imported || t.LiveChild == "" || !t.HasLabel(epic.LabelPassed) {
		return c, err
	}
	count, err := v.Tx.EdgeCountChildren(ctx, t.ID, v.Project.ID)
	if err != nil {
		return c, err
	}
	child, err := v.Get(ctx, t.LiveChild)
	c.OnlyDocsLeft = err == nil && child.HasLabel(epic.LabelDocs) && count.Children == count.Closed+1
	return c, err
}

// onlyClosedChildren reports whether the bead has children, and none that is live.
func onlyClosedChildren(ctx context.Context, v *View, t *bead.Tracked) (bool, error) {
	if t.LiveChild != "" {
		return false, nil
	}
	count, err := v.Tx.EdgeCountChildren(ctx, t.ID, v.Project.ID)
	return count.Closed > 0, err
}

func noteStep(e *Edit, t *bead.Tracked, step epic.Step) {
	switch step {
	case epic.NowAwaiting:
		e.note(t, "epic.awaiting", "all its children are closed; it awaits a verdict")
	case epic.NowStale:
		e.note(t, "epic.stale", "it has open children again, and is validated when they close")
	case epic.NowClosed, epic.Nothing: // Storing a close writes its own event.
	}
}

// PostVerdict decides on an epic that awaits a verdict.
func (g *Graph) PostVerdict(ctx context.Context, ref Ref, v *epic.Verdict, key db.Key) (Epic, error) {
	if err := v.Check(); err != nil {
		return Epic{}, err
	}
	return g.changeEpic(ctx, ref, key, func(e *Edit, t *bead.Tracked) error {
		if t.Phase != bead.Awaiting {
			closedChild, err := onlyClosedChildren(ctx, e.View, t)
			if err != nil {
				return err
			}
			return problem.New(problem.Conflict, "no_verdict_awaited", "epic %s awaits no verdict: its state is %s", t.ID, epic.StateOf(t, closedChild))
		}
		return epics{e}.applyVerdict(ctx, t, v, nil)
	})
}

// Revalidate starts another round on an epic.
func (g *Graph) Revalidate(ctx context.Context, ref Ref) (Epic, error) {
	return g.changeEpic(ctx, ref, db.Key{}, func(e *Edit, t *bead.Tracked) error {
		closedChild, err := onlyClosedChildren(ctx, e.View, t)
		if err != nil {
			return err
		}
		step, err := epic.Revalidate(t, closedChild, e.Now)
		noteStep(e, t, step)
		return err
	})
}

func (g *Graph) changeEpic(ctx context.Context, ref Ref, key db.Key, fn func(e *Edit, t *bead.Tracked) error) (Epic, error) {
	return editOnce(ctx, g, ref.Project, key, func(e *Edit) (Epic, error) {
		t, err := onlyEpic(e.take(ctx, ref.ID))
		if err == nil {
			err = fn(e, t)
		}
		if err == nil {
			err = e.Flush(ctx)
		}
		if err != nil {
			return Epic{}, err
		}
		return readEpic(ctx, e.View, ref.ID)
	})
}

func onlyEpic(t *bead.Tracked, err error) (*bead.Tracked, error) {
	t, err = usable(t, err)
	if err == nil && t.Type != bead.Epic {
		return nil, problem.New(problem.Conflict, "not_an_epic", "%s is of type %s, not an epic", t.ID, t.Type)
	}
	return t, err
}

// Backfill starts the validation of the epics whose children were all closed by imports.
func (g *Graph) Backfill(ctx context.Context, project string) ([]string, error) {
	return editOnce(ctx, g, project, db.Key{}, func(e *Edit) (started []string, err error) {
		live, err := e.All(ctx, db.BeadListParams{Types: []string{string(bead.Epic)}, Live: true})
		if err != nil {
			return nil, err
		}
		for _, t := range live {
			complete, err := onlyClosedChildren(ctx, e.View, t)
			if err != nil {
				return nil, err
			}
			if complete && t.Phase == bead.Working {
				e.adopt(t)
				noteStep(e, t, epic.ChildrenChanged(t, epic.Change{ClosedChild: true}, e.Now))
				started = append(started, t.ID)
			}
		}
		return started, nil
	})
}

// applyVerdict records the round, and files what the verdict asks for. by is nil for a person's verdict.
func (x epics) applyVerdict(ctx context.Context, t *bead.Tracked, v *epic.Verdict, by *filer) error {
	e := x.edit
	earlier, err := readRounds(ctx, e.View, t.ID)
	if err != nil {
		return err
	}
	var idErr error
	childID := func() string {
		id, err := e.ids.next(ctx, t.ID)
		idErr = cmp.Or(idErr, err)
		return id
	}
	round := len(earlier) + 1
	decision := e.Project.Settings.EpicValidation.Decide(t, v, round, e.Project.Prefix(), childID, e.Now)
	if idErr != nil {
		return idErr
	}
	facts := &event.Facts{Round: round, Outcome: "unmet"}
	if *v.Met {
		facts.Outcome = "met"
	}
	e.NoteEvent(events.Event{Kind: "epic.verdict", BeadID: t.ID, Detail: fmt.Sprintf("round %d: %s", round, decision.Outcome), Facts: facts})
	switch {
	case t.Phase == bead.Parked:
		e.note(t, "epic.parked", t.Failure)
	case t.Status == bead.Closed:
		e.note(t, "bead.closed", t.CloseReason)
	}
	gaps, err := x.fileGaps(ctx, decision.Children)
	if err != nil {
		return err
	}
	findings, err := x.fileFindings(ctx, decision.Findings)
	if err != nil {
		return err
	}
	if by != nil {
		if err := by.limit(ctx, slices.Concat(gaps, findings)); err != nil {
			return err
		}
	}
	return e.Tx.VerdictInsert(ctx, db.VerdictInsertParams{ProjectID: e.Project.ID, BeadID: t.ID, Round: round, Verdict: *v, GivenBy: e.actor, GivenAt: e.Now})
}

// fileGaps files an epic's new children. A dependency that names no bead
// becomes a note: a validator's loose wording should not cost the verdict.
func (x epics) fileGaps(ctx context.Context, drafts []bead.Draft) (filed []*bead.Tracked, err error) {
	e := x.edit
	var named []string
	for _, d := range drafts {
		named = append(named, d.DependsOn...)
	}
	statuses, err := e.Statuses(ctx, named)
	if err != nil {
		return nil, err
	}
	for _, d := range drafts {
		statuses[d.ID] = bead.Open
	}
	for i, d := range drafts {
		var unknown []string
		d.DependsOn = slices.DeleteFunc(d.DependsOn, func(id string) bool {
			gone := statuses[id] == "" || statuses[id] == bead.Tombstone
			if gone {
				unknown = append(unknown, id)
			}
			return gone
		})
		if len(unknown) > 0 {
			d.Notes += "The verdict had this depend on what is neither a gap nor a bead: " + strings.Join(unknown, "; ")
		}
		t, err := e.Create(ctx, &d, "gaps", i)
		if err != nil {
			return nil, err
		}
		filed = append(filed, t)
	}
	return filed, nil
}

// fileFindings files the structural findings that were never filed before.
func (x epics) fileFindings(ctx context.Context, drafts []bead.Draft) (filed []*bead.Tracked, err error) {
	e := x.edit
	if err := e.TakeMany(ctx, lists.Map(drafts, func(d bead.Draft) string { return d.ID })); err != nil {
		return nil, err
	}
	for i, d := range drafts {
		if e.Taken(d.ID) != nil {
			continue
		}
		t, err := e.Create(ctx, &d, "structural", i)
		if err != nil {
			return nil, err
		}
		filed = append(filed, t)
	}
	return filed, nil
}

// Epic reads one epic.
func (g *Graph) Epic(ctx context.Context, ref Ref) (Epic, error) {
	return ReadValue(ctx, g, ref.Project, func(v *View) (Epic, error) { return readEpic(ctx, v, ref.ID) })
}

// Epics lists epics by id.
func (g *Graph) Epics(ctx context.Context, project string, liveOnly bool, paging db.Paging) (db.Page[Epic], error) {
	return ReadValue(ctx, g, project, func(v *View) (page db.Page[Epic], err error) {
		q := db.BeadListParams{ProjectID: v.Project.ID, Types: []string{string(bead.Epic)}, Live: liveOnly, PageSize: paging.Fetch()}
		if err := paging.Position(&q.AfterID); err != nil {
			return page, err
		}
		rows, err := v.Tx.BeadList(ctx, q)
		if err != nil {
			return page, err
		}
		cut := db.PageOf(paging, rows, func(b *db.Bead) string { return b.ID })
		beads, err := v.link(ctx, cut.Items)
		page = db.Page[Epic]{Items: make([]Epic, len(beads)), Next: cut.Next}
		for i := 0; i < len(beads) && err == nil; i++ {
			page.Items[i], err = describeEpic(ctx, v, beads[i])
		}
		return page, err
	})
}

func readEpic(ctx context.Context, v *View, id string) (Epic, error) {
	t, err := onlyEpic(v.Get(ctx, id))
	if err != nil {
		return Epic{}, err
	}
	return describeEpic(ctx, v, t)
}

func describeEpic(ctx context.Context, v *View, t *bead.Tracked) (Epic, error) {
	count, err := v.Tx.EdgeCountChildren(ctx, t.ID, v.Project.ID)
	if err != nil {
		return Epic{}, err
	}
	rounds, err := readRounds(ctx, v, t.ID)
	return Epic{Tracked: t, State: epic.StateOf(t, count.Closed > 0), Children: count.Children, ClosedChildren: count.Closed, Rounds: rounds}, err
}

func readRounds(ctx context.Context, v *View, id string) ([]epic.Round, error) {
	rows, err := v.Tx.VerdictList(ctx, id, v.Project.ID)
	return lists.Map(rows, func(r *db.Verdict) epic.Round {
		return epic.Round{Round: r.Round, Verdict: r.Verdict, By: r.GivenBy, At: r.GivenAt}
	}), err
}

package planning

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/shaping"
	"github.com/heddle-run/heddle/internal/rules/task"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// maxDescriptionBytes is how much of each open bead's description a planner is given.
const maxDescriptionBytes = 1000

// Brief gives what a planner is told of the request and the project. A nil scope is the whole project.
func (p Project) Brief(r Request, settings *dispatch.Settings, scope map[string]bool) task.Planning {
	brief := task.Planning{
		Replan: r.Replan, Epic: r.Epic, Documents: append([]task.Document{}, r.Documents...), Prefix: p.Prefix, Guide: shaping.Guide,
		OpenBeads: []task.Outline{}, Earlier: []task.Outline{}, Findings: []string{}, Areas: []task.Area{},
		Footprints: p.footprints(&settings.Dispatch), Workers: workersOfBeads(settings), HasValidator: settings.EpicValidation.Worker != "",
	}
	for _, t := range settings.Routing().DispatchedTypes() {
		brief.Types = append(brief.Types, string(t))
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Dispatch.Areas)) {
		brief.Areas = append(brief.Areas, task.Area{Name: name, Tokens: append([]string{}, settings.Dispatch.Areas[name]...)})
	}
	backlog := NewBacklog(p.Beads, scope)
	for _, t := range p.byRelevance(scope) {
		outline := outlineOf(t)
		switch {
		case p.unapproved(t) && t.Status.Live():
			outline.Remark = "it awaits approval"
			brief.Earlier = append(brief.Earlier, outline)
		case p.unapproved(t):
			outline.Remark = "it was rejected: " + t.CloseReason
			brief.Earlier = append(brief.Earlier, outline)
		case !t.Status.Live():
			outline.Remark = "it is done"
			brief.Earlier = append(brief.Earlier, outline)
		case len(brief.OpenBeads) <= task.MaxOutlines: // One more than fit shows that some were left out.
			if why := backlog.Fixed(t.ID); r.Replan && why != "" {
				outline.Remark = "it " + why
			}
			brief.OpenBeads = append(brief.OpenBeads, outline)
		}
	}
	return brief
}

// byRelevance lists the beads that a planner should know of: those in scope first, and then the most urgent.
func (p Project) byRelevance(scope map[string]bool) []*bead.Tracked {
	beads := slices.DeleteFunc(slices.Collect(maps.Values(p.Beads)), func(t *bead.Tracked) bool {
		return !t.Listed() || t.Status == bead.Tombstone || !t.Status.Live() && !p.Earlier[t.ID]
	})
	outside := func(t *bead.Tracked) int {
		if scope[t.ID] {
			return 0
		}
		return 1
	}
	slices.SortFunc(beads, func(a, b *bead.Tracked) int {
		return cmp.Or(outside(a)-outside(b), a.Priority-b.Priority, a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	return beads
}

func outlineOf(t *bead.Tracked) task.Outline {
	return task.Outline{
		ID: t.ID, Title: t.Title, Type: string(t.Type), Status: string(t.Status), Labels: t.Labels, Parent: t.Parent(), DependsOn: waitsFor(t),
		Description: problem.Clean(t.Description, maxDescriptionBytes),
	}
}

func (p Project) footprints(policy *dispatch.Policy) []string {
	labels := map[string]bool{}
	for name := range policy.Areas {
		labels["area:"+name] = true
	}
	for name := range policy.Resources {
		labels["res:"+name] = true
	}
	for _, t := range p.Beads {
		for _, label := range t.Labels {
			if dispatch.IsFootprintLabel(label) {
				labels[label] = true
			}
		}
	}
	return append([]string{}, slices.Sorted(maps.Keys(labels))...)
}

// workersOfBeads leaves out the workers that have another part to play.
func workersOfBeads(s *dispatch.Settings) []string {
	others := []string{s.Planner(), s.EpicValidation.Worker, s.Repository.GateWorker(), s.Repository.ReviewWorker()}
	return slices.DeleteFunc(s.WorkerNames(), func(name string) bool { return name != bead.DefaultWorker && slices.Contains(others, name) })
}

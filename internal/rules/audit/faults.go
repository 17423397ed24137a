package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// fault is a reason that beads are never dispatched.
type fault struct {
	kind Kind
	// holdsChildren is true if the children of such a bead cannot start either.
	holdsChildren bool
	// describe words a finding that has at least one bead.
	describe func(*auditor, *Finding)
}

// faults gives the findings on stuck beads. The one that keeps the most beads from workers comes first.
func (a *auditor) faults() (found []Finding) {
	for _, fault := range []fault{
		{Cycle, true, (*auditor).describeCycles},
		{MissingDependency, true, (*auditor).describeMissingDependencies},
		{Unreadable, true, (*auditor).describeUnreadable},
		{UnknownWorker, false, (*auditor).describeUnknownWorkers},
		{UndispatchedType, false, (*auditor).describeTypes},
		{NeverCloses, false, (*auditor).describeNeverCloses},
		{Unattended, false, (*auditor).describeUnattended},
		{UnknownStatus, false, (*auditor).describeStatuses},
		{EmptyEpic, false, (*auditor).describeEmptyEpics},
	} {
		beads := a.ofKind(fault.kind)
		if fault.kind == NeverCloses { // Its children do run, so it matters only to what waits for it.
			beads = slices.DeleteFunc(beads, func(t *bead.Tracked) bool { return !a.awaited[t.ID] })
		}
		if len(beads) == 0 {
			continue
		}
		f := a.gather(fault.kind, beads)
		f.Never, f.Waiting = true, a.countHeld(bead.IDs(beads), fault.holdsChildren)
		fault.describe(a, &f)
		found = append(found, f)
	}
	slices.SortStableFunc(found, func(x, y Finding) int { return cmp.Compare(len(y.Beads)+y.Waiting, len(x.Beads)+x.Waiting) })
	return found
}

// countHeld counts the work that is in no wave, and waits for one of the stuck beads.
func (a *auditor) countHeld(ids []string, withChildren bool) int {
	dependents := a.waits.Dependents
	if withChildren {
		dependents = a.waits.DependentsOfStart
	}
	held := dependents(ids)
	for id := range a.played {
		delete(held, id)
	}
	return a.countWork(held)
}

func (a *auditor) describeCycles(f *Finding) {
	f.Detail = count(len(f.Beads), "bead waits for itself", "beads wait for each other in a cycle")
	f.Advice = "Remove one edge of each cycle."
	for _, id := range f.shown() {
		waitsFor := a.nextInCycle[id]
		if slices.Contains(a.byID[id].Awaited(), waitsFor) {
			f.Commands = append(f.Commands, a.command("dep remove", []string{id, waitsFor}))
			break
		}
	}
	f.Commands = append(f.Commands, a.command("dep cycles", nil))
}

func (a *auditor) describeMissingDependencies(f *Finding) {
	f.Detail = count(len(f.Beads), "bead depends on one that is gone", "beads depend on ones that are gone")
	f.Advice = "A prerequisite that is absent, deleted, external or rejected is never met. Remove the edge to go on without it."
	for _, id := range f.shown() {
		links := a.byID[id].Links
		f.Commands = append(f.Commands, a.command("dep remove", []string{id, links[slices.IndexFunc(links, bead.Link.Abandoned)].Target}))
	}
}

func (a *auditor) describeUnreadable(f *Finding) {
	f.Detail = count(len(f.Beads), "bead has a line", "beads have lines") + " in the bd file that could not be read"
	f.Advice = "Correct the file and sync it, or approve each bead as it was read."
	f.Commands = []string{a.command("approve", f.shown())}
}

func (a *auditor) describeUnknownWorkers(f *Finding) {
	names := a.Settings.WorkerNames()
	f.Detail = count(len(f.Beads), "bead needs", "beads need") + " a worker that the project lacks"
	f.Advice = "Define that worker in heddle.yaml, or name another with the label worker:NAME. The project has " + problem.Few(names) + "."
	t := a.byID[f.Beads[0].ID]
	var flags []string
	for _, label := range t.Labels {
		if kind, _ := bead.SplitLabel(label); kind == "worker" {
			flags = append(flags, "--remove-label", label)
		}
	}
	if !slices.Contains(names, bead.DefaultWorker) {
		flags = append(flags, "--add-label", "worker:NAME")
	}
	f.Commands = []string{a.command("update", []string{t.ID}, flags...)}
}

func (a *auditor) describeTypes(f *Finding) {
	var types []string
	for _, t := range a.routing.DispatchedTypes() {
		types = append(types, string(t))
	}
	dispatched := len(types)
	for _, n := range f.Beads {
		if t := a.byID[n.ID].Type; len(types) < dispatched+Shown && !slices.Contains(types, string(t)) && t.CheckDispatchable() == nil {
			types = append(types, string(t))
		}
	}
	workType := a.routing.WorkType(bead.Task)
	f.Detail = count(len(f.Beads), "bead has", "beads have") + " a type that no worker is given"
	f.Advice = fmt.Sprintf("Make each %s, or an epic with children if it is too large for one.", withArticle(workType))
	if len(types) > dispatched {
		f.Advice += fmt.Sprintf(" To dispatch them as they are, set dispatch.types to [%s] in heddle.yaml.", strings.Join(types, ", "))
	}
	f.Commands = []string{a.updateAll(f, "--type", string(workType))}
}

func (a *auditor) describeNeverCloses(f *Finding) {
	f.Detail = count(len(f.Beads), "parent that work waits for stays", "parents that work waits for stay") + " open when the children close"
	f.Advice = "Make each an epic: no other type closes with its children."
	f.Commands = []string{a.updateAll(f, "--type", string(bead.Epic))}
}

func (a *auditor) describeUnattended(f *Finding) {
	f.Detail = count(len(f.Beads), "bead is", "beads are") + " under way with no assignee and no worker"
	f.Advice = "Only an open bead is dispatched. Open each again, or close it if it is done."
	f.Commands = []string{a.updateAll(f, "--status", string(bead.Open))}
}

// maxClosed bounds the length of the command that closes what is done.
const maxClosed = 100

func (a *auditor) describeStatuses(f *Finding) {
	f.Detail = count(len(f.Beads), "bead has", "beads have") + " a status that is neither open nor closed"
	f.Advice = "Such a bead is not dispatched, and still blocks others. Close it if it is done, or else open it."
	var done, undone, force []string
	for i, id := range f.BeadIDs() {
		switch t := a.byID[id]; {
		case slices.Contains(doneStatuses, t.Status) && len(done) < maxClosed:
			done = append(done, id)
			if t.Blocked() || t.LiveChild != "" {
				force = []string{"--force"}
			}
		case !slices.Contains(doneStatuses, t.Status) && i < Shown:
			undone = append(undone, id)
		}
	}
	if len(done) > 0 {
		f.Commands = append(f.Commands, a.command("close", done, force...))
	}
	if len(undone) > 0 {
		f.Commands = append(f.Commands, a.command("update", undone, "--status", string(bead.Open)))
	}
}

func (a *auditor) describeEmptyEpics(f *Finding) {
	f.Detail = count(len(f.Beads), "epic has", "epics have") + " no children"
	f.Advice = fmt.Sprintf("No worker is given an epic. File its work as children, or make it %s.", withArticle(a.routing.WorkType(bead.Task)))
	first := f.Beads[0].ID
	f.Commands = []string{a.command("create", []string{"TITLE"}, "--parent", first)}
	// Backlogs often tie an epic's parts to it with edges that block them.
	parts := a.filter(func(t *bead.Tracked, _ verdict) bool {
		return t.Parent() == "" && t.LiveChild == "" && slices.Contains(t.BlockedBy(), first)
	})
	if len(parts) > 0 {
		f.Advice += " If the beads that wait for it are its parts, make them its children."
		f.Commands = []string{a.command("update", bead.IDs(parts[:min(len(parts), Shown)]), "--parent", first)}
	}
}

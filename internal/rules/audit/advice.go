package audit

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// advise makes a finding of beads that others may wait for, and has describe word it if there are any.
func (a *auditor) advise(kind Kind, beads []*bead.Tracked, describe func(*Finding)) Finding {
	f := a.gather(kind, beads)
	if len(beads) > 0 {
		f.Waiting = a.countWork(a.waits.Dependents(bead.IDs(beads)))
		describe(&f)
	}
	return f
}

func (a *auditor) describeNoDefaultWorker(f *Finding) {
	f.Waiting = 0 // Those that wait are mostly among these beads themselves.
	f.Detail = count(len(f.Beads), "bead names", "beads name") + " no worker, and the project has no default"
	f.Advice = "Before you dispatch, define the worker default in heddle.yaml, or label each with one of " + problem.Few(a.Settings.WorkerNames()) + "."
	f.Commands = []string{a.updateAll(f, "--add-label", "worker:NAME")}
}

// waitsOutside finds the stuck beads that are out of scope, and hold up work in it.
func (a *auditor) waitsOutside() Finding {
	strands := map[string]bool{}
	var stranded []string
	for _, t := range a.work {
		if t.StrandedBy != "" && !a.Scope(t.StrandedBy) {
			strands[t.StrandedBy], stranded = true, append(stranded, t.ID)
		}
	}
	beads := a.filter(func(t *bead.Tracked, v verdict) bool {
		return v.role == stuck && !a.Scope(t.ID) && (a.awaited[t.ID] || strands[t.ID])
	})
	if len(beads) == 0 {
		return Finding{}
	}
	held := a.waits.Dependents(slices.Concat(bead.IDs(beads), stranded))
	for _, id := range stranded {
		held[id] = true
	}
	f := a.gather(WaitsOutside, beads)
	f.Waiting = a.countWork(held)
	f.Detail = count(len(beads), "prerequisite elsewhere in the project is", "prerequisites elsewhere in the project are") + " stuck"
	f.Advice = "An audit of the whole project says what to do about each."
	f.Commands = []string{a.command("audit", nil)}
	return f
}

func (a *auditor) describeWaitsForPerson(f *Finding) {
	f.Detail = count(len(f.Beads), "prerequisite is", "prerequisites are") + " waiting for a person, or set aside"
	f.Advice = "Finish each, let a worker have it, or remove the edges to it."
	f.Commands = []string{a.command("why", f.shown()[:1])}
}

func (a *auditor) describeNeedsVerdict(f *Finding) {
	f.Detail = count(len(f.Beads), "epic that work waits for", "epics that work waits for") + " will need a person's verdict"
	f.Advice = "The project has no validator, so that work stops when the children close. Set epicValidation.worker in heddle.yaml, or have each close with its last child."
	f.Commands = []string{a.updateAll(f, "--add-label", epic.LabelSkip)}
}

func (a *auditor) describeStaleClaims(f *Finding) {
	f.Detail = count(len(f.Beads), "claimed bead has", "claimed beads have") + fmt.Sprintf(" not changed for %.0f days", staleAfter.Hours()/24)
	f.Advice = "If nobody is at work on one, open it again for a worker."
	f.Commands = []string{a.command("update", f.shown(), "--status", string(bead.Open))}
}

func (a *auditor) describeFinished(f *Finding) {
	f.Detail = count(len(f.Beads), "parent is still open, though its", "parents are still open, though their") + " children are all closed"
	f.Advice = "Close each, or file what is left as a child."
	validated := func(id string) bool { return a.Settings.EpicValidation.Worker != "" && a.byID[id].Type == bead.Epic }
	if slices.ContainsFunc(f.BeadIDs(), validated) {
		f.Advice = "Have the epics validated, or close each."
		f.Commands = []string{a.command("epic backfill", nil)}
	}
	if closable := slices.DeleteFunc(f.shown(), func(id string) bool { return validated(id) || a.byID[id].Blocked() }); len(closable) > 0 {
		f.Commands = append(f.Commands, a.command("close", closable))
	}
}

// lacking starts a finding on the work that the test picks. It passes over an epic's docs bead, which Heddle wrote.
func (a *auditor) lacking(kind Kind, test func(*bead.Tracked) (reason string, found bool)) Finding {
	f := Finding{Kind: kind}
	for _, t := range a.work {
		if reason, found := test(t); found && !t.HasLabel(epic.LabelDocs) {
			f.Beads = append(f.Beads, note(t, reason))
		}
	}
	return f
}

// unknownAreas finds what are probably misspelt areas. In a project that defines none, an area is just a token.
func (a *auditor) unknownAreas() Finding {
	areas := a.Settings.Dispatch.Areas
	if len(areas) == 0 {
		return Finding{}
	}
	unknown := func(label string) bool {
		kind, name := bead.SplitLabel(label)
		return kind == "area" && len(areas[name]) == 0
	}
	f := a.lacking(UnknownArea, func(t *bead.Tracked) (string, bool) {
		if i := slices.IndexFunc(t.Labels, unknown); i >= 0 {
			return "has the label " + t.Labels[i], true
		}
		return "", false
	})
	if len(f.Beads) == 0 {
		return f
	}
	first := a.byID[f.Beads[0].ID]
	f.Detail = count(len(f.Beads), "bead names", "beads name") + " an area that dispatch.areas lacks"
	f.Advice = "It holds only a token of that name. Add the area in heddle.yaml, or use one of " + problem.Few(slices.Sorted(maps.Keys(areas))) + "."
	f.Commands = []string{a.command("update", []string{first.ID}, "--remove-label", first.Labels[slices.IndexFunc(first.Labels, unknown)], "--add-label", "area:NAME")}
	return f
}

func (a *auditor) withoutAcceptance() Finding {
	// Many beads have their criteria under a heading in another field, which a worker reads just as well.
	heading := regexp.MustCompile(`(?im)^[#*_>\- \t]*(acceptance( criteria)?|success criteria|definition of done|done when)[*_ \t\r]*(:|$)|^[#*_>\- \t]*done when\b`)
	f := a.lacking(NoAcceptance, func(t *bead.Tracked) (string, bool) {
		switch text := strings.TrimSpace(t.Description + "\n" + t.Design + "\n" + t.Notes); {
		case strings.TrimSpace(t.AcceptanceCriteria) != "", a.isExperiment(t):
			return "", false
		case text == "":
			return "has only a title", true
		default:
			return "", !mentionsCriteria(text) || !heading.MatchString(text)
		}
	})
	if len(f.Beads) == 0 {
		return f
	}
	bare := slices.DeleteFunc(slices.Clone(f.Beads), func(n dispatch.Note) bool { return n.Reason == "" })
	f.Beads = slices.Concat(bare, slices.DeleteFunc(f.Beads, func(n dispatch.Note) bool { return n.Reason != "" }))
	f.Detail = count(len(f.Beads), "bead has", "beads have") + " no acceptance criteria"
	if len(bare) > 0 && len(f.Beads) > 1 {
		f.Detail += ", and " + count(len(bare), "of them has", "of them have") + " only a title"
	}
	f.Advice = "Give each a check that can be run, or neither its worker nor a reviewer can tell when it is done."
	f.Commands = []string{a.command("update", f.shown()[:1], "--acceptance", "TEXT")}
	return f
}

// isExperiment reports whether the bead runs a program on its parameters, with no checkout. Advice on writing code does not fit it.
func (a *auditor) isExperiment(t *bead.Tracked) bool {
	return t.Params != "" && a.Settings.Workers[t.Worker()].Coder == "" && !a.Settings.Checkouts(t.Worker())
}

// mentionsCriteria spares most texts the regular expression, which is slow on long ones.
func mentionsCriteria(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{"acceptance", "criteria", "of done", "done when"}, func(word string) bool { return strings.Contains(text, word) })
}

func (a *auditor) withoutFootprint() Finding {
	f := a.lacking(NoFootprint, func(t *bead.Tracked) (string, bool) {
		return "", len(labelsOf(a.Settings.Dispatch.Footprint(t.Labels))) == 0 && (!a.isExperiment(t) || a.Settings.Dispatch.SerialWithoutFootprint)
	})
	if len(f.Beads) == 0 {
		return f
	}
	f.Detail = count(len(f.Beads), "bead has", "beads have") + " no footprint"
	effect := "Nothing keeps such beads out of the same files."
	if a.Settings.Dispatch.SerialWithoutFootprint {
		effect = "Such beads run one at a time."
	}
	f.Advice = effect + " Label the code that each touches."
	f.Commands = []string{a.command("update", f.shown()[:1], "--add-label", "fp:NAME")}
	return f
}

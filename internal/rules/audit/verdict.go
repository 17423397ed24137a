package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// role says who or what will close a live bead.
type role int

const (
	forWorker role = iota // It is dispatched once nothing blocks it.
	reserved              // A person has it, or has set it aside.
	organises             // It is no work: it closes with its children, or belongs to another tool.
	stuck                 // Nothing will close it.
)

// verdict is what the audit makes of one bead by itself, whatever it waits for.
type verdict struct {
	role   role
	kind   Kind   // of the finding that it belongs to, or ""
	reason string // as the rest of a sentence about the bead
}

// staleAfter is how long a claimed bead may go unchanged before its claim is doubted.
const staleAfter = 14 * 24 * time.Hour

// recordTypes are bd's types for what people decide or keep track of. Nobody expects a worker to take one.
var recordTypes = []bead.Type{"decision", "milestone", "event", "convoy"}

// doneStatuses are other trackers' words for closed.
var doneStatuses = []bead.Status{"complete", "completed", "done", "finished", "fixed", "resolved"}

func (a *auditor) judgeAll() map[string]verdict {
	for _, cycle := range a.waits.Cycles() {
		for i, id := range cycle {
			if t := a.byID[id]; t != nil && t.Status.Live() && t.Listed() {
				a.nextInCycle[id] = cycle[(i+1)%len(cycle)]
			}
		}
	}
	verdicts := make(map[string]verdict, len(a.live))
	for _, t := range a.live {
		all := a.judge(t)
		if next := a.nextInCycle[t.ID]; next != "" {
			all = slices.Insert(all, 0, verdict{stuck, Cycle, "waits for " + next})
		}
		verdicts[t.ID] = all[0]
		if faults := slices.DeleteFunc(all[1:], func(v verdict) bool { return v.role != stuck }); len(faults) > 0 {
			a.otherFaults[t.ID] = faults
		}
	}
	return verdicts
}

// judge gives a bead's verdict, and after a fault, those that it would have once that is fixed.
func (a *auditor) judge(t *bead.Tracked) []verdict {
	aside, kept := a.setAside(t), a.keptByPerson(t)
	stranded := t.StrandedBy == t.ID && aside.reason == ""
	switch {
	case stranded && t.LiveChild != "" && !t.Unlisted: // Whoever has it, its children cannot start.
		return []verdict{strandedVerdict(t)}
	case !t.Listed(), a.Busy[t.ID] && t.Type == bead.Epic:
		return []verdict{{role: organises}}
	case a.Busy[t.ID]:
		return []verdict{{role: forWorker}}
	case aside.reason != "":
		return []verdict{aside}
	case kept.reason != "":
		return []verdict{kept}
	case stranded:
		return append([]verdict{strandedVerdict(t)}, a.judgeFields(t)...)
	}
	return a.judgeFields(t)
}

// judgeFields gives the verdicts on the status, the type and the worker of a bead that nobody has kept or set aside.
func (a *auditor) judgeFields(t *bead.Tracked) (all []verdict) {
	dispatched := t.Routing.Dispatches(t.Type)
	if !t.Status.Known() && (t.LiveChild == "" || dispatched) {
		all = append(all, verdict{stuck, UnknownStatus, "has the status " + string(t.Status)})
		if slices.Contains(doneStatuses, t.Status) { // It is to be closed, so nothing else matters.
			return all
		}
	}
	if !dispatched {
		container := a.judgeContainer(t)
		all = append(all, container)
		if container.kind != UndispatchedType {
			return all
		}
	}
	if t.Status.Known() && t.Status != bead.Open {
		all = append(all, verdict{stuck, Unattended, "has the status " + string(t.Status)})
	}
	return append(all, a.judgeWorker(t))
}

func (a *auditor) judgeWorker(t *bead.Tracked) verdict {
	switch {
	case len(a.Settings.Workers) == 0 || a.Settings.CheckWorker(t.Worker()) == nil:
		return verdict{role: forWorker}
	case t.Worker() == bead.DefaultWorker: // The settings are unfinished, which is no fault of the bead's.
		return verdict{role: forWorker, kind: NoDefaultWorker}
	}
	return verdict{stuck, UnknownWorker, "needs the worker " + t.Worker()}
}

func strandedVerdict(t *bead.Tracked) verdict {
	if i := slices.IndexFunc(t.Links, bead.Link.Abandoned); i >= 0 {
		return verdict{stuck, MissingDependency, "depends on " + t.Links[i].Target + ", which is " + t.Links[i].Absence()}
	}
	return verdict{stuck, Unreadable, "is held: " + t.Hold.Reason}
}

// inInbox says, as the rest of a sentence about the bead, why the inbox has it; or "".
func (a *auditor) inInbox(t *bead.Tracked) string {
	switch a.Holds[t.ID] {
	case bead.HoldFailed:
		return "failed: see the inbox"
	case bead.HoldQuestion:
		return "has a question: see the inbox"
	default:
		return ""
	}
}

// setAside gives the verdict on a bead that is held or was put off on purpose, or one with no reason.
func (a *auditor) setAside(t *bead.Tracked) verdict {
	switch {
	case a.inInbox(t) != "":
		return verdict{reserved, WaitsForPerson, a.inInbox(t)}
	case a.Holds[t.ID] == bead.HoldCanceled:
		return verdict{reserved, WaitsForPerson, "was canceled"}
	case t.DeferredUntil().After(a.Now): // It comes back by itself, so no finding asks for it.
		return verdict{role: reserved, reason: "is deferred until " + problem.Time(t.DeferredUntil())}
	case t.SetAside() != "":
		return verdict{reserved, WaitsForPerson, t.SetAside()}
	case t.SetAsideBy != "":
		return verdict{role: reserved, reason: "is under " + t.SetAsideBy + ", which is set aside"}
	}
	return verdict{}
}

// keptByPerson gives the verdict on a bead that is for a person to do, or one with no reason. An epic's assignee is only its owner.
func (a *auditor) keptByPerson(t *bead.Tracked) verdict {
	switch idle := a.Now.Sub(t.UpdatedAt); {
	case t.Type == bead.Epic:
		return verdict{}
	case t.BarringLabel() != "":
		return verdict{reserved, WaitsForPerson, "has the label " + t.BarringLabel()}
	case slices.Contains(recordTypes, t.Type) && !t.Routing.Dispatches(t.Type):
		return verdict{reserved, WaitsForPerson, "is " + withArticle(t.Type)}
	case t.Assignee == "" || !t.Status.Known():
		return verdict{}
	case t.Status == bead.Open:
		return verdict{reserved, WaitsForPerson, "is assigned to " + t.Assignee}
	case idle > staleAfter && !t.UpdatedAt.IsZero():
		return verdict{reserved, StaleClaim, fmt.Sprintf("is claimed by %s, and last changed on %s", t.Assignee, t.UpdatedAt.UTC().Format(time.DateOnly))}
	}
	return verdict{role: reserved, reason: "is claimed by " + t.Assignee}
}

// judgeContainer gives the verdict on a bead of a type that is not dispatched.
func (a *auditor) judgeContainer(t *bead.Tracked) verdict {
	switch {
	case t.LiveChild != "" && t.Type == bead.Epic:
		if unblocked := (bead.Tracked{Bead: t.Bead}); !a.Settings.EpicValidation.ClosesUnaided(&unblocked, a.Now) {
			return verdict{role: organises, kind: NeedsVerdict}
		}
		return verdict{role: organises}
	case t.LiveChild != "":
		return verdict{stuck, NeverCloses, "is " + withArticle(t.Type)}
	case a.closedChild[t.ID]:
		return verdict{role: organises, kind: Finished}
	case t.Type == bead.Epic:
		return verdict{role: stuck, kind: EmptyEpic}
	}
	return verdict{stuck, UndispatchedType, "is " + withArticle(t.Type)}
}

func withArticle(t bead.Type) string {
	if strings.IndexAny(string(t), "aeiou") == 0 {
		return "an " + string(t)
	}
	return "a " + string(t)
}

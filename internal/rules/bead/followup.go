package bead

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Lineage says where a bead came from. It is zero for one that a person filed by hand.
type Lineage struct {
	Plan       string  // the name of the plan's file that made it
	FiledBy    peer.ID // the peer that may change it
	Origin     string  // the bead that a person filed, from which it descends
	Generation int     // 1 for a follow-up of that bead
}

// FollowUpLineage gives the lineage of a bead that one of t's peers files.
func (t *Tracked) FollowUpLineage(by peer.ID) Lineage {
	return Lineage{FiledBy: by, Origin: cmp.Or(t.Origin, t.ID), Generation: t.Generation + 1}
}

// FollowUp makes the draft one that the worker of the given bead files: linked
// to that bead, and unable to hold up any other.
func (d *Draft) FollowUp(of string) error {
	if slices.ContainsFunc(d.Blocks, func(id string) bool { return id != of }) {
		return forbidden("a worker can make only its own bead, %s, wait", of).At("blocks")
	}
	if d.Where(of) == nil {
		d.Dependencies = append(slices.Clip(d.Dependencies), Dependency{ID: of, Type: string(DiscoveredFrom)})
	}
	return nil
}

// LabelManualMerge asks that a person approve the bead's change.
const LabelManualMerge = "merge:manual"

// CheckOwnChange refuses a change by which a worker would escape what others decided
// about its own bead. actor is the name under which the worker's edges are recorded.
func CheckOwnChange(before, after *Tracked, actor string) error {
	if before.Worker() != after.Worker() {
		return forbidden("a worker cannot change the worker: label of its own bead")
	}
	if before.Params != after.Params {
		return forbidden("a worker cannot change the parameters of its own bead")
	}
	for _, label := range before.Labels {
		if (isManualMerge(label) || barsDispatch(label)) && !after.HasLabel(label) {
			return forbidden("a worker cannot take the label %s off its own bead", label)
		}
	}
	added, removed := DiffEdges(before.Edges, after.Edges)
	if slices.ContainsFunc(slices.Concat(added, removed), func(e Edge) bool { return e.Type == ParentChild }) {
		return forbidden("a worker cannot change the parent of its own bead")
	}
	for _, e := range removed {
		// An imported edge may have any name on it, but is older than the bead's first start.
		if its := e.CreatedBy == actor && !e.CreatedAt.Before(before.StartedAt); e.Type.Waits() && !its {
			return forbidden("a worker cannot stop its own bead from waiting for %s, since it did not add that edge", e.Target)
		}
	}
	return nil
}

func forbidden(format string, args ...any) *problem.Error {
	return problem.New(problem.Forbidden, "forbidden", format, args...)
}

// LeftToPerson says, as the rest of a sentence about the bead, how it was kept from dispatch; or "".
// Its type does not count: a feature or an epic may yet be given children.
func (t *Tracked) LeftToPerson() string {
	switch label := t.firstLabel(barsDispatch); {
	case !t.Status.Live() || t.Status == InProgress:
		return ""
	case t.SetAside() != "":
		return t.SetAside()
	case label != "":
		return "has the label " + label
	case t.Assignee != "" && t.Routing.Dispatches(t.Type):
		return "is assigned to " + t.Assignee
	}
	return ""
}

// Needed reports whether a bead that is left to a person needs one now: it
// says so by its label, has a parent, or holds up its filer's bead.
func (t *Tracked) Needed(filer *Tracked) bool {
	return t.FindLabel(LabelHuman) != "" || t.Parent() != "" || slices.Contains(filer.Awaited(), t.ID)
}

// FiledForPerson reports whether the bead has the hold that AskAbout sets. Any other question was asked during an attempt at the bead.
func (t *Tracked) FiledForPerson() bool { return t.Hold.Kind == HoldQuestion && t.LastAttempt == 0 }

// AskAbout holds a follow-up as a question if its worker has left it to a person, and ends that hold if it no longer has.
func (t *Tracked) AskAbout(filer string, now time.Time) {
	switch how := t.LeftToPerson(); {
	case t.Hold.Kind == "" && how != "":
		t.Hold = NewHold(HoldQuestion, strings.TrimSpace("the worker of "+filer+" filed it for a person: it "+how+"\n"+t.Description), now)
	case t.Hold.Kind == HoldQuestion && how == "":
		t.Hold = Hold{}
	}
}

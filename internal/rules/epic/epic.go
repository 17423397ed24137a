// Package epic owns the life of an epic once its children close: when it is
// validated, what a verdict files, and when it closes itself. Values go in and
// decisions come out; it knows no SQL, HTTP or clock.
package epic

import (
	"cmp"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// The labels of validation.
const (
	LabelSkip       = "no-validate"
	LabelPrefix     = "validation:"
	LabelPassed     = LabelPrefix + "passed"
	LabelParked     = LabelPrefix + "parked"
	LabelDegraded   = LabelPrefix + "degraded"
	LabelDocs       = LabelPrefix + "docs"
	LabelStructural = LabelPrefix + "structural"
)

// Settings are the epicValidation section of a project's. They are stored in this form.
type Settings struct {
	Worker     string `json:"worker,omitempty"` // "": verdicts are posted
	MaxRounds  int    `json:"maxRounds,omitempty"`
	DocsUpdate *bool  `json:"docsUpdate,omitempty"`
}

// WithDefaults fills in what was left out.
func (s Settings) WithDefaults() Settings {
	s.MaxRounds, s.DocsUpdate = cmp.Or(s.MaxRounds, 2), cmp.Or(s.DocsUpdate, new(true))
	return s
}

// ClosesUnaided reports whether the epic can close without a person's decision once its children have.
func (s Settings) ClosesUnaided(t *bead.Tracked, now time.Time) bool {
	return !stuck(t) && !t.Blocked() && t.StrandedBy == "" && (t.Phase == bead.Passed || t.HasLabel(LabelSkip) || s.Worker != "" && SetAside(t, now) == "")
}

// SetAside says, as the rest of a sentence about the epic, what keeps its validator from starting; or "".
func SetAside(t *bead.Tracked, now time.Time) string {
	switch {
	case t.SetAside() != "":
		return t.SetAside()
	case t.SetAsideBy != "":
		return "is under " + t.SetAsideBy + ", which is set aside"
	case t.HeldUntil.After(now):
		return "is deferred until " + problem.Time(t.HeldUntil)
	case t.AncestorsUntil.After(now):
		return "is under " + t.DeferredBy + ", which is deferred until " + problem.Time(t.AncestorsUntil)
	case t.Blocked():
		return "waits for another bead"
	}
	return t.Stranded()
}

// Excused reports whether the epic awaits a verdict that it no longer needs.
func Excused(t *bead.Tracked) bool { return t.Phase == bead.Awaiting && t.HasLabel(LabelSkip) }

// stuck reports whether only an operator can move the epic on.
func stuck(t *bead.Tracked) bool { return t.Phase == bead.Parked || t.Phase == bead.Degraded }

// Step is what happened to an epic.
type Step int

// The steps.
const (
	Nothing Step = iota
	NowAwaiting
	NowStale // its verdict, given or under way, no longer covers its children
	NowClosed
)

// Change is what happened among an epic's children.
type Change struct {
	Children    []string // those that were added, removed, closed or reopened
	ClosedChild bool     // it has at least one closed child
	Imported    bool     // an import starts no validation
	// OnlyDocsLeft is true if it has one live child, a docs bead. Only an import has to set it.
	OnlyDocsLeft bool
}

// ChildrenChanged moves the epic on.
func ChildrenChanged(t *bead.Tracked, c Change, now time.Time) Step {
	if t.Type != bead.Epic || !t.Status.Live() || stuck(t) {
		return Nothing
	}
	if c.Imported && t.Phase == bead.Working && t.HasLabel(LabelPassed) && c.OnlyDocsLeft {
		t.Phase, t.DocsBead = bead.Passed, t.LiveChild // A file records this phase only in the labels.
		return Nothing
	}
	complete := t.LiveChild == "" && c.ClosedChild
	onlyDocs := !slices.ContainsFunc(c.Children, func(id string) bool { return id != t.DocsBead })
	if t.Phase == bead.Passed && onlyDocs {
		return Conclude(t, now)
	}
	// The label outlasts the phase on an epic that was closed and reopened.
	underWay := t.Phase != bead.Working || t.HasLabel(LabelPassed) && !c.Imported
	if underWay {
		restart(t)
	}
	switch {
	case complete && (underWay || !c.Imported):
		return begin(t, now)
	case underWay:
		return NowStale
	default:
		return Nothing
	}
}

// Conclude closes an epic that has passed or needs no verdict, unless a child or a blocker is still open, or it is stranded.
func Conclude(t *bead.Tracked, now time.Time) Step {
	switch {
	case t.Blocked() || t.LiveChild != "" || t.StrandedBy != "":
		return Nothing
	case Excused(t):
		return closeEpic(t, "all its children are closed", now)
	case t.Phase == bead.Passed && t.DocsBead != "":
		return closeEpic(t, "validated, and its docs are updated", now)
	case t.Phase == bead.Passed:
		return closeEpic(t, "validated", now)
	}
	return Nothing
}

// Revalidate is an operator's call for another round.
func Revalidate(t *bead.Tracked, closedChild bool, now time.Time) (Step, error) {
	switch {
	case !t.Status.Live():
		return Nothing, problem.New(problem.Conflict, "not_open", "epic %s is %s", t.ID, t.Status)
	case t.Phase == bead.Awaiting:
		return Nothing, nil
	case t.LiveChild != "" && !stuck(t):
		return Nothing, problem.New(problem.Conflict, "open_children", "epic %s has open children, such as %s; it is validated when they close", t.ID, t.LiveChild)
	case t.LiveChild == "" && !closedChild:
		return Nothing, problem.New(problem.Conflict, "no_children", "epic %s has no closed children to validate", t.ID)
	}
	restart(t)
	if t.LiveChild != "" {
		return NowStale, nil
	}
	return begin(t, now), nil
}

// Resume keeps an imported epic waiting for an operator if its labels say that it was.
func Resume(t *bead.Tracked) {
	switch {
	case t.Type != bead.Epic || !t.Status.Live() || t.Phase != bead.Working:
	case t.HasLabel(LabelParked):
		t.Phase, t.Failure = bead.Parked, "it was parked when it was imported"
	case t.HasLabel(LabelDegraded):
		t.Phase, t.Failure = bead.Degraded, "it was degraded when it was imported"
	}
}

// Degrade gives up on a validator that yields no verdict.
func Degrade(t *bead.Tracked, reason string) {
	restart(t)
	t.Phase, t.Failure = bead.Degraded, reason
	t.AddLabels(LabelDegraded)
}

func begin(t *bead.Tracked, now time.Time) Step {
	restart(t)
	t.Phase = bead.Awaiting
	if Excused(t) {
		return Conclude(t, now)
	}
	return NowAwaiting
}

// restart forgets the round that is under way or was last decided. Clearing Peer stops the validator.
func restart(t *bead.Tracked) {
	t.Progress = bead.Progress{LeaseUntil: t.LeaseUntil}
	switch {
	case t.Failed(): // The epic itself was canceled, and stays so.
		t.Failure = t.Hold.Reason
	case t.Hold.Kind == bead.HoldCanceled: // Only its validation was canceled.
		t.Hold = bead.Hold{}
	}
	t.RemoveLabels(LabelPassed, LabelParked, LabelDegraded)
}

func closeEpic(t *bead.Tracked, reason string, now time.Time) Step {
	t.SetStatus(bead.Closed, now)
	t.CloseReason = reason
	return NowClosed
}

// State is an epic's phase as people are told it.
type State string

// StateOf tells apart what one phase covers.
func StateOf(t *bead.Tracked, closedChild bool) State {
	switch {
	case !t.Status.Live():
		return "closed"
	case t.Phase == bead.Awaiting && t.Peer != 0:
		return "validating"
	case t.Phase == bead.Awaiting:
		return "awaiting-verdict"
	case t.Phase != bead.Working:
		return State(t.Phase)
	case t.LiveChild == "" && closedChild:
		return "complete"
	default:
		return "working"
	}
}

package bead

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Progress is what Heddle keeps about a bead beside the fields of bd's file.
//
// A bead has no files of its own, and only names the peer that left them. Reopening it or merging its line then clears
// one number, and a late report can replace nothing.
type Progress struct {
	LeaseUntil time.Time // when its claim lapses
	Peer       peer.ID   // its current attempt, or 0
	Attempts   int       // spent
	RetryAt    time.Time
	Failure    string // why the last attempt failed
	Hosts      Hosts
	Output     json.RawMessage `json:",omitempty"` // for its dependents
	ClosedBy   peer.ID         // the attempt whose success closed it, and whose files are its own; or 0
	Record     Record          `json:"-"`
	Phase      Phase           // of an epic's validation
	DocsBead   string          // the child that a passed epic waits for
}

// Hosts says where a bead's attempts have failed. It is stored in this form.
type Hosts struct {
	Failed   []string `json:"failed,omitempty"`   // the agent of each of its latest failures
	Refunded []string `json:"refunded,omitempty"` // the agents whose failures it has been given back
	// NoInputs has the agents that could not give it its inputs, since it last spent an attempt on that.
	NoInputs []string `json:"noInputs,omitempty"`
}

// Equal reports whether both say the same.
func (h Hosts) Equal(other Hosts) bool {
	return slices.Equal(h.Failed, other.Failed) && slices.Equal(h.Refunded, other.Refunded) && slices.Equal(h.NoInputs, other.NoInputs)
}

// Phase is how far an epic's validation has come. The epic package moves it.
type Phase string

// The phases.
const (
	Working  Phase = ""
	Awaiting Phase = "awaiting" // a verdict
	Passed   Phase = "passed"
	Parked   Phase = "parked"
	Degraded Phase = "degraded"
)

// Tracked is a bead as it stands in a project. Its methods are the edits that
// can be made to it. One that clears Peer ends that attempt, and whoever stores
// the bead must stop the peer.
type Tracked struct {
	Bead
	Progress
	Standing
	Lineage
	Hold    Hold
	Landing Landing
	Stamps  Stamps `json:"-"`
	// Routing is its project's. It is not stored with the bead.
	Routing *Routing `json:"-"`
	// LastAttempt is the number of its latest attempt. Unlike Attempts, it is never set back.
	LastAttempt int
	Links       []Link // Edges, as they were when it was loaded
	LiveChild   string // one of its live children, or ""
	Version     int64
	// StateOnly is true of a bead that was read without its details, and perhaps its edges. Only its progress may be stored.
	StateOnly bool `json:"-"`
}

// IDs lists the beads' ids, in order.
func IDs(beads []*Tracked) []string {
	ids := make([]string, len(beads))
	for i, t := range beads {
		ids[i] = t.ID
	}
	return ids
}

// Clone returns a copy that later edits do not reach.
func (t *Tracked) Clone() *Tracked {
	c := *t
	c.Labels, c.Edges = slices.Clone(t.Labels), slices.Clone(t.Edges)
	return &c
}

// Prerequisites lists what keeps the bead from being done: the beads that block it,
// those that it names and that are gone, and a live child.
func (t *Tracked) Prerequisites() (ids []string) {
	for _, l := range t.Links {
		if l.Blocks() || l.Abandoned() {
			ids = append(ids, l.Target)
		}
	}
	if t.LiveChild != "" {
		ids = append(ids, t.LiveChild)
	}
	return ids
}

// Needs reports whether the bead waits for another, or for its parent. An edge of any other type only tells of a relation.
func (t *Tracked) Needs(other *Tracked) bool {
	return slices.ContainsFunc(t.Edges, func(e Edge) bool { return e.Type.Waits() && (e.Target == other.ID || e.Target == other.Parent()) })
}

// Failed reports whether the bead has used up its attempts or was canceled, and waits to be retried by hand.
func (t *Tracked) Failed() bool {
	return t.Status == Blocked && (t.Hold.Kind == HoldFailed || t.Hold.Kind == HoldCanceled)
}

// BlockedBy lists the targets of the edges that block the bead.
func (t *Tracked) BlockedBy() []string {
	ids := []string{}
	for _, l := range t.Links {
		if t.Status.Live() && l.Blocks() {
			ids = append(ids, l.Target)
		}
	}
	return ids
}

// Claim asks for a bead on behalf of an assignee.
type Claim struct {
	Assignee string
	Lease    time.Duration // 0: it never lapses
	Force    bool
}

// Claim takes the bead, or renews the claim of the assignee who has it.
func (t *Tracked) Claim(c Claim, now time.Time) error {
	mine := t.Assignee == c.Assignee
	switch {
	case t.IsPlan():
		return t.planError()
	case t.IsMatrix && t.LiveChild != "":
		return t.matrixError()
	case t.Peer != 0:
		return conflict("claimed", "%s is held by peer %s", t.ID, t.Peer)
	case t.Landing.Change != 0:
		return t.changeError()
	case t.Status.Live() && t.Assignee != "" && !mine:
		return conflict("claimed", "%s is already claimed by %s", t.ID, t.Assignee)
	case t.Status == InProgress && mine:
		if c.Lease > 0 {
			t.LeaseUntil = now.Add(c.Lease)
		}
		return nil
	case t.Status != Open && (!c.Force || !t.Status.Live()):
		return conflict("not_open", "%s is %s, and only an open bead can be claimed", t.ID, t.Status)
	case t.Blocked() && !c.Force:
		return t.blockedError()
	case t.HeldUntil.After(now) && !c.Force:
		return conflict("deferred", "%s is deferred until %s", t.ID, problem.Time(t.HeldUntil))
	}
	t.SetStatus(InProgress, now)
	t.Assignee = c.Assignee
	if c.Lease > 0 {
		t.LeaseUntil = now.Add(c.Lease)
	}
	return nil
}

// Close closes the bead. Closing a closed bead changes nothing. The bead keeps the result of its last
// attempt if that succeeded, so that a close undoes a mistaken rerun. A claimed bead does not, since its claimant did the work anew.
func (t *Tracked) Close(reason string, force bool, now time.Time) error {
	switch {
	case t.Status == Closed:
		return nil
	case t.IsPlan():
		return t.planError()
	case t.IsMatrix && t.LiveChild != "":
		return t.matrixError()
	case t.Blocked() && !force:
		return t.blockedError()
	case t.Type == Epic && t.LiveChild != "" && !force:
		return conflict("open_children", "epic %s has open children, such as %s; close them first, or force it", t.ID, t.LiveChild)
	}
	success, claimed := t.lastSuccess(), t.Status == InProgress && !t.Busy()
	t.SetStatus(Closed, now)
	t.CloseReason = reason
	if !claimed {
		t.restoreResult(success)
	}
	return nil
}

// Retry gives a failed bead its attempts back, or ends its wait for the next one.
func (t *Tracked) Retry(now time.Time) error {
	switch {
	case t.Phase == Parked || t.Phase == Degraded:
		return conflict("not_failed", "epic %s is %s: validate it again to give it another round", t.ID, t.Phase)
	case t.Status.Live() && t.Hold.NeedsApproval():
		return conflict("not_failed", "%s is held for approval (%s): use heddle approve, or heddle reject", t.ID, t.Hold.Reason)
	case t.FiledForPerson() && !t.Routing.Dispatches(t.Type):
		return conflict("not_failed", "%s is of type %s, which no worker is given: close it, or make it a %s first", t.ID, t.Type, t.Routing.WorkType(Task))
	case t.FiledForPerson():
		t.SetStatus(Open, now)
		t.Labels = slices.DeleteFunc(t.Labels, barsDispatch)
		t.Assignee = ""
		t.Hold = Hold{}
	case t.Peer == 0 && (t.Status == Blocked || t.Hold.Kind == HoldQuestion):
		if t.Hold.Kind == HoldQuestion { // Its worker may have asked by this label, which would keep it from dispatch.
			t.RemoveLabels(t.FindLabel(LabelHuman))
		}
		t.SetStatus(Open, now)
	case t.Status == Open:
		t.RetryAt = time.Time{}
	default:
		return conflict("not_failed", "%s is %s, so there is nothing to retry", t.ID, t.Status)
	}
	return nil
}

// Cancel ends the bead's attempt, if it has one, and keeps it and its descendants from another.
func (t *Tracked) Cancel(cause string, now time.Time) error {
	switch {
	case t.Hold.NeedsApproval() && t.Status.Live():
		return conflict("not_running", "%s is held for approval, with no attempt to cancel: use heddle reject", t.ID)
	case t.Failed() && t.Hold.Kind == HoldCanceled:
		return nil
	case !t.Status.Live() || t.Status != Open && !t.Busy() && t.Hold.Kind == "" && t.LiveChild == "":
		return conflict("not_running", "%s is %s, with no attempt to cancel", t.ID, t.Status)
	}
	t.SetStatus(Blocked, now)
	t.Peer, t.Failure, t.Hold = 0, cause, NewHold(HoldCanceled, cause, now)
	return nil
}

// Interrupt ends the bead's attempt, or gives up its change, without spending it, and leaves it to be tried again.
func (t *Tracked) Interrupt() {
	t.Peer, t.CloseReason, t.Landing.Underway = 0, "", Underway{}
	if t.Phase == Working && t.Hold.Kind != HoldQuestion { // A validator leaves its epic's status alone, and a question outlasts its attempt.
		t.Status = Open
	}
}

// Delete turns the bead into a tombstone.
func (t *Tracked) Delete(by, reason string, now time.Time) {
	t.SetStatus(Tombstone, now)
	t.DeletedAt, t.DeletedBy, t.DeleteReason = now, by, reason
	t.Edges = nil
}

// SetStatus moves the bead to a status, with no check. Whatever claim, attempt or change it had ends.
func (t *Tracked) SetStatus(status Status, now time.Time) {
	if status == t.Status {
		return
	}
	if !t.Status.Live() {
		t.Hosts = Hosts{}
	}
	var record Record
	if status.Live() {
		record.Shelved = t.lastSuccess()
	} else if status == Closed {
		record.Ran.Reopened = t.reopenedAt()
	}
	t.Status, t.Output, t.Record = status, nil, record
	t.Peer, t.LeaseUntil, t.RetryAt = 0, time.Time{}, time.Time{}
	t.ClosedAt, t.CloseReason, t.ClosedBy = time.Time{}, "", 0
	t.Landing.Underway, t.Landing.Conflicts = Underway{}, 0
	if !status.Live() {
		t.Phase, t.DocsBead = Working, ""
	}
	if t.Phase != Parked && t.Phase != Degraded { // A parked or degraded epic keeps its reason.
		t.Failure = ""
	}
	if !t.Hold.NeedsApproval() {
		t.Hold = Hold{}
	}
	switch status {
	case Open:
		t.Assignee, t.Attempts = "", 0
	case InProgress:
		if t.StartedAt.IsZero() {
			t.StartedAt = now
		}
	case Closed:
		t.ClosedAt = now
	case Deferred:
		t.DeferUntil = time.Time{} // Otherwise the bead would reopen at that time.
	default:
	}
}

// Link is PutEdge for a caller who may not know the bead's edges. It refuses to make the bead wait on its
// own parent: that is a mistake, and must not be taken as a request to leave the parent.
func (b *Bead) Link(edge Edge) error {
	if edge.Type.Waits() && slices.ContainsFunc(b.Edges, func(e Edge) bool { return e.Target == edge.Target && e.Type == ParentChild }) {
		return waitsOnParent(b.ID, edge.Target)
	}
	if len(b.Edges) >= MaxEdges && !slices.ContainsFunc(b.Edges, func(e Edge) bool { return e.Target == edge.Target }) {
		return full("%s has %d edges, and no more can be added past %d", b.ID, len(b.Edges), MaxEdges)
	}
	b.PutEdge(edge)
	return nil
}

func waitsOnParent(id, parent string) *problem.Error {
	return problem.New(problem.Conflict, "cycle", "a bead cannot wait on its own parent, which cannot close before it: %s", Cycle{id, parent})
}

// PutEdge adds an edge, or changes the one that leads to the same target.
func (b *Bead) PutEdge(edge Edge) {
	i := slices.IndexFunc(b.Edges, func(e Edge) bool { return e.Target == edge.Target })
	switch {
	case i < 0:
		b.Edges = append(b.Edges, edge)
	case !b.Edges[i].Same(edge):
		b.Edges[i] = edge
	}
}

// RemoveEdges removes the edges that match, and reports whether there were any.
func (b *Bead) RemoveEdges(match func(Edge) bool) bool {
	before := len(b.Edges)
	b.Edges = slices.DeleteFunc(b.Edges, match)
	return len(b.Edges) < before
}

// Same reports whether two edges mean the same, whoever made them.
func (e Edge) Same(other Edge) bool {
	return e.Target == other.Target && e.Type == other.Type && e.Metadata == other.Metadata
}

// AddLabels adds those of the labels that the bead lacks.
func (b *Bead) AddLabels(labels ...string) {
	for _, label := range labels {
		label = strings.TrimSpace(label)
		if !b.HasLabel(label) {
			b.Labels = append(b.Labels, label)
		}
	}
}

// RemoveLabels removes those of the labels that the bead has.
func (b *Bead) RemoveLabels(labels ...string) {
	b.Labels = slices.DeleteFunc(b.Labels, func(label string) bool { return slices.Contains(labels, label) })
}

// CheckDeletable refuses a plan that is open, whose beads would be left with nothing to approve them by.
func (t *Tracked) CheckDeletable() error {
	if t.IsPlan() && t.Status.Live() {
		return t.planError()
	}
	return nil
}

// SupersededError refuses a request from a peer that is no longer the bead's attempt.
func (t *Tracked) SupersededError() error {
	return conflict("superseded", "this attempt at %s is over; the bead is now %s", t.ID, t.Status)
}

func (t *Tracked) planError() error {
	return problem.Invalidf("%s is a plan, and no piece of work: use heddle approve or heddle reject", t.ID)
}

func (t *Tracked) changeError() error {
	return conflict("claimed", "the change of %s is on its way to the branch: cancel the bead first", t.ID)
}

func (t *Tracked) blockedError() error {
	return conflict("blocked", "%s is blocked by %s", t.ID, problem.Few(t.BlockedBy()))
}

func conflict(code, format string, args ...any) error {
	return problem.New(problem.Conflict, code, format, args...)
}

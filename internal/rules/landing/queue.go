package landing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Queue is a project's branch and its open changes at one instant. Its methods apply what has happened, and
// Advance works out what follows. The caller stores the branch, the changes and the tasks, and tells the beads.
type Queue struct {
	Policy  Policy
	Branch  *Branch
	Changes []*Change // the open ones, and those that have an order
	Tasks   []*Task
	Hosts   Hosts
	// Dispatching is true if the project starts peers when it is not paused.
	Dispatching bool
	Now         time.Time

	// Events and Landed are for the caller. Landed are the changes that were found on the branch just now, in the order of their commits.
	Events []Event
	Landed []*Change
}

// Event is a line of the history of a bead, or with no BeadID, of the project.
type Event struct {
	Kind                    event.Kind
	BeadID, AgentID, Detail string
	Actor                   string // "" for Heddle itself
	Peer                    peer.ID
	Facts                   event.Facts
}

// note adds an event about a change, or with none, about the branch. It returns the event's facts, which may be added to until the next.
func (q *Queue) note(kind event.Kind, c *Change, format string, args ...any) *event.Facts {
	e := Event{Kind: kind, Detail: fmt.Sprintf(format, args...), Facts: event.Facts{Branch: q.Branch.Name, Commit: q.Branch.Seen.Tip}}
	if c != nil {
		e.BeadID, e.Facts = c.BeadID, q.factsOf(c)
	}
	q.Events = append(q.Events, e)
	return &q.Events[len(q.Events)-1].Facts
}

func (q *Queue) factsOf(c *Change) event.Facts {
	facts := event.Facts{ChangeID: c.ID, Attempt: c.Attempt, Branch: q.Branch.Name}
	if c.Build != nil {
		facts.Commit = c.Build.Commit
	}
	return facts
}

// Change returns the change with that id, or nil.
func (q *Queue) Change(id int64) *Change {
	if i := slices.IndexFunc(q.Changes, func(c *Change) bool { return c.ID == id }); i >= 0 {
		return q.Changes[i]
	}
	return nil
}

// AdoptSettings forgets what was found under other settings. It comes before anything else is applied.
func (q *Queue) AdoptSettings() {
	b, p := q.Branch, &q.Policy
	if b.URL != p.URL || b.Name != p.Branch {
		*b = Branch{URL: p.URL, Name: p.Branch, Window: firstWindow, Orders: b.Orders, CatchUp: b.CatchUp}
		q.Tasks = nil
	}
	if b.GateSpec != p.GateSpec {
		b.GateSpec, b.Red = p.GateSpec, Trouble{}
		q.dropBuilds()
	}
	switch {
	case !q.Dispatching:
		b.DispatchingSince = time.Time{}
	case b.DispatchingSince.IsZero(): // A person who starts a run has often just fixed something.
		b.DispatchingSince = q.Now
		b.allowOneMoreFailure()
		b.TryNow(q.Now)
		b.RetestNow(q.Now)
	}
}

func (q *Queue) dropBuilds() {
	for _, c := range q.Changes {
		if c.State.InQueue() {
			c.Build = nil
			c.want(Check{})
		}
	}
}

// Advance moves each change as far as it can go, and gives hosts the git work that is due.
func (q *Queue) Advance() {
	for _, c := range q.Changes {
		q.followHost(c)
		if c.State.Active() && c.undecided() {
			q.decideMerge(c)
		}
		if c.State.Active() {
			q.admit(c)
		}
	}
	q.assignTasks(q.speculate())
}

// followHost stops waiting for work that only a lost host has.
func (q *Queue) followHost(c *Change) {
	if c.Location == OnHost && q.Hosts.IsLost(c.AgentID) {
		c.Location = OnLostHost
	}
}

// admit holds a change at the first step before the queue that it has not passed. It applies to queued changes too, since labels and settings change.
func (q *Queue) admit(c *Change) {
	switch approval := q.approvalNeeded(c); {
	case c.Location == OnHost || c.undecided():
		c.hold(Saving, Check{})
	case c.Location == OnLostHost:
		c.reject(NoFault, "agent "+c.AgentID+" was lost before it could push the work")
	case c.Location != OnRemote:
		c.reject(NoFault, "the remote no longer has the work, which was at "+c.Work.Ref)
	case q.needsReview(c) && c.ReviewErrors < q.Policy.MaxReviews:
		c.hold(Reviewing, Check{Kind: Review, Commit: c.Work.Commit})
	case approval != "" && c.ApprovedBy == "":
		if c.State != AwaitingApproval {
			q.note("change.held", c, "%s", approval)
		}
		c.hold(AwaitingApproval, Check{})
		c.Cause = approval
	case !c.State.InQueue():
		c.State, c.Cause, c.Position = Queued, "", q.nextPosition()
		q.note("change.queued", c, "its change joined the queue for %s", q.Branch.Name)
	}
}

func (c *Change) hold(state State, check Check) {
	c.State, c.Position, c.Build, c.Cause = state, 0, nil, ""
	c.want(check)
}

func (q *Queue) nextPosition() int64 {
	position := q.Now.UnixMicro()
	for _, c := range q.Changes {
		position = max(position, c.Position+1)
	}
	return position
}

func (q *Queue) needsReview(c *Change) bool {
	return q.Policy.Review != "" && c.byWorker() && !c.Reviewed
}

// approvalNeeded says why a person must approve the change, or "".
func (q *Queue) approvalNeeded(c *Change) string {
	switch {
	case len(c.Protected) > 0:
		return "its change touches the protected " + problem.Few(c.Protected) + ", which needs an admin's approval"
	case q.needsReview(c):
		return "its change needs approval, since the reviewer gave no answer: " + c.ReviewError
	case c.Bead.Manual:
		return "its change needs approval, since the bead has the label merge:manual"
	case q.Policy.Land == Approve && c.byWorker():
		return "its change needs approval, as repository.land asks of each"
	}
	return ""
}

// InOrder lists the changes that have a place in the queue, the next to land first.
func InOrder(changes []*Change) []*Change {
	queued := slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return !c.State.InQueue() })
	slices.SortFunc(queued, CompareOrder)
	return queued
}

// CompareOrder is negative if a goes first. A change that has yet to join the queue is behind all that have.
func CompareOrder(a, b *Change) int {
	return cmp.Compare(cmp.Or(a.Position, math.MaxInt64), cmp.Or(b.Position, math.MaxInt64))
}

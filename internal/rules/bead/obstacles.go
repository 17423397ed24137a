package bead

import (
	"fmt"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Obstacles says in words why the bead is not Dispatchable.
func (t *Tracked) Obstacles(now time.Time) []problem.Obstacle {
	var found problem.Obstacles
	switch {
	case t.Dispatchable(now):
		return nil
	case !t.Status.Live():
		found.Add(obstacle.Closed, "%s is %s", t.ID, t.Status)
		return found
	case t.Landing.Change != 0:
		found.Add(obstacle.Landing, "the change of %s is on its way to the branch", t.ID)
		return found
	case t.Peer != 0 && t.Hold.Kind == HoldQuestion:
		found.Add(obstacle.Running, "peer %s has asked a question about %s, and has yet to exit: %s", t.Peer, t.ID, t.Hold.Reason)
		return found
	case t.Peer != 0:
		found.Add(obstacle.Running, "%s is already being worked on, by peer %s", t.ID, t.Peer)
		return found
	case t.Hold.Kind == HoldQuestion:
		found.Add(obstacle.Question, "%s waits for the answer to a question: %s", t.ID, t.Hold.Reason)
	case t.Hold.Kind == HoldApproval:
		found.Add(obstacle.Approval, "%s is held for approval (%s); heddle approve lets it go", t.ID, t.Hold.Reason)
	case t.Hold.Kind == HoldStuck:
		found.Add(obstacle.Unreadable, "%s is held: %s; correct the line, or let it go with heddle approve", t.ID, t.Hold.Reason)
	case t.Failed():
		found.Add(obstacle.Failed, "%s failed (%s); heddle retry runs it again", t.ID, t.Failure)
	case t.Status == InProgress && t.Assignee != "":
		found.Add(obstacle.Claimed, "%s is claimed by %s", t.ID, t.Assignee)
	case t.Status != Open:
		found.Add(obstacle.NotOpen, "the status of %s is %s, not open", t.ID, t.Status)
	case t.Assignee != "":
		found.Add(obstacle.Assigned, "%s is assigned to %s", t.ID, t.Assignee)
	}
	if why := t.Unworkable(); why != "" && !t.IsPlan() {
		found.Add(obstacle.NotDispatched, "%s %s", t.ID, why)
	}
	if t.LiveChild != "" {
		found.Add(obstacle.OpenChildren, "%s has open children, such as %s", t.ID, t.LiveChild)
	}
	if t.DeferUntil.After(now) {
		found.Add(obstacle.Deferred, "%s is deferred until %s", t.ID, problem.Time(t.DeferUntil))
	} else if t.HeldUntil.After(later(now, t.AncestorsUntil)) {
		found.Add(obstacle.Deferred, "the parent of %s is deferred until %s", t.ID, problem.Time(t.HeldUntil))
	}
	if t.AncestorsUntil.After(now) {
		found.Add(obstacle.Deferred, "%s is under %s, which is deferred until %s", t.ID, t.DeferredBy, problem.Time(t.AncestorsUntil))
	}
	if t.SetAsideBy != "" {
		found.Add(obstacle.AncestorSetAside, "%s is under %s, which is set aside", t.ID, t.SetAsideBy)
	}
	if t.StrandedBy != "" && t.StrandedBy != t.ID {
		found.Add(obstacle.AncestorStuck, "%s %s", t.ID, t.Stranded())
	}
	if t.RetryAt.After(now) {
		found.Add(obstacle.RetryWait, "%s", t.DescribeRetry(t.ID))
	}
	for _, l := range t.Links {
		switch {
		case l.Abandoned():
			found.Add(obstacle.AbandonedDependency, "%s", t.DescribeAbandoned(l))
		case !l.Blocks():
		case l.Type == ParentChild:
			found.Add(obstacle.Blocked, "%s waits for its parent %s to be unblocked", t.ID, l.Target)
		case l.Type == WaitsFor:
			found.Add(obstacle.Blocked, "%s waits for the children of %s", t.ID, l.Target)
		default:
			found.Add(obstacle.Blocked, "%s waits for %s, which is %s", t.ID, l.Target, l.Status)
		}
	}
	return found
}

// Stranded says, as the rest of a sentence about the bead, how it is stranded; or "".
func (t *Tracked) Stranded() string {
	const cause = "depends on a bead that is gone, or has a line that cannot be read"
	switch t.StrandedBy {
	case "":
		return ""
	case t.ID:
		return cause
	}
	return "is under " + t.StrandedBy + ", which " + cause
}

// DescribeAbandoned tells of a link to a prerequisite that is gone.
func (t *Tracked) DescribeAbandoned(l Link) string {
	return fmt.Sprintf("%s depends on %s, which is %s: remove that edge to go on without it", t.ID, l.Target, l.Absence())
}

// Absence says in what way the target of an abandoned link is gone.
func (l Link) Absence() string {
	switch {
	case External(l.Target):
		return "outside this project"
	case l.Rejected:
		return "rejected"
	case l.Exists:
		return "deleted"
	default:
		return "not in this project"
	}
}

// Unworkable says, as the rest of a sentence about the bead, why it is never dispatched; or "".
func (t *Tracked) Unworkable() string {
	switch {
	case t.IsMatrix:
		return "is a matrix: its combinations are dispatched, and it closes when they have"
	case !t.Routing.Dispatches(t.Type):
		return "is of type " + string(t.Type) + ", and " + t.Routing.describeTypes()
	case t.Unlisted:
		return "is pinned or ephemeral, so it is never ready"
	case t.Template:
		return "is a template, so it is never dispatched"
	case t.BarringLabel() != "":
		return "has the label " + t.BarringLabel() + ", so it is never dispatched"
	}
	return ""
}

func (r *Routing) describeTypes() string {
	if slices.Equal(r.DispatchedTypes(), defaultTypes) {
		return "only tasks, bugs and chores are dispatched"
	}
	return fmt.Sprintf("dispatch.types is %s", r.Types)
}

// DescribeRetry says when the subject, which is the bead or its validator, is tried again. It adds the last failure, if there is one.
func (t *Tracked) DescribeRetry(subject string) string {
	text := subject + " is tried again at " + problem.Time(t.RetryAt)
	if t.Failure != "" {
		text += "; its last failure: " + t.Failure
	}
	return text
}

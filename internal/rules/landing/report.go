package landing

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Finish applies what a task that was started has found and done.
func (q *Queue) Finish(t *Task, r Report) {
	q.Tasks = slices.DeleteFunc(q.Tasks, func(other *Task) bool { return other == t })
	q.locate(r)
	switch {
	case t.Kind == PruneTask && (r.Error != "" || len(r.Deleted) == 0):
		q.Branch.PruneAt = q.Now.Add(pruneRetry)
	case t.Kind == PruneTask:
	case r.Seen == nil || t.Kind == ProbeTask && r.Error != "":
		q.NoteUnreachable(t.AgentID, cmp.Or(r.Error, "its git said nothing of the branch"))
		q.Branch.FetchAt = q.Now
	case t.Kind == LandTask:
		q.finishLanding(t, r)
	default:
		if q.Branch.Unreachable[t.AgentID].Persistent() {
			q.Events = append(q.Events, Event{Kind: "repository.reachable", AgentID: t.AgentID, Detail: "agent " + t.AgentID + " can use the repository again"})
		}
		delete(q.Branch.Unreachable, t.AgentID)
	}
}

// NoteUnreachable keeps checkouts off a host that could not use the remote, until a probe there succeeds.
// The host is not backed off as a whole, so its other projects go on. A probe is a git task, and starts no worker.
func (q *Queue) NoteUnreachable(agentID, cause string) {
	if q.Branch.noteUnreachable(agentID, cause, q.Now) {
		q.Events = append(q.Events, Event{Kind: "repository.unreachable", AgentID: agentID, Detail: fmt.Sprintf("agent %s cannot use the repository: %s", agentID, cause)})
	}
}

// locate records which refs the remote has.
func (q *Queue) locate(r Report) {
	for _, c := range q.Changes {
		switch ref := WorkRef(c.Name); {
		case slices.Contains(r.Deleted, ref) && c.Location == Expired, slices.Contains(r.Missing, ref):
			c.Location = Deleted
		case c.State.InQueue() && !c.byWorker() && slices.Contains(r.Missing, c.Work.Merges): // HEAD was rewritten, so what to merge is found out anew.
			c.Work, c.AskedAt = Work{}, time.Time{}
		case slices.Contains(r.Published, ref) && (c.Location == OnHost || c.Location == OnLostHost):
			c.Location = OnRemote
		}
	}
}

func (q *Queue) finishLanding(t *Task, r Report) {
	b := q.Branch
	moved := b.Seen.Tip != r.Seen.Tip
	q.seeLastLanded(r.Seen, t.AgentID)
	q.see(*r.Seen)
	for _, c := range InOrder(q.Changes) {
		if slices.Contains(r.Missing, c.testRef()) {
			c.unbuild()
		}
	}
	for _, built := range r.Builds {
		if c := q.Change(built.Change); c != nil && c.State.InQueue() && c.Build == nil {
			c.Build = &Build{Parent: built.Parent, Commit: built.Commit, Conflicts: built.Conflicts}
			if c.byWorker() {
				c.protect(q.Policy.Protection.Touched(built.Files))
			}
		}
	}
	b.Lander = t.AgentID
	switch cause := cmp.Or(r.Refusal, r.Error); {
	case !t.Writes:
	case cause != "":
		q.noteRefusal(t.AgentID, cause)
	case !moved && len(r.Builds)+len(r.Missing) == 0:
		q.noteRefusal(t.AgentID, "git reported no error, and the remote did not change")
	default:
		b.Refusal, b.RefusedTo = Trouble{}, nil
	}
}

// noteRefusal has the next host try at once, since this one's login may be the cause. The wait begins when all have tried.
func (q *Queue) noteRefusal(agentID, cause string) {
	b := q.Branch
	b.RefusedTo = append(b.RefusedTo, agentID)
	if len(q.untriedLanders()) == 0 {
		b.Refusal, b.RefusedTo = b.Refusal.again(cause, firstRemoteRetry, maxRemoteRetry, q.Now), nil
	}
}

// seeLastLanded notices that the branch was deleted or rewritten under work whose beads are closed. A person may have meant it, so it is only reported.
func (q *Queue) seeLastLanded(seen *Seen, agentID string) {
	b := q.Branch
	if b.LastLanded == "" || slices.Contains(seen.Contains, b.LastLanded) {
		return
	}
	if seen.Dropped {
		b.Dropped = Drop{Commit: b.LastLanded, AgentID: agentID, At: q.Now}
	}
	b.LastLanded = ""
}

// see applies a host's reading of the remote: which changes have landed, and where the tip is.
func (q *Queue) see(seen Seen) {
	b := q.Branch
	was, expected, landed := b.Seen.Tip, b.Seen.Tip, false
	for _, order := range b.Orders {
		if slices.Contains(seen.Contains, order.Commit) {
			q.land(order)
			expected, landed, b.LastLanded = order.Commit, true, order.Commit
		}
	}
	if landed { // Each push names the tip that it replaces, so none of the other orders can be carried out now.
		b.Orders = nil
	}
	b.Created = b.Created || seen.Created || landed && !b.Seen.Exists
	seen.Contains, seen.Created, seen.Dropped = nil, false, false
	b.Seen, b.FetchedAt = seen, b.LandTaskStartedAt
	if seen.Tip != expected && was != "" {
		q.dropBuilds()
		if seen.Exists {
			q.note("branch.moved", nil, "%s was moved to %s from outside the queue", b.Name, Short(seen.Tip))
		}
	}
	if seen.Tip != was && b.IsRed() {
		b.Red = Trouble{}
		q.dropFailedBuilds()
	}
}

func (q *Queue) dropFailedBuilds() {
	for _, c := range InOrder(q.Changes) {
		if c.Build != nil && c.Build.failed() {
			c.unbuild()
		}
	}
}

// land records a commit that the branch has. Its change may have been withdrawn while it was being pushed, and has landed all the same.
func (q *Queue) land(order Order) {
	for _, c := range InOrder(q.Changes) {
		if c.Build != nil && c.Build.Parent == order.Commit {
			c.Build.OnBranch = true
		}
	}
	c := q.Change(order.Change)
	if c == nil || c.State == Landed {
		return
	}
	for _, other := range q.Changes {
		if other != c && other.BeadID == c.BeadID && other.State.Active() {
			q.Withdraw(other, "an earlier change of its bead has landed")
		}
	}
	c.end(Landed, "it landed on "+q.Branch.Name+" as "+Short(order.Commit))
	c.Build, c.Blame, c.Location = &Build{Commit: order.Commit, Passed: true}, "", Expired
	q.Branch.Window = min(maxWindow, q.Branch.Window+1)
	q.Landed = append(q.Landed, c)
	q.note("change.landed", c, "%s", c.Cause).Title = c.Bead.Title
}

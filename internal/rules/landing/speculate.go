package landing

import (
	"github.com/heddle-run/heddle/internal/support/problem"
)

// failuresToConfirm is how often the gate must fail on one commit before that counts. A flaky gate fails once.
const failuresToConfirm = 2

// chain is the line of commits that would be the branch if all went well, and what is to be done about it.
type chain struct {
	// commits are built, each on the one before, and the first on the tip.
	commits []*Change
	// landable is how many of them may be pushed now.
	landable int
	// toBuild go on top of them, in order.
	toBuild []*Change
}

// walk is the state of one pass down the queue.
type walk struct {
	chain
	parent    string // the commit that the next change belongs on
	broken    bool   // a change ahead has yet to be built, so nothing behind it is on the right parent
	rerunning bool   // a change ahead may yet pass and take its place again
	redWaiter bool   // a change ahead waits because the branch is red
}

// speculate gives each queued change the check that it needs. It assumes that a change passes until it has failed once, and then that it fails.
func (q *Queue) speculate() chain {
	w := &walk{parent: q.Branch.Seen.Tip}
	for _, c := range InOrder(q.Changes) {
		if c.Build != nil && c.Build.Parent == q.Branch.Seen.Tip {
			c.Build.OnBranch = true
		}
		inPlace := c.Build != nil && !w.broken && c.Build.Parent == w.parent
		switch {
		case c.Bead.OutOfScope:
			c.unbuild()
		case c.Build != nil && c.Build.failed() && (inPlace || c.Build.OnBranch):
			q.investigate(c, w)
		case inPlace:
			q.extend(c, w)
		default:
			c.unbuild()
			w.broken = true
			if len(w.commits)+len(w.toBuild) < q.Branch.Window {
				w.toBuild = append(w.toBuild, c)
			}
		}
	}
	if !w.redWaiter {
		q.Branch.Red = Trouble{}
	}
	return w.chain
}

func (c *Change) unbuild() {
	c.State, c.Build = Queued, nil
	c.want(Check{})
}

// extend adds a change that has not failed to the chain.
func (q *Queue) extend(c *Change, w *walk) {
	if q.Policy.GateWorker() == "" {
		c.Build.Passed = true
	}
	if c.Build.Passed {
		c.State = Passed
		c.want(Check{})
	} else {
		c.State = Testing
		c.want(Check{Kind: Gate, Commit: c.Build.Commit})
	}
	if c.Build.Passed && w.landable == len(w.commits) && !w.rerunning {
		w.landable++
	}
	w.commits, w.parent = append(w.commits, c), c.Build.Commit
}

// investigate takes the next step in finding out whether a failure is the change's own fault. Each step waits until no change ahead could be the cause.
func (q *Queue) investigate(c *Change, w *walk) {
	b, branch := c.Build, q.Branch
	check := Check{}
	switch aheadPassed := w.landable == len(w.commits); {
	case len(b.Conflicts) > 0 && b.OnBranch:
		c.reject(Conflict, "its change conflicts with "+branch.Name+" in "+problem.Few(b.Conflicts))
		return
	case len(b.Conflicts) > 0:
	case len(b.Failures) < failuresToConfirm && (b.OnBranch || aheadPassed):
		check, w.rerunning = Check{Kind: Gate, Commit: b.Commit}, true
		if c.Wants != check {
			branch.Window = max(minWindow, branch.Window/2)
		}
	case !b.OnBranch:
	case branch.IsRed() && b.Parent == branch.Seen.Tip:
		if !w.redWaiter && !branch.Red.RetryAt.After(q.Now) { // The first that waits finds out for all whether the branch is still red.
			check = Check{Kind: Baseline, Commit: b.Parent}
		}
		w.redWaiter = true
	default:
		check = Check{Kind: Baseline, Commit: b.Parent}
	}
	c.State = Testing
	if check.Kind == "" {
		c.State = Queued
	}
	c.want(check)
}

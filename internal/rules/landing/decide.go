package landing

import (
	"slices"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file has what workers and people do to a change. Queue.Advance works out what follows.

// Submit sends a change on its way, whose attempt has succeeded.
func (c *Change) Submit(reason string) {
	c.State, c.Reason = Saving, problem.Clean(reason, maxBodyBytes)
}

// protectedKept bounds a change's list of protected paths.
const protectedKept = 100

// Reprotect checks the change's files against a protection that they were not checked against before.
func (c *Change) Reprotect(p Protection, files []string) {
	c.Protected, c.ProtectedBy = p.Touched(c.Protected), p.ID()
	c.protect(p.Touched(files))
}

// protect records protected paths that the change touches. An approval does not cover one that is new.
func (c *Change) protect(paths []string) {
	for _, path := range paths {
		if !slices.Contains(c.Protected, path) && len(c.Protected) < protectedKept {
			c.Protected, c.ApprovedBy = append(slices.Clip(c.Protected), path), ""
		}
	}
}

// Approve lets a change go on that awaits approval. Approving it again changes nothing. One that has yet to be
// reviewed is refused: an approval that came before the findings would cover a change that nobody was shown.
func (q *Queue) Approve(c *Change, by string, isAdmin bool) error {
	switch {
	case c.State == Saving || c.State == Reviewing:
		return problem.New(problem.Conflict, "not_held", "the change of %s does not await approval yet: %s", c.BeadID, c.Describe(q.Branch))
	case c.State != AwaitingApproval:
		return nil
	case len(c.Protected) > 0 && !isAdmin:
		return problem.New(problem.Forbidden, "forbidden", "the change of %s touches the protected %s, so only an admin may approve it", c.BeadID, problem.Few(c.Protected))
	}
	c.ApprovedBy = by
	q.Events = append(q.Events, Event{Kind: "change.approved", Actor: by, BeadID: c.BeadID, Detail: "its change was approved", Facts: q.factsOf(c)})
	return nil
}

// LacksReview reports whether its reviewer has tried, and given no answer.
func (c *Change) LacksReview() bool { return c.ReviewErrors > 0 && !c.Reviewed }

// Retry ends the waits of a change. One that was left to a person for lack of a review gets its reviewer's tries back.
func (q *Queue) Retry(c *Change) error {
	switch {
	case c.State == AwaitingApproval && c.LacksReview():
		c.ReviewErrors, c.ReviewError = 0, ""
	case c.State == AwaitingApproval:
		return problem.New(problem.Conflict, "not_failed", "the change of %s awaits approval: use heddle approve, heddle reject, or heddle retry --clean", c.BeadID)
	}
	q.Branch.TryNow(q.Now)
	q.Branch.RetestNow(q.Now)
	return nil
}

// RejectFor sends the change back to a worker for a person's reason.
func (c *Change) RejectFor(by, reason string) { c.reject(NoFault, rejection(by, reason)) }

// RejectedFor reports whether RejectFor has done just that.
func (c *Change) RejectedFor(by, reason string) bool {
	return c.State == Rejected && c.Cause == rejection(by, reason)
}

func rejection(by, reason string) string {
	return problem.Clean(by+" rejected its change: "+reason, maxFindingsBytes)
}

// Withdraw takes the change off its way to the branch, because its bead has moved on. Its work stays.
func (q *Queue) Withdraw(c *Change, why string) {
	c.end(Withdrawn, "its change was withdrawn: "+why)
	q.note("change.withdrawn", c, "%s", c.Cause)
}

func (c *Change) reject(blame Blame, cause string) {
	c.end(Rejected, cause)
	c.Blame = blame
}

func (c *Change) end(state State, cause string) {
	c.State, c.Cause, c.Position = state, cause, 0
	c.want(Check{})
}

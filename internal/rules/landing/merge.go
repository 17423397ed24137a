package landing

// This file has what is particular to a change that merges the remote's HEAD into the branch.

// SubmitMerge sends such a change on its way.
func (q *Queue) SubmitMerge(c *Change) {
	c.State, c.AskedAt = Saving, q.Now
	q.Branch.CatchUp = c.BeadID
	q.Branch.TryNow(q.Now)
}

// byWorker is false of a merge that no worker has touched. It has only people's commits, and a person asked for it, so nobody reviews it.
func (c *Change) byWorker() bool { return c.Work.Commit != "" }

// undecided reports whether it is still to be found out what the change merges.
func (c *Change) undecided() bool { return c.Work == Work{} }

// NothingToMerge reports whether the change has ended because the branch had all of HEAD already.
func (c *Change) NothingToMerge() bool { return c.State == Withdrawn && c.undecided() }

func (q *Queue) decideMerge(c *Change) {
	switch b := q.Branch; {
	case !b.LookedSince(c.AskedAt):
	case b.Seen.Behind == 0:
		c.end(Withdrawn, b.DescribeNothingToMerge())
	default:
		c.Work.Merges = b.Seen.HeadCommit
	}
}

func (b *Branch) headName() string {
	if b.Seen.Head == "" || b.Seen.Head == b.Name {
		return "HEAD"
	}
	return b.Seen.Head
}

// DescribeNothingToMerge is for a branch that is not behind.
func (b *Branch) DescribeNothingToMerge() string {
	return b.Name + " has all that " + b.headName() + " has, so there is nothing to merge"
}

// DescribeMerge gives the title and the description of the bead of a merge. They are the commit's message too, and a worker's task if the merge comes back.
func (b *Branch) DescribeMerge() (title, description string) {
	return "Merge " + b.headName() + " into " + b.Name,
		"Bring " + b.Name + " up to date with " + b.headName() + ", with any conflicts resolved so that the gate passes."
}

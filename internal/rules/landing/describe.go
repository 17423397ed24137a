package landing

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Describe says, as a sentence about its bead, what the change waits for or how it ended. The branch may be nil.
func (c *Change) Describe(b *Branch) string {
	switch c.State {
	case Saving:
		if c.undecided() {
			return "it waits for a host to look at the remote"
		}
		return "agent " + c.AgentID + " has yet to push its work"
	case Reviewing:
		return c.byRunning("the reviewer is reading its change", "its change waits for the reviewer")
	case Testing:
		return c.describeTest()
	case Passed:
		return "its change has passed the gate, and lands in its turn"
	case Queued:
		return c.describeWait(b)
	case Saved:
		return c.describeSaved()
	default:
		if c.State != Landed && b.wasOrdered(c) {
			return c.Cause + "; its push had begun, so it may still land"
		}
		return c.Cause
	}
}

func (c *Change) byRunning(running, waiting string) string {
	if c.Bead.Running != 0 {
		return running
	}
	return waiting
}

func (c *Change) describeTest() string {
	switch commit := Short(c.Wants.Commit); {
	case c.Wants.Kind == Baseline:
		return "the gate failed twice on its change, and " + c.byRunning("is testing", "is to test") + " the branch without it"
	case c.Build != nil && len(c.Build.Failures) > 0:
		return "the gate failed once on " + commit + ", and " + c.byRunning("is testing", "is to test") + " it again"
	default:
		return c.byRunning("the gate is testing "+commit, commit+" waits for the gate")
	}
}

func (c *Change) describeWait(b *Branch) string {
	switch build := c.Build; {
	case build == nil:
		return "its change waits for its turn in the queue"
	case len(build.Conflicts) > 0:
		return "its change conflicts with one ahead of it, in " + problem.Few(build.Conflicts)
	case build.OnBranch && b.IsRed():
		return "its change waits, since the gate fails on the branch itself"
	default:
		return "the gate failed on its change, which may be the fault of one ahead of it"
	}
}

func (c *Change) describeSaved() string {
	switch c.Location {
	case OnRemote:
		return "its work was saved for the next attempt"
	case OnHost, OnLostHost:
		return "agent " + c.AgentID + " has yet to push its work"
	default:
		return "its work is no longer kept"
	}
}

// Problem is something about the branch or its remote that needs a person.
type Problem struct {
	Code, Title, Detail string
	Since               time.Time
}

// noHostGrace is how long the queue waits for a host before it says so. Agents that start with the controller take a moment to register.
const noHostGrace = 3 * watchEvery

// Problems lists them, once for each cause. The branch may be nil.
func (b *Branch) Problems(now time.Time) (found []Problem) {
	if b == nil {
		return nil
	}
	if hosts := slices.DeleteFunc(b.UnreachableFrom(), func(id string) bool { return !b.Unreachable[id].Persistent() }); len(hosts) > 0 {
		first := b.Unreachable[hosts[0]]
		found = append(found, Problem{
			Code: obstacle.RepositoryUnreachable, Title: "Git cannot use the repository", Since: first.Since,
			Detail: fmt.Sprintf("git on %s cannot use %s, and keeps trying. Check repository.url and that host's login. Git says: %s", problem.Few(hosts), b.URL, first.Cause),
		})
	}
	if b.Refusal.Persistent() && !b.Unreachable[b.Lander].Persistent() { // Otherwise the same host has failed since, and that is listed.
		advice := "They stay queued, and the push is tried again"
		if namedAsBare := strings.HasSuffix(b.URL, ".git") && !strings.HasSuffix(b.URL, "/.git"); isFolder(b.URL) && !namedAsBare {
			advice += ". If that folder has the branch checked out, switch it to another"
		}
		found = append(found, Problem{
			Code: obstacle.PushRefused, Title: "The remote refuses pushes to " + b.Name, Since: b.Refusal.Since,
			Detail: fmt.Sprintf("changes cannot land on %s of %s. %s. Git says: %s", b.Name, b.URL, advice, b.Refusal.Cause),
		})
	}
	if b.IsRed() {
		found = append(found, Problem{
			Code: obstacle.BranchRed, Title: "The gate fails on " + b.Name + " itself", Since: b.Red.Since,
			Detail: fmt.Sprintf("changes wait for one that makes the gate pass, since it fails on %s at %s with none applied: %s",
				b.Name, Short(b.Seen.Tip), b.Red.Cause),
		})
	}
	if !b.NoHostSince.IsZero() && now.Sub(b.NoHostSince) >= noHostGrace {
		found = append(found, Problem{
			Code: obstacle.NoGitHost, Title: "No agent can push to the repository", Since: b.NoHostSince,
			Detail: "changes wait for an agent that is online and enabled, has git, and has " + b.URL + " in HEDDLE_AGENT_REPOSITORIES",
		})
	}
	return found
}

// DescribeDrop describes the landed commit that was taken off the branch. It is no obstacle: changes go on landing.
func (b *Branch) DescribeDrop() Problem {
	return Problem{
		Code: obstacle.LandedDropped, Title: "Landed work is no longer on " + b.Name, Since: b.Dropped.At,
		Detail: fmt.Sprintf("%s was deleted or rewritten, and lacks changes that had landed, up to commit %s. Their beads stay closed. "+
			"If that was not meant, reopen them, or merge that commit again: agent %s has it in its mirror for two weeks", b.Name, b.Dropped.Commit, b.Dropped.AgentID),
	}
}

// Recovering reports whether the remote has begun to fail, and is about to be tried again before anybody is told. The branch may be nil.
func (b *Branch) Recovering(now time.Time) bool {
	if b == nil {
		return false
	}
	return slices.ContainsFunc(append(slices.Collect(maps.Values(b.Unreachable)), b.Refusal), func(t Trouble) bool {
		return t.Count > 0 && !t.Persistent() && now.Sub(t.RetryAt) < noHostGrace
	})
}
